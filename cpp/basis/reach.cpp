#include "basis/reach.hpp"

#include <cmath>

#include "core/errors.hpp"

namespace splinefast {
namespace {

// Of the training range.
constexpr double usual_reach = 0.5;
// An end slope that would span the whole effect within this share of the range belongs to a sliver.
// Its reach falls with the square of that length, so what it adds vanishes as the sliver does.
constexpr double sliver_share = 0.1;
// A guide explains at least half of the variance.
constexpr double least_squared_correlation = 0.5;
// In ranges, for each range that the guide is out. Generous, as the aim is only to catch a value
// that no other bears out.
constexpr double guided_rate = 4;
// Beyond this many products, only an even spread of the predictors is tried as guides.
constexpr double most_products = 1e7;
constexpr Index fewest_candidates = 32;
// Correlations this close are equal, so that rounding does not choose.
constexpr double correlation_tie = 1e-9;

// The distance between an effect's least and greatest values, at its knots and its ends.
double span_of(std::span<const Term> terms, const double* coefficients, Continuation ends) {
  Vector places{ends.lower, ends.upper};
  for (const Term& term : terms)
    places.push_back(std::min(std::max(term.origin, ends.lower), ends.upper));
  Vector values(places.size());
  const auto& kernel = kernels<BasisKernels>();
  kernel.add_effect(terms.data(), coefficients, std::ssize(terms), ends, places.data(),
                    std::ssize(places), values.data());
  const auto [least, greatest] = kernel.extremes(values.data(), std::ssize(values));
  return greatest - least;
}

// A row for each of `owners`: a rising function of that predictor, centred and at unit length. It
// is the line, or without one the sum of the truncated powers.
Matrix trends_of(View root, std::span<const Term> terms, Indices& owners) {
  const Matrix columns = copy_of(root.transposed());
  const double* ones = columns.row(0);
  const double weight = dot(ones, ones, root.rows);
  Matrix trends = Matrix::zeros(std::ssize(terms), root.rows);
  const auto is_line = [](const Term& term) { return term.side == 0 && term.power == 1; };
  for_each_effect(terms.subspan(1), [&](Index first, std::span<const Term> own) {
    double* trend = trends.row(std::ssize(owners));
    const bool has_line = std::ranges::any_of(own, is_line);
    for (Index index = 0; index < std::ssize(own); ++index) {
      const double factor = has_line ? is_line(own[index]) : own[index].side;
      add_scaled(factor, columns.row(1 + first + index), trend, root.rows);
    }
    add_scaled(-dot(ones, trend, root.rows) / weight, ones, trend, root.rows);
    const double length = std::sqrt(dot(trend, trend, root.rows));
    const double inverse = length > 0 ? 1 / length : 0;
    copy(as_row(trend, root.rows), as_row(trend, root.rows), {.row_scale = &inverse});
    owners.push_back(own[0].predictor);
  });
  return trends;
}

}  // namespace

std::vector<Guide> find_guides(View root, std::span<const Term> terms, Index predictors) {
  std::vector<Guide> guides(predictors);
  Indices owners;
  const Matrix trends = trends_of(root, terms, owners);
  const Index count = std::ssize(owners);
  if (count < 2) return guides;
  const auto affordable = static_cast<Index>(most_products / count / root.rows);
  const Index step = divide_up(count, larger(affordable, fewest_candidates));
  const View spread{trends.data, divide_up(count, step), root.rows, step * trends.row_stride, 1};
  const Matrix correlations(count, spread.rows);
  multiply(trends.row_range(0, count), copy_of(spread.transposed()), correlations);
  for (Index own = 0; own < count; ++own) {
    double best = least_squared_correlation;
    for (Index other = 0; other < spread.rows; ++other) {
      const double correlation = correlations(own, other);
      if (other * step == own || !(square(correlation) > best + correlation_tie)) continue;
      best = square(correlation);
      guides[owners[own]] = {owners[other * step], std::copysign(1.0, correlation)};
    }
  }
  return guides;
}

void place_reaches(std::span<const Term> terms, const double* coefficients, View bounds,
                   std::span<const Guide> guides, MutableView reaches) {
  const auto range_of = [&](Index predictor) {
    return bounds(predictor, 1) - bounds(predictor, 0);
  };
  for (Index predictor = 0; predictor < bounds.rows; ++predictor) {
    std::fill_n(reaches.row(predictor), reach_entries, 0.0);
    std::fill_n(reaches.row(predictor), 2, usual_reach * range_of(predictor));
    reaches(predictor, guide_entry) = -1;
  }
  for_each_effect(terms.subspan(1), [&](Index first, std::span<const Term> own) {
    const Index predictor = own[0].predictor;
    const double* factors = coefficients + 1 + first;
    const Continuation ends = continuation_of(own, factors, bounds);
    const double span = span_of(own, factors, ends);
    const Guide guide = guides[predictor];
    const bool is_guided = guide.predictor >= 0 && range_of(guide.predictor) > 0;
    for (const Index end : {0, 1}) {
      const double slope = end == 0 ? ends.lower_slope : ends.upper_slope;
      const double rise = std::abs(slope) * sliver_share * range_of(predictor);
      const double trusted = range_of(predictor) * (rise > span ? square(span / rise) : 1);
      reaches(predictor, lower_reach_entry + end) = usual_reach * trusted;
      if (!is_guided) continue;
      reaches(predictor, guide_entry) = static_cast<double>(guide.predictor);
      reaches(predictor, lower_rate_entry + end) =
          guide.sign * guided_rate * trusted / range_of(guide.predictor);
    }
  });
}

void check_reaches(View reaches, Index predictors) {
  require(reaches.rows == predictors && reaches.columns == reach_entries,
          "there must be a row of reaches for each predictor");
  for (Index row = 0; row < predictors; ++row) {
    require(reaches(row, guide_entry) >= -1 && reaches(row, guide_entry) < predictors,
            "a guide names no predictor");
  }
}

bool hold(View x, Index predictor, View bounds, View reaches, double* values) {
  const double lower = bounds(predictor, 0) - reaches(predictor, lower_reach_entry);
  const double upper = bounds(predictor, 1) + reaches(predictor, upper_reach_entry);
  const Extremes found = kernels<BasisKernels>().extremes(values, x.rows);
  if (found.lower >= lower && found.upper <= upper) {
    return found.lower >= bounds(predictor, 0) && found.upper <= bounds(predictor, 1);
  }
  const auto guide = static_cast<Index>(reaches(predictor, guide_entry));
  for (Index row = 0; row < x.rows; ++row) {
    const double out = guide < 0 ? 0
                                 : std::min(x(row, guide) - bounds(guide, 0), 0.0) +
                                       std::max(x(row, guide) - bounds(guide, 1), 0.0);
    const double below = std::min(reaches(predictor, lower_rate_entry) * out, 0.0);
    const double above = std::max(reaches(predictor, upper_rate_entry) * out, 0.0);
    values[row] = std::min(std::max(values[row], lower + below), upper + above);
  }
  return false;
}

}  // namespace splinefast
