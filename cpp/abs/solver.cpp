#include "abs/solver.hpp"

#include "core/errors.hpp"

namespace splinefast {
namespace {

// Right-hand sides refined together, which bounds the memory that they need.
constexpr Index most_sides = 32;

}  // namespace

Solver::Solver(const Design& design, double tolerance, Purpose purpose, Method method)
    : factorization_(design, tolerance, purpose, method) {
  MutableView storage = factorization_.dependent_part();
  if (storage.columns == 0) return;
  if (purpose == Purpose::direct_use) storage = tableau_ = Matrix(storage.rows, storage.columns);
  minimum_norm_.emplace(factorization_, storage);
}

void Solver::solve(View b, Solution solution, Stores stores) const {
  require(b.rows == factorization_.design().rows, "b needs one row for each row of the matrix");
  for (Index left = 0; left < b.columns; left += most_sides) {
    const Index sides = smaller(most_sides, b.columns - left);
    const Solution part{solution.x.column_range(left, sides), solution.rss + left,
                        solution.compatible != nullptr ? solution.compatible + left : nullptr,
                        solution.rss_scales != nullptr ? solution.rss_scales + left : nullptr};
    Refinement refinement(factorization_, b.column_range(left, sides), stores);
    if (minimum_norm_) {
      refinement.converge_to(*minimum_norm_);
    } else {
      refinement.converge();
    }
    if (refinement.is_certain()) {
      refinement.report(part);
    } else {
      solve(b.column_range(left, sides), part);
    }
  }
}

void Solver::covariance_factor(MutableView target, bool is_basic) const {
  const Index rank = factorization_.rank();
  // Row i of R⁻ᵀ holds the coefficients that reproduce search vector i.
  Matrix coefficients = Matrix::zeros(rank, target.rows);
  for (Index row = 0; row < rank; ++row) coefficients(row, row) = 1;
  eliminate(factorization_.triangle().transposed(), coefficients.column_range(0, rank));
  for (Index row = 0; minimum_norm_ && !is_basic && row < rank; ++row) {
    minimum_norm_->apply(coefficients.row(row));
  }
  Vector scales;
  for (const Index column : factorization_.order()) {
    scales.push_back(factorization_.scales()[column]);
  }
  copy(coefficients.transposed(), target,
       {.destination = factorization_.order().data(), .row_scale = scales.data()});
}

}  // namespace splinefast
