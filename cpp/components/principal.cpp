#include "components/principal.hpp"

#include <cmath>

#include "components/eigen.hpp"
#include "core/dense.hpp"
#include "core/parallel.hpp"

namespace splinefast::components {
namespace {

// One-sided Jacobi: rotates rows until they are orthogonal, and their companions with them.
void orthogonalise(MutableView rows, MutableView companions) {
  constexpr double tolerance = 2e-14;  // a cosine that rounding alone could give
  constexpr int most_sweeps = 30;      // only a guard, as convergence is quadratic
  const auto product = [&](Index a, Index b) {
    return dot(rows.row(a), rows.row(b), rows.columns);
  };
  bool rotated = true;
  for (int sweep = 0; rotated && sweep < most_sweeps; ++sweep) {
    rotated = false;
    const Matrix gram = gram_of(rows);
    for (Index a = 0; a < rows.rows; ++a) {
      for (Index b = a + 1; b < rows.rows; ++b) {
        if (square(gram(a, b)) <= square(tolerance) * gram(a, a) * gram(b, b)) continue;
        const double overlap = product(a, b);
        if (overlap == 0) continue;
        const double cotangent = (product(b, b) - product(a, a)) / (2 * overlap);
        const double tangent =
            1 / (cotangent + std::copysign(std::sqrt(1 + square(cotangent)), cotangent));
        const double cosine = 1 / std::sqrt(1 + square(tangent));
        const Rotation rotation[] = {{a, b, cosine, cosine * tangent}};
        rotate(rotation, rows);
        rotate(rotation, companions);
        rotated = true;
      }
      checkpoint();
    }
  }
}

}  // namespace

// The eigenvectors of F Fᵀ are nearly always accurate as they stand, as F is graded. Jacobi
// rotations on F itself then cost one product, and make it certain.
SingularVectors singular_vectors(View factor, Index count, double least_square) {
  if (count == 0) return {};
  Matrix kernel = gram_of(factor);
  Eigensolver solver(factor.rows);
  solver.solve(kernel);
  if (solver.value(count - 1) < least_square) return {};

  // Among small values, a vector that is left out could be mixed with one that is wanted.
  constexpr double small_share = 1e-8;
  const Index found = solver.value(count - 1) > small_share * solver.value(0) ? count : factor.rows;
  const Matrix left = Matrix::zeros(found, factor.rows);
  const Matrix right = Matrix::zeros(found, factor.columns);
  solver.vectors(left);
  multiply(left, factor, right);
  orthogonalise(right, left);

  Vector values(found);
  for (Index index = 0; index < found; ++index) {
    values[index] = std::sqrt(dot(right.row(index), right.row(index), right.columns));
  }
  Indices order = first_indices(found);
  sort_decreasing(order, values);
  SingularVectors result{Matrix(count, left.columns), Matrix(count, right.columns), Vector(count)};
  for (Index index = 0; index < count; ++index) {
    const Index source = order[index];
    const double inverse = 1 / values[source];
    result.values[index] = values[source];
    copy(left.row_range(source, 1), result.left.row_range(index, 1));
    copy(right.row_range(source, 1), result.right.row_range(index, 1), {.row_scale = &inverse});
  }
  return result;
}

}  // namespace splinefast::components
