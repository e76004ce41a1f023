// The training data, read once for their means and sizes.
#pragma once

#include <optional>

#include "core/matrix.hpp"

namespace splinefast::components {

// The share of a column's length before centring that is taken for rounding error.
inline constexpr double rank_tolerance = default_tolerance;
// Stands in for a size of zero, as its reciprocal is finite.
inline constexpr double tiny = 1e-300;

// Its columns are the predictors and then the responses. Each is multiplied by a power of two, so
// that no square overflows, and shifted to a mean of about zero. Rows are multiplied by `roots`.
struct Sample {
  // Weights are positive, or null for equal ones. The predictors' tolerances are null for
  // rank_tolerance.
  Sample(View x, View y, const double* weights, const double* own_tolerances = nullptr);

  Index rows() const { return predictors.rows; }
  Index columns() const { return predictors.columns + responses.columns; }

  // A matrix with the cross-products of an intercept and these columns, transposed and padded with
  // zeros. Many rows are compressed to a triangle.
  Matrix compress() const;
  // The same for tall data, three times as fast, by forming the cross-products. Only the large
  // components of this triangle are accurate, and dependent columns may give none.
  std::optional<Matrix> compress_roughly() const;
  // Whether a triangle would spare a fifth of the rows or more.
  bool is_tall() const { return 4 * rows() > 5 * (columns() + 1); }

  View predictors;
  View responses;
  Vector roots;  // square roots of the weights, whose squares sum to 1
  Vector units;
  Vector shifts;
  Vector tolerances;  // for each column: see rank_tolerance

 private:
  void read(Index top, MutableView target) const;
  Matrix triangle() const;
  Matrix cross_products() const;
};

}  // namespace splinefast::components
