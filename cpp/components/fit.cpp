#include <cmath>
#include <span>

#include "components/factor.hpp"
#include "components/model.hpp"
#include "components/partial.hpp"
#include "components/principal.hpp"
#include "core/dense.hpp"

namespace splinefast::components {
namespace {

// One row or entry for each component.
struct Axes {
  Matrix scores;      // orthonormal
  Matrix directions;  // directions Fᵀ = lengths × scores
  Matrix loadings;    // scores F / lengths
  Vector lengths;
};

// Both kinds return none if one would rest on an eigenvalue of F Fᵀ under `least_square`.
Axes principal_axes(const Factor& factor, Index count, double least_square) {
  auto [left, right, values] = singular_vectors(factor.rows, count, least_square);
  Matrix loadings = copy_of(right);
  return {std::move(left), std::move(right), std::move(loadings), std::move(values)};
}

Axes partial_axes(const Factor& factor, Index most, double least_square) {
  const View rows = factor.rows;
  PartialLeastSquares solver(rows.rows, factor.targets.rows, most);
  const Index count = solver.solve(gram_of(rows), factor.targets, factor.emphasis());
  const Matrix duals = solver.duals(count);
  Axes axes{copy_of(solver.scores.row_range(0, count)), Matrix(count, rows.columns),
            Matrix(count, rows.columns), Vector(count)};
  Vector inverses(count);
  for (Index index = 0; index < count; ++index) {
    if (std::sqrt(dot(duals.row(index), duals.row(index), rows.rows)) * least_square > 1) return {};
    axes.lengths[index] = solver.lengths[index];
    inverses[index] = 1 / solver.lengths[index];
  }
  multiply(duals, rows, axes.directions);
  copy(axes.directions, axes.directions, {.row_scale = axes.lengths.data()});
  multiply(axes.scores, rows, axes.loadings);
  copy(axes.loadings, axes.loadings, {.row_scale = inverses.data()});
  return axes;
}

// Rounding leaves a trace of each large direction in each small one, which the small one's scores
// magnify by the ratio of the two. Each round of projection removes fourteen digits of it.
void purify(const Axes& axes) {
  constexpr double harmless = 1e3;
  constexpr double left_by_round = 1e-14;
  if (axes.lengths.empty()) return;
  const auto [shortest, longest] = std::ranges::minmax(axes.lengths);
  const Index count = axes.directions.rows;
  double magnification = longest / shortest;
  while (std::isfinite(magnification) && magnification > harmless) {
    const Matrix traces(count, count);
    multiply(axes.directions, copy_of(axes.loadings.transposed()), traces);
    for (Index row = 0; row < count; ++row) std::fill_n(&traces(row, row), count - row, 0.0);
    multiply(traces, copy_of(axes.directions), axes.directions, Update::subtract);
    magnification *= left_by_round;
  }
}

// Makes the first of the largest entries of each direction positive. Entries that differ by
// rounding count as equal, as those of two scaled predictors always do.
void fix_signs(const Axes& axes) {
  constexpr double tie = 1e-6;
  for (Index index = 0; index < axes.directions.rows; ++index) {
    const std::span direction(axes.directions.row(index), axes.directions.columns);
    const auto size = [](double value) { return std::abs(value); };
    const double bound = (1 - tie) * size(std::ranges::max(direction, {}, size));
    const auto leading =
        std::ranges::find_if(direction, [&](double value) { return size(value) >= bound; });
    if (leading == direction.end() || *leading > 0) continue;
    for (const Matrix* matrix : {&axes.scores, &axes.directions, &axes.loadings}) {
      // Subtracting, unlike negating, leaves no negative zeros.
      for (double& value : std::span(matrix->row(index), matrix->columns)) value = 0 - value;
    }
  }
}

Model describe(const Sample& sample, const Factor& factor, Axes axes) {
  const double total_squares = factor.total_squares();
  const Index count = std::ssize(axes.lengths);
  const Index predictors = sample.predictors.columns;
  const Index responses = sample.responses.columns;
  const double bessel =
      std::sqrt(static_cast<double>(sample.rows()) / larger(sample.rows() - 1, 1));
  // The deviation of a column of length 1 in the factor.
  const double unit = factor.scaled ? 1 : factor.widest_spread * bessel;

  Model model;
  for (Index column = 0; column < sample.columns(); ++column) {
    model.means.push_back(factor.mean(column));
    model.deviations.push_back(factor.spread(column) * bessel);
  }
  model.directions = count > 0 ? std::move(axes.directions) : Matrix(0, predictors);
  model.loadings = count > 0 ? std::move(axes.loadings) : Matrix(0, predictors);
  model.response_loadings = Matrix(count, responses);
  model.response_shares = Matrix(count, responses);
  const Matrix residuals = copy_of(factor.targets);
  for (Index index = 0; index < count; ++index) {
    const double* score = axes.scores.row(index);
    const double* loading = model.loadings.row(index);
    const double length = axes.lengths[index];
    model.score_deviations.push_back(length * unit);
    model.predictor_shares.push_back(square(length) * dot(loading, loading, predictors) /
                                     total_squares);
    for (Index response = 0; response < responses; ++response) {
      const double overlap = dot(score, residuals.row(response), residuals.columns);
      add_scaled(-overlap, score, residuals.row(response), residuals.columns);
      model.response_shares(index, response) = square(overlap);
      model.response_loadings(index, response) =
          overlap * model.deviations[predictors + response] / (length * unit);
    }
  }
  for (Index response = 0; response < responses; ++response) {
    const double* residual = residuals.row(response);
    model.residual_shares.push_back(factor.unexplained[response] +
                                    dot(residual, residual, residuals.columns));
  }
  return model;
}

Axes find_axes(const Factor& factor, Method method, Index count, double least_square) {
  Axes axes =
      (method == Method::principal ? principal_axes : partial_axes)(factor, count, least_square);
  purify(axes);
  fix_signs(axes);
  return axes;
}

// A few large components need neither reflections of the rows nor the pivoted QR: they are far
// above the rank tolerance, and cross-products give them to ten digits or more. Returns nothing if
// a component or a residual turns out to be smaller than that allows.
std::optional<Model> fit_large_components(const Sample& sample, Settings settings) {
  constexpr double least_share = 1e-6;
  const Index predictors = sample.predictors.columns;
  if (2 * settings.count >= smaller(sample.rows(), predictors)) return std::nullopt;
  // With few rows, a tall sample is too quickly compressed for an attempt to pay.
  if (sample.is_tall() && sample.rows() < 8 * predictors) return std::nullopt;
  std::optional<Matrix> compressed =
      sample.is_tall() ? sample.compress_roughly() : sample.compress();
  if (!compressed) return std::nullopt;

  Factor factor(sample, std::move(*compressed), settings.scale);
  factor.keep_rows();
  const double least_square =
      std::max(least_share * factor.total_squares(), predictors * square(factor.noise()));
  Axes axes = find_axes(factor, settings.method, settings.count, least_square);
  if (std::ssize(axes.lengths) < settings.count) return std::nullopt;
  Model model = describe(sample, factor, std::move(axes));
  const auto is_small = [&](double share) { return share < least_share; };
  if (sample.is_tall() && std::ranges::any_of(model.residual_shares, is_small)) return std::nullopt;
  return model;
}

}  // namespace

Model fit(const Sample& sample, Settings settings) {
  if (auto model = fit_large_components(sample, settings)) return std::move(*model);
  Factor factor(sample, sample.compress(), settings.scale);
  factor.reduce();
  const Index count = smaller(settings.count, factor.rows.rows);
  return describe(sample, factor, find_axes(factor, settings.method, count, -infinity));
}

}  // namespace splinefast::components
