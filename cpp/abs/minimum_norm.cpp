#include "abs/minimum_norm.hpp"

#include <cmath>
#include <utility>

namespace splinefast {
namespace {

Negligible negligible_of(const Factorization& factorization) {
  const Design& design = factorization.design();
  const double inexactness = factorization.inexactness();
  // Cancellation magnifies the inexactness of a dependence. This allows a million-fold on
  // rounding error, but only about tenfold on a dependence that holds to three digits.
  const double cancellation = std::pow(inexactness, -0.375);
  // Of a dependency on orthogonal columns: rounding, or four deviations of what noise of that size
  // adds to a coefficient.
  const double error = std::max(16 * epsilon, 4 * inexactness / std::sqrt(design.rows));
  return {std::min(error * factorization.inverse_norm(), 1 / cancellation), cancellation};
}

// Fills the (rank, dependent columns) target with each dependent column in terms of the independent
// ones, all at unit length and by position. Entries that may be noise are exactly zero.
void find_dependencies(const Factorization& factorization, MutableView target) {
  const Index rank = factorization.rank();
  const Index count = target.columns;
  const Indices& order = factorization.order();
  Vector inverse_lengths(count);
  for (Index column = 0; column < count; ++column) {
    const double length = factorization.length(order[rank + column]);
    inverse_lengths[column] = length > 0 ? 1 / length : 0;
  }
  copy(factorization.factor().column_range(rank, count), target,
       {.column_scale = inverse_lengths.data()});
  back_substitute(factorization.triangle(), target);
  const Negligible negligible = negligible_of(factorization);
  const Vector no_sizes(count);
  for (Index row = 0; row < rank; ++row) {
    const double length = factorization.length(order[row]);
    copy(target.row_range(row, 1), target.row_range(row, 1), {.row_scale = &length});
    kernels<SolverKernels>().clean_row({target.row(row), no_sizes.data(), count, 1, negligible});
  }
}

}  // namespace

void find_null_vectors(const Factorization& factorization, MutableView target) {
  const Index rank = factorization.rank();
  const Indices& order = factorization.order();
  const Matrix dependencies(rank, target.columns);
  find_dependencies(factorization, dependencies);
  Indices slots = first_indices(target.columns);
  std::ranges::sort(slots, {}, [&](Index slot) { return order[rank + slot]; });
  fill(target, 0);
  Vector sizes(target.columns);
  for (Index vector = 0; vector < target.columns; ++vector) {
    const Index column = order[rank + slots[vector]];
    sizes[vector] = factorization.size(column);
    target(column, vector) = 1;
  }
  for (Index row = 0; row < rank; ++row) {
    const double size = factorization.size(order[row]);
    for (Index vector = 0; vector < target.columns; ++vector) {
      target(order[row], vector) -= dependencies(row, slots[vector]) * sizes[vector] / size;
    }
  }
}

MinimumNorm::MinimumNorm(const Factorization& factorization, MutableView storage)
    : positions_(first_indices(factorization.design().columns)),
      negligible_(negligible_of(factorization)),
      tableau_(storage) {
  find_dependencies(factorization, tableau_);
  lengths_.reserve(positions_.size());
  sizes_.reserve(positions_.size());
  for (const Index column : factorization.order()) {
    lengths_.push_back(factorization.length(column));
    sizes_.push_back(factorization.size(column) / factorization.design().norm_scale(column));
  }
  const Index rank = tableau_.rows;
  const Index count = tableau_.columns;
  // An infinite size makes a coefficient free of cost.
  const bool has_intercept = factorization.design().has_intercept && rank > 0;
  if (has_intercept) sizes_[0] = infinity;

  // Each exchange multiplies the basis's volume by more than largest_entry, so this ends.
  for (Index row = 0, balanced = 0; balanced < rank; row = (row + 1) % rank) {
    ++balanced;
    const Index column = find_exchange(row);
    if (column < 0) continue;
    exchange(row, column);
    balanced = 1;
    checkpoint();
  }

  if (has_intercept) intercept_row_.assign(tableau_.row(0), tableau_.row(0) + count);
  Vector inverse_sizes(rank);
  for (Index row = 0; row < rank; ++row) inverse_sizes[row] = 1 / sizes_[row];
  copy(tableau_, tableau_,
       {.row_scale = inverse_sizes.data(), .column_scale = sizes_.data() + rank});

  const Matrix gram = cross_products_of(is_wide() ? tableau_.transposed() : tableau_);
  for (Index index = 0; index < gram.rows; ++index) gram(index, index) += 1;
  GramFactor factor = factor_all(gram, false);
  factor_ = std::move(factor.rows);
  factor_.rows = factor.taken;
}

// Clears the row's negligible entries. Returns the column of its largest in the caller's units if
// that is too large, and otherwise -1.
Index MinimumNorm::find_exchange(Index row) {
  return kernels<SolverKernels>().clean_row({tableau_.row(row), sizes_.data() + tableau_.rows,
                                             tableau_.columns, sizes_[row], negligible_});
}

void MinimumNorm::exchange(Index row, Index column) {
  Vector entering(tableau_.rows);
  for (Index other = 0; other < tableau_.rows; ++other) {
    entering[other] = std::exchange(tableau_(other, column), other == row ? 1 : 0);
  }
  const double inverse = 1 / entering[row];
  copy(tableau_.row_range(row, 1), tableau_.row_range(row, 1), {.row_scale = &inverse});
  for (Index other = 0; other < tableau_.rows; ++other) {
    if (other == row || entering[other] == 0) continue;
    add_scaled(-entering[other], tableau_.row(row), tableau_.row(other), tableau_.columns);
  }
  std::swap(positions_[row], positions_[tableau_.rows + column]);
  std::swap(sizes_[row], sizes_[tableau_.rows + column]);
  exchanges_.push_back({row, std::move(entering)});
}

void MinimumNorm::apply(double* coefficients) const {
  const Index rank = tableau_.rows;
  const Index count = tableau_.columns;
  // The fit always comes first: without a reliable factor, keep the basic solution.
  if (factor_.rows < smaller(rank, count)) return;

  Vector values(rank + count);
  double* basic = values.data();
  double* free = basic + rank;
  for (Index row = 0; row < rank; ++row) basic[row] = coefficients[row] * lengths_[row];
  for (const auto& [row, column] : exchanges_) {
    const double value = basic[row] / column[row];
    add_scaled(-value, column.data(), basic, rank);
    basic[row] = value;
  }
  const double intercept = rank > 0 ? basic[0] : 0;
  for (Index row = 0; row < rank; ++row) basic[row] /= sizes_[row];

  const auto solve = [&](double* vector) {
    solve_transposed(factor_, vector);
    solve_upper(factor_, vector);
  };
  Vector multipliers(basic, basic + rank);
  if (is_wide()) solve(multipliers.data());
  for (Index row = 0; row < rank; ++row)
    add_scaled(multipliers[row], tableau_.row(row), free, count);
  if (!is_wide()) solve(free);
  for (Index row = 0; row < rank; ++row) basic[row] -= dot(tableau_.row(row), free, count);

  for (Index slot = 0; slot < rank + count; ++slot) values[slot] *= sizes_[slot];
  if (!intercept_row_.empty()) basic[0] = intercept - dot(intercept_row_.data(), free, count);
  for (Index slot = 0; slot < rank + count; ++slot) {
    const double length = lengths_[positions_[slot]];
    coefficients[positions_[slot]] = length > 0 ? values[slot] / length : 0;
  }
}

}  // namespace splinefast
