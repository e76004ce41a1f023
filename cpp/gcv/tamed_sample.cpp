#include "gcv/tamed_sample.hpp"

#include <cmath>

namespace splinefast {
namespace {

// Extremes are left alone until their squares outweigh those of all the other rows this much.
constexpr double harmful_excess = 1e5;
// What is left of that in one tamed row.
constexpr double tamed_excess = 1e3;

// The identity within `reach` of `middle`, and logarithmic beyond.
struct Compression {
  double middle = 0;
  double reach = infinity;

  double operator()(double value) const {
    const double distance = std::abs(value - middle);
    if (!(distance > reach)) return value;
    return middle + std::copysign(reach * (1 + std::log(distance / reach) / 8), value - middle);
  }
};

// The grid shows where the bulk of a predictor's values lie.
Compression compression_of(Sample& sample, Index index) {
  const Dictionary& dictionary = sample.dictionary();
  const Axis& axis = dictionary.axis(index);
  const Index knots = std::ssize(axis.knots);
  const double power = 2.0 * dictionary.degree();
  if (knots < 4 || power == 0) return {};
  const double spread = axis.knots[3 * knots / 4] - axis.knots[knots / 4];
  const Index highest = dictionary.first_knot_column(index) - 1;
  const CrossProducts& products = sample.products();
  const double usual = products.within_axis(0, 0) * std::pow(spread * axis.scale, power);
  if (!(products.within_axis(highest, highest) > harmful_excess * usual)) return {};
  return {axis.knots[knots / 2], spread * std::pow(tamed_excess * sample.rows(), 1 / power)};
}

// Empty if no weight is too heavy.
Vector capped_weights(const Rows& rows) {
  if (rows.weights == nullptr) return {};
  const std::span given(rows.weights, rows.x.rows);
  const auto [lightest, heaviest] = std::ranges::minmax(given);
  if (heaviest <= harmful_excess * rows.x.rows * lightest) return {};
  Vector weights(given.begin(), given.end());
  const auto middle = weights.begin() + rows.x.rows / 2;
  std::ranges::nth_element(weights, middle);
  const double usual = rows.x.rows * *middle;
  if (heaviest <= harmful_excess * usual) return {};
  std::ranges::transform(given, weights.begin(), [&](double weight) {
    return std::min(weight / (tamed_excess * usual), 1.0);
  });
  return weights;
}

}  // namespace

std::unique_ptr<TamedSample> tame(Sample& sample) {
  if (!sample.has_rows()) return nullptr;
  const Dictionary& dictionary = sample.dictionary();
  Rows rows = sample.data();
  std::vector<std::pair<Index, Compression>> far;
  for (Index index = 0; index < dictionary.predictors(); ++index) {
    const Compression compression = compression_of(sample, index);
    if (compression.reach < infinity) far.emplace_back(index, compression);
  }
  Vector weights = capped_weights(rows);
  if (far.empty() && weights.empty()) return nullptr;

  auto tamed = std::make_unique<TamedSample>();
  if (!weights.empty()) rows.weights = (tamed->weights = std::move(weights)).data();
  if (!far.empty()) rows.x = tamed->x = copy_of(rows.x);
  std::vector<Axis> axes;
  for (Index index = 0; index < dictionary.axes(); ++index) axes.push_back(dictionary.axis(index));
  for (const auto& [index, compress] : far) {
    for (Index row = 0; row < rows.x.rows; ++row)
      tamed->x(row, index) = compress(rows.x(row, index));
    Axis& axis = axes[index];
    axis.centre = compress(axis.centre);
    axis.scale = 1 / compress.reach;
    // Rounding must not merge two knots.
    double least = -infinity;
    for (double& knot : axis.knots) {
      knot = std::max(compress(knot), least);
      least = std::nextafter(knot, infinity);
    }
  }
  tamed->sample.emplace(Dictionary(std::move(axes), dictionary.responses(), dictionary.degree()),
                        rows);
  return tamed;
}

}  // namespace splinefast
