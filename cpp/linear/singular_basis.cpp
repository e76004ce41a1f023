#include "linear/singular_basis.hpp"

#include "abs/pivoted_huang.hpp"
#include "components/eigen.hpp"

namespace splinefast {
namespace {

// Eigenvalues of the rows' own cross-products have errors of epsilon times the largest. Up to this
// condition number, with the penalty added, the path keeps about ten digits.
constexpr double largest_condition = 1e6;
// The rows' cross-products are not rescaled. With a trace between this and its reciprocal, their
// powers stay within the eigensolver's range.
constexpr double largest_trace = 1e25;

using components::smallest_length;

}  // namespace

SingularBasis::SingularBasis(const DenseDesign& design, double tolerance, double least_penalty) {
  if (design.rows <= design.columns && decompose_rows(design, tolerance, least_penalty)) return;
  decompose_graded(Factorization(design, tolerance, Purpose::direct_use), least_penalty);
}

void SingularBasis::diagonalise(Matrix products) {
  const Index size = products.rows;
  rotation_ = Matrix::zeros(size, size);
  if (size == 0) return;
  for (Index row = 0; row < size; ++row) {
    for (Index column = 0; column < row; ++column) products(row, column) = products(column, row);
  }
  components::Eigensolver solver(size);
  solver.solve(products);
  solver.vectors(rotation_);
  for (Index index = 0; index < size; ++index)
    squares_.push_back(std::max(solver.value(index), 0.0));
}

// B = I. Declines, and returns false, if that would not be accurate.
bool SingularBasis::decompose_rows(const DenseDesign& design, double tolerance,
                                   double least_penalty) {
  const Index rows = design.rows;
  factor_ = design.stored();
  if (design.weights != nullptr || factor_.column_stride != 1) {
    Vector roots(rows);
    storage_ = Matrix(rows, design.columns);
    copy(factor_, storage_, {.row_scale = design.find_roots(0, rows, roots.data())});
    factor_ = storage_;
  }
  Matrix products = cross_products_of(factor_.transposed());
  double trace = 0;
  for (Index row = 0; row < rows; ++row) trace += products(row, row);
  const bool is_moderate = trace > 1 / largest_trace && trace < largest_trace;
  if (!is_moderate) return false;

  const Matrix shifted = copy_of(products);
  for (Index row = 0; row < rows; ++row) shifted(row, row) += std::min(least_penalty, trace);
  const GramFactor factor = factor_all(shifted, true);
  if (factor.taken < rows) return false;
  for (Index row = 0; row < rows; ++row) {
    // Nor may a direction count that the tolerance would call dependent.
    const double least = std::max(1 / largest_condition, square(tolerance)) * trace;
    if (square(factor.rows(row, row)) < least) return false;
  }
  diagonalise(std::move(products));
  left_vectors_ = Matrix::padded(rows, rows);
  copy(rotation_, left_vectors_);
  return true;
}

// The factorisation has decided the rank, whatever the units. Pivoting again, by size, grades the
// rows of F, and then F Fᵀ keeps its small eigenvalues to full relative accuracy.
void SingularBasis::decompose_graded(const Factorization& factorization, double least_penalty) {
  const Index columns = factorization.design().columns;
  double longest = 0;
  for (Index column = 0; column < columns; ++column) {
    longest = std::max(longest, factorization.size(column));
  }
  require(std::isfinite(longest), "the matrix overflows: rescale it");
  unit_ = unit_scale(longest);
  Matrix vectors = Matrix::padded(columns, factorization.rank());
  copy(factorization.root().transposed(), vectors, {.row_scale = Vector(columns, unit_).data()});
  PivotedHuang huang(std::move(vectors));
  // What is left of a dependent column is rounding, which must not pass for a small column.
  Vector floors(columns);
  for (Index column = 0; column < columns; ++column) {
    floors[column] = square(smallest_length) + square(8 * epsilon) * huang.residual(column);
  }
  huang.run(Vector(columns, 1), floors, factorization.rank());
  const Index size = huang.rank();
  require(size == factorization.rank() ||
              least_penalty * unit_ * unit_ * epsilon > square(smallest_length),
          "the columns differ in size by more than 1e30: rescale them");
  order_ = huang.order();
  storage_ = copy_of(huang.coefficients().transposed());
  factor_ = storage_;

  // The eigensolver wants the entries to grow down the diagonal.
  diagonalise(cross_products_of(factor_.upside_down().transposed()));
  for (Index row = 0; row < size; ++row)
    std::reverse(rotation_.row(row), rotation_.row(row) + size);
  const Matrix turned(size, factorization.rank());
  multiply(rotation_, huang.search_vectors(), turned);
  left_vectors_ = factorization.search_vectors();
  constexpr Index width = 192;  // a multiple of every instruction set's tile
  const double cycles = size * (size / products_per_cycle + 1);
  for_row_runs(left_vectors_.columns, width, cycles, [&](Index left, Index count) {
    const MutableView part = left_vectors_.column_range(left, count);
    multiply(turned, copy_of(part), part.row_range(0, size));
  });
  left_vectors_.rows = size;
}

void SingularBasis::find_solutions(View weights, MutableView x) const {
  const Matrix multipliers(weights.rows, rank());
  multiply(weights, rotation_, multipliers);
  if (order_.empty()) {
    multiply(multipliers, factor_, x);
    return;
  }
  // x = Fᵀ multipliers would cancel in the long columns. Those follow instead from the fit F x.
  const Matrix transposed(x.columns, x.rows);
  const MutableView basic = transposed.row_range(0, rank());
  const MutableView free = transposed.row_range(rank(), x.columns - rank());
  const View dependent = factor_.column_range(rank(), free.rows);
  multiply(dependent.transposed(), copy_of(multipliers.transposed()), free);
  const Matrix fits(rank(), x.rows);
  copy(weights.transposed(), fits, {.row_scale = squares_.data()});
  multiply(rotation_.transposed(), fits, basic);
  multiply(dependent, free, basic, Update::subtract);
  back_substitute(factor_.column_range(0, rank()), basic);
  for (Index row = 0; row < x.rows; ++row) {
    for (Index position = 0; position < x.columns; ++position) {
      x(row, order_[position]) = transposed(position, row);
    }
  }
}

}  // namespace splinefast
