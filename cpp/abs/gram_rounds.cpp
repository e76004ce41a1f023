// The part of Factorization that runs rounds of pivoted Cholesky QR.
#include <cmath>

#include "abs/reader.hpp"

namespace splinefast {
namespace {

// Each round resolves about six digits, so this is never reached in practice.
constexpr int most_rounds = 24;
// Each panel is a pass over the design, which a smaller one would not repay.
constexpr Index least_panel = 64;

// The growth at which a round may be the last: the factor's error is epsilon * growth².
// Refinement mends the coefficients, but not the dependencies that choose the least norm.
double final_growth(Purpose purpose, bool is_full_rank) {
  constexpr double for_thirteen_digits = 30;
  constexpr double for_six_digits = 1e5;
  if (purpose == Purpose::direct_use) return for_thirteen_digits;
  return is_full_rank || purpose == Purpose::rank ? for_six_digits : benign_inverse_norm;
}

// Fills the round's rows [taken, end), and any `squares`, from products in the design's order.
void look_up(View products, const GramFactor& round, Index end, double* squares) {
  const Indices& order = round.order;
  for (Index row = round.taken; row < end; ++row) {
    for (Index position = row; position < products.columns; ++position) {
      const auto [earlier, later] = std::minmax(order[row], order[position]);
      round.rows(row, position) = products(earlier, later);
    }
  }
  for (Index position = end; squares != nullptr && position < products.columns; ++position) {
    squares[position] = products(order[position], order[position]);
  }
}

}  // namespace

void Factorization::run_rounds(Purpose purpose) {
  for (int round = 1;; ++round) {
    const bool is_first = rank() == 0;
    const bool is_settled = run_round();
    if (set_aside_weakest()) {
      round = 0;
      continue;
    }
    // A first round's factor is R itself, for which the estimate is sharper than the probe.
    const double growth = is_first ? inverse_norm_ : growth_;
    const bool is_accurate = growth <= final_growth(purpose, rank() == design_.columns);
    if (is_accurate && (is_settled || (is_first && confirm_dependence()))) return;
    if (round == most_rounds) return;
  }
}

// Cross-products cannot tell a dependent column from a nearly dependent one. If they gave accurate
// dependencies, subtracting those from the real data can, for a part of the work of a round.
bool Factorization::confirm_dependence() {
  const Index count = design_.columns - rank();
  if (has_prospects_ || inverse_norm_ > benign_inverse_norm || rank() == 0) return false;
  const Matrix dependencies = copy_of(dependent_part());
  back_substitute(triangle(), dependencies);
  const RowBlocks blocks(design_, design_.columns + rank() * count / products_per_cycle);
  const Matrix squares = Matrix::zeros(blocks.workers(), count);
  blocks.for_each_share([&](Index share) {
    Reader reader(*this, order_, blocks.height());
    blocks.for_each_block(share, [&](Index top, Index height) {
      const MutableView block = reader.read(top, height, 0);
      const MutableView rest = block.row_range(rank(), count);
      multiply(dependencies.transposed(), block.row_range(0, rank()), rest, Update::subtract);
      for (Index column = 0; column < count; ++column) {
        squares(share, column) += dot(rest.row(column), rest.row(column), height);
      }
    });
  });
  for (Index share = 1; share < squares.rows; ++share) {
    add_scaled(1, squares.row(share), squares.data, count);
  }
  for (Index column = 0; column < count; ++column) {
    if (squares(0, column) * importance_[order_[rank() + column]] > square(tolerance_))
      return false;
  }
  for (Index column = 0; column < count; ++column) {
    leftovers_[rank() + column] = std::sqrt(squares(0, column));
  }
  return true;
}

// Panels grow fourfold, so the work stays in proportion to the rank.
Index Factorization::panel_size(Index taken) const {
  const Index limit = smaller(design_.columns - taken, rank_limit_ - taken + spare_columns);
  const Index wanted = larger(least_panel, 3 * taken);
  return 2 * wanted >= limit ? limit : wanted;
}

// Fills the round's rows [taken, end) with cross-products, and `squares`, if given, with the
// squared lengths of all the projected columns.
void Factorization::measure(GramFactor& round, Index end, double* squares) const {
  const bool is_as_given = rank() == 0 && !is_rescaled_;
  const bool is_whole = round.taken == 0 && end == design_.columns;
  round.clear_panel(end);
  if (is_as_given && design_.cross_products.data != nullptr) {
    look_up(design_.cross_products, round, end, squares);
  } else if (is_as_given && is_whole && design_.stored().data != nullptr &&
             std::ranges::is_sorted(round.order)) {
    add_cross_products(design_, round.rows.row_range(0, end));
  } else {
    measure_projected(round, end, squares);
  }
  for (Index position = 0; squares != nullptr && position < end; ++position) {
    squares[position] = round.rows(position, position);
  }
}

// The same from the design's rows, but for the squares before `end`.
void Factorization::measure_projected(GramFactor& round, Index end, double* squares) const {
  const Index first = round.taken;
  const Index columns = design_.columns;
  const MutableView panel = round.rows.block(first, first, end - first, columns - first);
  const double projecting = static_cast<double>(rank()) * (columns - 0.5 * rank());
  const RowBlocks blocks = RowBlocks::for_sums(design_, panel, projecting);
  const Matrix sums = Matrix::zeros(squares != nullptr ? blocks.workers() : 0, columns - end);
  blocks.add_up(panel, [&](Index share, MutableView sum) {
    Reader reader(*this, round.order, blocks.height());
    const Matrix upright(blocks.height(), panel.columns);
    blocks.for_each_block(share, [&](Index top, Index count) {
      const View block = reader.read(top, count, columns);
      const MutableView rest = upright.row_range(0, count);
      copy(block.row_range(first, rest.columns).transposed(), rest);
      multiply_upper(rest.column_range(0, sum.rows).transposed(), rest, sum, Update::add);
      for (Index column = end; squares != nullptr && column < columns; ++column) {
        sums(share, column - end) += dot(block.row(column), block.row(column), count);
      }
    });
  });
  if (squares == nullptr) return;
  std::fill(squares + end, squares + columns, 0.0);
  for (Index share = 0; share < sums.rows; ++share) {
    add_scaled(1, sums.row(share), squares + end, columns - end);
  }
}

// Returns whether the rank is settled.
bool Factorization::run_round() {
  const Index columns = design_.columns;
  const Index known = rank();
  const Index fixed = larger(known, design_.has_intercept ? 1 : 0);
  GramFactor round(smaller(columns, rank_limit_ + spare_columns), order_);
  round.companion = factor_;

  // Without a sign of more to take, a large design is only checked.
  Index end = known + panel_size(known);
  if (end < columns && known > 0 && !has_prospects_) end = known;
  if (end < columns && end > fixed) {
    for (Index position = fixed; position < columns; ++position) {
      const double left = known > 0 ? square(leftovers_[position]) : 1;
      round.describe(position, left, known > 0 ? importance_[order_[position]] : 1);
    }
    round.gather_panel(fixed, end - fixed);
    order_ = round.order;
  }
  Vector squares(columns);
  measure(round, end, squares.data());
  if (lengths_.empty()) {
    if (rescale(squares)) measure(round, end, squares.data());
    set_lengths(squares);
  }
  round.forget_scores();
  for (Index position = 0; position < columns; ++position) {
    const double earlier = position < known ? square(factor_(position, position)) : 1;
    round.describe(position, squares[position], importance_[order_[position]] * earlier);
  }

  const bool is_confirmed = round.take_in_order(fixed, end, tolerance_);
  while (is_confirmed && round.take_pivots(end, rank_limit_, tolerance_)) {
    end = round.taken + panel_size(round.taken);
    round.gather_panel(round.taken, end - round.taken);
    measure(round, end, nullptr);
    round.update_panel(end);
  }

  const bool is_settled = record_leftovers(round) && is_confirmed;
  absorb(round);
  return is_settled;
}

// Returns whether the columns that the round left are dependent, whatever rounding has hidden.
bool Factorization::record_leftovers(const GramFactor& round) {
  leftovers_.assign(design_.columns, 0);
  has_prospects_ = false;
  if (round.taken >= rank_limit_) return true;
  bool are_dependent = true;
  for (Index position = round.taken; position < design_.columns; ++position) {
    const double residual = round.residual(position);
    const double error = round.residual_error(position, gram_error_);
    leftovers_[position] = std::sqrt(std::max(residual, 0.0));
    if (residual > 2 * error) has_prospects_ = true;
    // A residual that is known to three digits needs no second look, even at the tolerance.
    const double at_most = error <= 1e-3 * residual ? residual : std::max(residual, 0.0) + error;
    if (at_most * importance_[round.order[position]] > square(tolerance_)) are_dependent = false;
  }
  return are_dependent;
}

// The new R is the round's factor times the old R, which is continued below as an identity.
void Factorization::absorb(GramFactor& round) {
  constexpr Index band = GramFactor::margin;
  const Index known = rank();
  const Index columns = design_.columns;
  Matrix left(known > 0 ? band : 0, known);
  for (Index top = 0; top < smaller(known, round.taken); top += band) {
    const Index height = smaller(band, smaller(known, round.taken) - top);
    const MutableView part = round.rows.block(top, top, height, known - top);
    const MutableView saved = left.block(0, 0, height, known - top);
    copy(part, saved);
    fill(part, 0);
    for (Index middle = top; middle < known; middle += band) {
      const Index depth = smaller(band, known - middle);
      multiply(saved.column_range(middle - top, depth),
               factor_.block(middle, middle, depth, columns - middle),
               round.rows.block(top, middle, height, columns - middle), Update::add);
    }
  }
  factor_ = std::move(round.rows);
  factor_.rows = round.taken;
  order_ = std::move(round.order);
  growth_ = round.growth;
}

}  // namespace splinefast
