#include "components/partial.hpp"

#include <cmath>

#include "components/factor.hpp"
#include "core/dense.hpp"
#include "core/parallel.hpp"

namespace splinefast::components {

PartialLeastSquares::PartialLeastSquares(Index size, Index responses, Index most)
    : scores(most, size),
      duals(most, size),
      loadings(most, responses),
      lengths(most),
      columns_(size, most),
      history_(most, most),
      residuals_(responses, size),
      images_(responses, size),
      overlaps_(responses, most),
      covariance_(Matrix::zeros(responses, responses)),
      mixture_(Matrix::zeros(1, responses)),
      solver_(responses) {}

void PartialLeastSquares::project(MutableView rows, Index count) {
  const MutableView overlaps = overlaps_.block(0, 0, rows.rows, count);
  multiply(rows, columns_.column_range(0, count), overlaps);
  multiply(overlaps, scores.row_range(0, count), rows, Update::subtract);
}

// Stores the mixture of residuals that covaries most with the predictors, and its image under K.
void PartialLeastSquares::choose_direction(View kernel, const Vector& emphasis, Index index) {
  const Index responses = residuals_.rows;
  multiply(residuals_, kernel, images_);
  double trace = 1e-300;
  for (Index a = 0; a < responses; ++a) {
    for (Index b = 0; b <= a; ++b) {
      covariance_(a, b) = covariance_(b, a) =
          emphasis[a] * emphasis[b] * dot(residuals_.row(a), images_.row(b), kernel.rows);
    }
    trace += std::abs(covariance_(a, a));
  }
  for (Index a = 0; a < responses; ++a) {
    for (Index b = 0; b < responses; ++b) covariance_(a, b) /= trace;
  }
  solver_.solve(covariance_);
  solver_.vectors(mixture_);
  for (Index a = 0; a < responses; ++a) mixture_(0, a) *= emphasis[a];
  multiply(mixture_, residuals_, duals.row_range(index, 1));
  multiply(mixture_, images_, scores.row_range(index, 1));
}

Index PartialLeastSquares::solve(View kernel, View targets, const Vector& emphasis) {
  const Index size = kernel.rows;
  copy(targets, residuals_);
  // The residuals are kept at length 1, as they can shrink past the range of a double.
  double shrinkage = 1;
  Index count = 0;
  for (; count < scores.rows; ++count) {
    double squares = 0;
    for (Index response = 0; response < residuals_.rows; ++response) {
      const double* residual = residuals_.row(response);
      squares += square(emphasis[response]) * dot(residual, residual, size);
    }
    const double left = std::sqrt(squares);
    if (!(left > rank_tolerance)) break;
    shrinkage *= left;
    const auto divide = [size](double* values, double divisor) {
      std::for_each_n(values, size, [inverse = 1 / divisor](double& value) { value *= inverse; });
    };
    for (Index response = 0; response < residuals_.rows; ++response) {
      divide(residuals_.row(response), left);
    }

    choose_direction(kernel, emphasis, count);
    double* score = scores.row(count);
    const double weight_squares = dot(score, duals.row(count), size);
    std::fill_n(history_.row(count), count, 0.0);
    for (int round = 0; round < 2; ++round) {
      project(scores.row_range(count, 1), count);
      add_scaled(1, overlaps_.row(0), history_.row(count), count);
    }
    const double length = std::sqrt(dot(score, score, size));
    if (!(length > 0 && weight_squares > 0)) break;
    history_(count, count) = length;
    lengths[count] = length / std::sqrt(weight_squares);
    divide(score, length);
    for (Index row = 0; row < size; ++row) columns_(row, count) = score[row];

    project(residuals_, count + 1);
    for (Index response = 0; response < residuals_.rows; ++response) {
      loadings(count, response) = shrinkage * overlaps_(response, count);
    }
    project(residuals_, count + 1);
    if (size > 256) checkpoint();
  }
  eliminate(history_.block(0, 0, count, count), duals.row_range(0, count));
  return count;
}

}  // namespace splinefast::components
