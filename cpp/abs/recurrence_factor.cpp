// The part of Factorization that runs the recurrence itself.
#include <cmath>

#include "abs/factorization.hpp"
#include "abs/pivoted_huang.hpp"

namespace splinefast {
namespace {

// Between this and its reciprocal, a sum of squares has lost nothing to the range of doubles.
constexpr double largest_square = 1e250;

// The rows that are factored at once: enough to outweigh merging, and few enough for the cache.
Index block_height(Index columns) {
  constexpr Index least_shortening = 8;
  constexpr Index most_rows = 2048;
  constexpr Index cached_values = 1 << 16;
  return larger(least_shortening * columns, smaller(most_rows, cached_values / columns));
}

// Writes to the square target vectors with the same inner products as the given ones. No rank is
// decided: only what is under the rounding errors is left out.
void shorten(Matrix vectors, MutableView target) {
  PivotedHuang huang(std::move(vectors));
  Vector priorities(target.rows);
  Vector floors(target.rows);
  Indices unsafe;
  for (Index index = 0; index < target.rows; ++index) {
    const double squares = huang.residual(index);
    if (squares > 1 / largest_square && squares < largest_square) priorities[index] = 1 / squares;
    if (!(squares < largest_square)) unsafe.push_back(index);
    floors[index] = square(epsilon / 2) * squares;
  }
  huang.run(priorities, floors, target.rows);
  copy(huang.coefficients(), target, {.destination = huang.order().data()});
  // Passed on, so that the caller rescales.
  for (const Index index : unsafe) target(index, 0) = infinity;
}

}  // namespace

// Padded vectors, one for each column, with the inner products of these weighted rows. Many rows
// are shortened in parts, and the parts together again, so rounding grows with their logarithm.
Matrix Factorization::condensed(Index top, Index count) const {
  const Index columns = design_.columns;
  const Index height = block_height(columns);
  if (count <= height) {
    Matrix block = Matrix::padded(columns, count);
    Vector roots(design_.weights != nullptr ? count : 0);
    design_.read(top, block,
                 {nullptr, is_rescaled_ ? scales_.data() : nullptr,
                  design_.find_roots(top, count, roots.data())});
    return block;
  }
  // As few parts as leave full blocks at the lowest level.
  const Index most_parts = height / columns;
  Index reach = height;
  while (reach * most_parts < count) reach *= most_parts;
  const Index parts = divide_up(count, reach);
  Matrix stacked = Matrix::zeros(columns, parts * columns);
  const double cycles = 0.5 * count * columns * (columns + 8);
  parallel_for(parts, worker_count(parts, cycles), [&](Index part, int /*worker*/) {
    const Index first = count * part / parts;
    shorten(condensed(top + first, count * (part + 1) / parts - first),
            stacked.column_range(part * columns, columns));
  });
  return stacked;
}

void Factorization::run_recurrence() {
  const Index columns = design_.columns;
  order_ = first_indices(columns);
  PivotedHuang huang(condensed(0, design_.rows));
  if (lengths_.empty()) {
    Vector squares(columns);
    for (Index column = 0; column < columns; ++column) squares[column] = huang.residual(column);
    if (rescale(squares)) return run_recurrence();
    set_lengths(squares);
  }
  Vector floors(columns);
  for (Index column = 0; column < columns; ++column) {
    floors[column] = importance_[column] > 0 ? square(tolerance_) / importance_[column] : infinity;
  }
  huang.run(importance_, floors, rank_limit_, design_.has_intercept ? 1 : 0);

  order_ = huang.order();
  factor_ = copy_of(huang.coefficients().transposed());
  leftovers_.assign(columns, 0);
  for (Index position = rank(); position < columns && rank() < rank_limit_; ++position) {
    leftovers_[position] = std::sqrt(std::max(huang.residual(position), 0.0));
  }
  growth_ = 1;
}

}  // namespace splinefast
