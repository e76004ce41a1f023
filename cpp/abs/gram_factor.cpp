#include "abs/gram_factor.hpp"

#include <utility>

#include "abs/kernels.hpp"
#include "core/dense.hpp"

namespace splinefast {
namespace {

// Rows taken between two updates of the rest of the panel.
constexpr Index pending_limit = 16;
// Columns keep their order while their squared pivot is this share of the best, so it is the later
// of two like columns that is called dependent. A panel is used up at the second share.
constexpr double share_to_stay = 0.25;
constexpr double share_to_enter = 0.01;

}  // namespace

GramFactor::GramFactor(Index capacity, Indices initial_order)
    : rows(capacity, std::ssize(initial_order)),
      order(std::move(initial_order)),
      state_(Matrix::zeros(state_rows, rows.columns)) {}

void GramFactor::describe(Index position, double squared_length, double importance) {
  state_(residual_row, position) = squared_length;
  state_(length_row, position) = std::sqrt(squared_length);
  state_(importance_row, position) = importance;
  best_score_ = std::max(best_score_, score(position));
}

Index GramFactor::best_between(Index first, Index end) const {
  Index best = first;
  double best_score = score(first);
  for (Index position = first + 1; position < end; ++position) {
    if (score(position) > best_score) best_score = score(best = position);
  }
  return best;
}

bool GramFactor::is_resolved(Index position, double tolerance) const {
  return score(position) > square(tolerance) &&
         residual(position) * square(largest_growth) >= square(noise(position));
}

void GramFactor::swap_columns(Index first, Index second, Index height) {
  for (const MutableView part : {rows.row_range(0, height), companion, MutableView(state_)}) {
    for (Index row = 0; row < part.rows; ++row) std::swap(part(row, first), part(row, second));
  }
  std::swap(order[first], order[second]);
}

// A symmetric exchange within the upper trapezoid. The diagonal lives in the residuals.
void GramFactor::bring_forward(Index position) {
  swap_columns(taken, position, taken);
  for (Index between = taken + 1; between < position; ++between) {
    std::swap(rows(taken, between), rows(between, position));
  }
  std::swap_ranges(rows.row(taken) + position + 1, rows.row(taken) + rows.columns,
                   rows.row(position) + position + 1);
}

void GramFactor::clear_panel(Index end) {
  for (Index row = taken; row < end; ++row) {
    std::fill(rows.row(row) + larger(row - margin, 0), rows.row(row) + rows.row_stride, 0.0);
  }
}

void GramFactor::update_panel(Index end) {
  first_pending_ = taken;
  if (taken == 0) return;
  const View done = rows.block(0, taken, taken, rows.columns - taken);
  multiply_upper(done.column_range(0, end - taken).transposed(), done,
                 rows.block(taken, taken, end - taken, done.columns), Update::subtract);
}

void GramFactor::take(Index panel_end) {
  const double pivot = std::sqrt(residual(taken));
  const double step_growth = noise(taken) / pivot;
  growth = std::max(growth, std::abs(step_growth));
  double* row = rows.row(taken);
  best_score_ = kernels<SolverKernels>().take_pivot(
      {rows.row_range(first_pending_, taken - first_pending_), row, taken, pivot, step_growth,
       state_.row(residual_row), state_.row(probe_row), state_.row(importance_row)});
  std::fill(row + larger(taken - margin, 0), row + taken, 0.0);
  row[taken++] = pivot;

  if (taken - first_pending_ == pending_limit && taken < panel_end) {
    const View pending = rows.block(first_pending_, taken, pending_limit, rows.columns - taken);
    multiply_upper(pending.column_range(0, panel_end - taken).transposed(), pending,
                   rows.block(taken, taken, panel_end - taken, pending.columns), Update::subtract);
    first_pending_ = taken;
  }
}

bool GramFactor::take_in_order(Index end, Index panel_end, double tolerance) {
  while (taken < end && is_resolved(taken, tolerance)) take(panel_end);
  return taken >= end;
}

bool GramFactor::take_pivots(Index panel_end, Index rank_limit, double tolerance) {
  while (taken < smaller(panel_end, rank_limit)) {
    Index choice = taken;
    if (score(choice) < share_to_stay * best_score_ || !is_resolved(choice, tolerance)) {
      choice = best_between(taken, panel_end);
    }
    if (score(choice) < share_to_enter * best_score_ || !is_resolved(choice, tolerance)) break;
    if (choice != taken) bring_forward(choice);
    take(panel_end);
  }
  return taken < rank_limit && is_resolved(best_between(taken, rows.columns), tolerance);
}

void GramFactor::gather_panel(Index first, Index count) {
  if (first + count == rows.columns) return;
  // Neighbouring columns are often alike, as in spectra, and would use up one panel after another.
  swap_columns(first, best_between(first, rows.columns), taken);
  Indices eligible;
  for (Index position = first; position < rows.columns; ++position) {
    if (score(position) >= share_to_enter * score(first)) eligible.push_back(position);
  }
  count = smaller(count, std::ssize(eligible));
  for (Index slot = 1; slot < count; ++slot) {
    swap_columns(first + slot, eligible[slot * std::ssize(eligible) / count], taken);
  }
}

GramFactor factor_all(View gram, bool pivoting) {
  const Index size = gram.rows;
  GramFactor factor(size, first_indices(size));
  factor.clear_panel(size);
  copy(gram, factor.rows);
  for (Index position = 0; position < size; ++position) {
    const double diagonal = gram(position, position);
    factor.describe(position, diagonal, diagonal > 0 ? 1 / diagonal : 0);
  }
  if (pivoting) {
    factor.take_pivots(size, size, 0);
  } else {
    factor.take_in_order(size, size, 0);
  }
  return factor;
}

}  // namespace splinefast
