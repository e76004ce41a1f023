#include <cmath>
#include <limits>
#include <numeric>

#include "components/factor.hpp"
#include "components/model.hpp"
#include "components/partial.hpp"
#include "components/principal.hpp"
#include "core/dense.hpp"

namespace splinefast::components {
namespace {

// One row or entry for each component: directions Fᵀ = lengths × scores.
struct Axes {
  Matrix scores;
  Matrix directions;
  Vector lengths;
};

// Returns none if a component would rest on an eigenvalue of F Fᵀ under `least_square`.
Axes find_axes(const Factor& factor, Method method, Index count, double least_square) {
  const View rows = factor.rows;
  if (method == Method::principal) {
    auto [left, right, values] = singular_vectors(rows, count, least_square);
    return {std::move(left), std::move(right), std::move(values)};
  }
  PartialLeastSquares solver(rows.rows, factor.targets.rows, count);
  count = solver.solve(gram_of(rows), factor.targets, factor.emphasis());
  const Matrix duals = solver.duals(count);
  for (Index index = 0; index < count; ++index) {
    const double* dual = duals.row(index);
    if (std::sqrt(dot(dual, dual, rows.rows)) * least_square > 1) return {};
  }
  solver.lengths.resize(count);
  Axes axes{copy_of(solver.scores.row_range(0, count)), Matrix(count, rows.columns),
            std::move(solver.lengths)};
  multiply(duals, rows, axes.directions);
  copy(axes.directions, axes.directions, {.row_scale = axes.lengths.data()});
  return axes;
}

// Makes the first of the largest entries of each direction positive. Entries that differ by
// rounding count as equal, as those of two scaled predictors always do.
void fix_signs(const Axes& axes) {
  for (Index index = 0; index < axes.directions.rows; ++index) {
    const std::span direction(axes.directions.row(index), axes.directions.columns);
    const auto size = [](double value) { return std::abs(value); };
    const double bound = (1 - 1e-6) * size(std::ranges::max(direction, {}, size));
    const auto leading =
        std::ranges::find_if(direction, [&](double value) { return size(value) >= bound; });
    if (leading == direction.end() || *leading > 0) continue;
    // Subtracting, unlike negating, leaves no negative zeros.
    for (double& value : direction) value = 0 - value;
    for (double& value : std::span(axes.scores.row(index), axes.scores.columns)) value = -value;
  }
}

Model describe(const Sample& sample, const Factor& factor, Axes axes, double total_squares) {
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
  model.loadings = Matrix(count, predictors);
  model.response_loadings = Matrix(count, responses);
  model.response_shares = Matrix(count, responses);
  const Matrix residuals = copy_of(factor.targets);
  if (count > 0) multiply(axes.scores, factor.rows, model.loadings);
  for (Index index = 0; index < count; ++index) {
    const double* score = axes.scores.row(index);
    double* loading = model.loadings.row(index);
    const double length = axes.lengths[index];
    model.score_deviations.push_back(length * unit);
    model.predictor_shares.push_back(dot(loading, loading, predictors) / total_squares);
    for (double& value : std::span(loading, predictors)) value /= length;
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

}  // namespace

Model fit(const Sample& sample, Settings settings) {
  Factor factor(sample, settings.scale);
  const Index predictors = sample.predictors.columns;
  const double total =
      std::accumulate(factor.squares.begin(), factor.squares.begin() + predictors, 0.0);

  // On wide data the pivoted QR is most of the work, and a few large components do not need it:
  // they are far above the rank tolerance, and F Fᵀ gives them to ten digits or more.
  Axes axes;
  if (!sample.is_tall() && 2 * settings.count < smaller(sample.rows(), predictors)) {
    factor.keep_rows();
    const double least_square = std::max(1e-6 * total, predictors * square(factor.noise()));
    axes = find_axes(factor, settings.method, settings.count, least_square);
  }
  if (axes.lengths.empty() || std::ssize(axes.lengths) < settings.count) {
    factor.reduce();
    axes = find_axes(factor, settings.method, smaller(settings.count, factor.rows.rows),
                     std::numeric_limits<double>::lowest());
  }
  fix_signs(axes);
  return describe(sample, factor, std::move(axes), total);
}

}  // namespace splinefast::components
