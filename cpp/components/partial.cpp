#include "components/partial.hpp"

#include <cmath>

#include "components/sample.hpp"
#include "core/dense.hpp"
#include "core/parallel.hpp"
#include "core/thin_kernels.hpp"

namespace splinefast::components {
namespace {

// result = factors × rows, for padded rows.
void combine(View factors, View rows, MutableView result) {
  std::fill_n(result.data, result.rows * result.row_stride, 0.0);
  kernels<ThinKernels>().combine(1, factors, rows, result);
}

void divide(MutableView rows, double divisor) {
  const double inverse = 1 / divisor;
  for (double& value : std::span(rows.data, rows.rows * rows.row_stride)) value *= inverse;
}

}  // namespace

PartialLeastSquares::PartialLeastSquares(Index size, Index responses, Index most)
    : scores(most, size),
      loadings(most, responses),
      lengths(most),
      directions_(most, size),
      history_(most, most),
      residuals_(Matrix::zeros(responses, size)),
      images_(Matrix::zeros(responses, size)),
      overlaps_(responses, most),
      covariance_(Matrix::zeros(responses, responses)),
      mixture_(Matrix::zeros(1, responses)),
      solver_(responses) {}

void PartialLeastSquares::project(MutableView rows, View off) {
  kernels<ThinKernels>().overlaps(rows, off, overlaps_);
  kernels<ThinKernels>().combine(-1, overlaps_.row_range(0, rows.rows), off, rows);
}

// The dominant eigenvector of the responses' squared covariance with the predictors.
void PartialLeastSquares::choose_mixture(const Vector& emphasis) {
  const Index responses = residuals_.rows;
  kernels<ThinKernels>().overlaps(residuals_, images_, covariance_);
  double trace = tiny;
  for (Index a = 0; a < responses; ++a) trace += square(emphasis[a]) * std::abs(covariance_(a, a));
  for (Index a = 0; a < responses; ++a) {
    const double factor = emphasis[a] / trace;
    for (Index b = 0; b <= a; ++b) {
      covariance_(b, a) = covariance_(a, b) *= factor * emphasis[b];
    }
  }
  solver_.solve(covariance_);
  solver_.vectors(mixture_);
  for (Index a = 0; a < responses; ++a) mixture_(0, a) *= emphasis[a];
}

bool PartialLeastSquares::add_score(const Vector& emphasis, Index index) {
  const MutableView score = scores.row_range(index, 1);
  const MutableView direction = directions_.row_range(index, 1);
  mixture_(0, 0) = 1;
  if (residuals_.rows > 1) choose_mixture(emphasis);
  combine(mixture_, residuals_, direction);
  combine(mixture_, images_, score);
  const double weight_squares = dot(score.data, direction.data, score.columns);

  std::fill_n(history_.row(index), index, 0.0);
  // Two rounds are enough, unless the predictors differ in size by more than a double's digits.
  double before = 0;
  double length = 0;
  do {
    project(score, scores.row_range(0, index));
    add_scaled(1, overlaps_.row(0), history_.row(index), index);
    before = std::exchange(length, std::sqrt(dot(score.data, score.data, score.columns)));
  } while (length > 0 && (before == 0 || length < before / 2));
  if (length == 0 || weight_squares <= 0) return false;
  history_(index, index) = length;
  lengths[index] = length / std::sqrt(weight_squares);
  divide(score, length);
  return true;
}

void PartialLeastSquares::start(View targets) {
  copy(targets, residuals_);
  shrinkage_ = 1;
  count_ = 0;
}

bool PartialLeastSquares::is_unfinished(const Vector& emphasis) {
  if (count_ == scores.rows) return false;
  double squares = 0;
  for (Index response = 0; response < residuals_.rows; ++response) {
    const double* residual = residuals_.row(response);
    squares += square(emphasis[response]) * dot(residual, residual, residuals_.columns);
  }
  const double left = std::sqrt(squares);
  if (!(left > rank_tolerance)) return false;
  shrinkage_ *= left;
  divide(residuals_, left);
  return true;
}

bool PartialLeastSquares::advance(const Vector& emphasis) {
  if (!add_score(emphasis, count_)) return false;
  project(residuals_, scores.row_range(count_, 1));
  for (Index response = 0; response < residuals_.rows; ++response) {
    loadings(count_, response) = shrinkage_ * overlaps_(response, 0);
  }
  project(residuals_, scores.row_range(0, ++count_));
  return true;
}

Index PartialLeastSquares::solve(View kernel, View targets, const Vector& emphasis) {
  start(targets);
  while (is_unfinished(emphasis)) {
    combine(residuals_, kernel, images_);
    if (!advance(emphasis)) break;
    if (kernel.rows > quick_size) checkpoint();
  }
  return count_;
}

Matrix PartialLeastSquares::duals(Index count) const {
  Matrix result = copy_of(directions_.row_range(0, count));
  eliminate(history_.block(0, 0, count, count), result);
  return result;
}

}  // namespace splinefast::components
