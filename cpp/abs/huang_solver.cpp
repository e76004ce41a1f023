#include "abs/huang_solver.hpp"

#include <cmath>

#include "abs/equilibrate.hpp"
#include "core/dense.hpp"
#include "core/parallel.hpp"

namespace splinefast {
namespace {

// Equations that are projected together off the earlier search vectors, which are then read once.
constexpr Index block_height = 24;

}  // namespace

HuangSolver::HuangSolver(View search_vectors, View triangle, const Vector& uncertainties, View x)
    : HuangSolver(x.columns) {
  const Index rank = search_vectors.rows;
  require(x.rows == 1 && search_vectors.columns == x.columns && rank <= x.columns &&
              triangle.rows == rank && triangle.columns == rank &&
              std::ssize(uncertainties) == rank,
          "the stored parts do not fit together");
  huang_ = Huang(search_vectors, triangle, uncertainties);
  copy(x, x_);
}

void HuangSolver::add(View a, const double* b, double tolerance, double precision,
                      Verdict* verdicts) {
  const Index size = huang_.size();
  require(a.columns == size, "each equation needs one coefficient for each unknown");
  if (!all_finite(a) || !all_finite(as_row(b, a.rows))) throw NotFiniteError();
  const Index most = smaller(block_height, a.rows);
  const Matrix scaled(most, size);
  const Matrix projections = Matrix::zeros(most, size);
  const Matrix coefficients(most, smaller(size, huang_.rank() + a.rows));
  double scales[block_height];
  for (Index top = 0; top < a.rows; top += most) {
    checkpoint();
    const Index height = smaller(most, a.rows - top);
    const Index known = huang_.rank();
    copy(a.row_range(top, height), scaled);
    equilibrate(scaled.row_range(0, height), scales);
    copy(scaled.row_range(0, height), projections.row_range(0, height));
    huang_.project(projections.row_range(0, height), coefficients.row_range(0, height));
    for (Index row = 0; row < height; ++row) {
      verdicts[top + row] =
          settle({scaled.row(row), b[top + row] * scales[row], projections.row_range(row, 1),
                  coefficients.row_range(row, 1), known},
                 tolerance, precision);
    }
  }
}

Verdict HuangSolver::settle(const Equation& equation, double tolerance, double precision) {
  const auto& [a, b, projection, coefficients, projected] = equation;
  const Index size = huang_.size();
  const Index rank = huang_.rank();
  const double before = safe_length(projection.data, size);
  huang_.project(projection, coefficients, projected);
  double pivot = safe_length(projection.data, size);
  const double length = safe_length(a, size);
  if (projected > 0 && square(pivot) < safe_share * square(before) && pivot > tolerance * length) {
    project_again(huang_.search_vectors(), projection, coefficients, Matrix(1, rank));
    pivot = safe_length(projection.data, size);
  }

  // Without pivoting, an equation can be a large combination of nearly parallel ones, and then
  // inherits their errors many times over.
  double noise = tolerance * length;
  if (square(pivot) < safe_share * square(length)) {
    Vector combination(coefficients.data, coefficients.data + rank);
    noise += huang_.find_combination(combination.data());
  }
  const double residual = b - dot(a, x_.data, size);
  if (pivot <= noise || rank == size) {
    const double allowed = noise * safe_length(x_.data, size) + tolerance * std::abs(b);
    return std::isfinite(b) && std::abs(residual) <= allowed ? Verdict::dependent
                                                             : Verdict::incompatible;
  }
  const double step = residual / dot(a, projection.data, size);
  require(std::isfinite(step * pivot), "the solution overflows: rescale the equations");
  huang_.accept(projection.data, pivot, coefficients.data, precision * length);
  add_scaled(step, projection.data, x_.data, size);
  return Verdict::new_equation;
}

}  // namespace splinefast
