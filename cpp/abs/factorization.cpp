#include "abs/factorization.hpp"

#include <cmath>

#include "abs/huang.hpp"
#include "core/errors.hpp"

namespace splinefast {
namespace {

// Null pivots are rounding errors of up to about this size, so no lower tolerance means anything.
constexpr double least_tolerance = 4e-15;
// Refinement cannot converge past this condition number.
constexpr double singular_inverse_norm = 1e15;
// Each round resolves about six digits, so this is never reached in practice.
constexpr int most_rounds = 24;
// A panel offers this many more columns than can be taken, so that the last pivots have a choice.
constexpr Index spare_columns = 8;

// The growth at which a round may be the last: the factor's error is epsilon * growth².
// Refinement mends the coefficients, but not the dependencies that choose the least norm.
double final_growth(Purpose purpose, bool is_full_rank) {
  if (purpose == Purpose::direct_use) return 30;
  return is_full_rank || purpose == Purpose::rank ? 1e5 : benign_inverse_norm;
}

}  // namespace

// Reads blocks of the weighted design, and projects them off the search vectors found so far.
class Factorization::Reader {
 public:
  Reader(const Factorization& owner, const Indices& order, Index height)
      : owner_(owner), positions_(inverse_of(order)), block_(std::ssize(order) + 1, height) {}

  // (columns, height), by position. Columns from `projected` on are left as they are.
  MutableView read(Index top, Index height, Index projected) {
    const Design& design = owner_.design_;
    const double* roots = design.find_roots(top, height, block_.row(design.columns));
    const MutableView block = block_.block(0, 0, design.columns, height);
    design.read(top, block,
                {positions_.data(), owner_.is_rescaled_ ? owner_.scales_.data() : nullptr, roots});
    if (owner_.rank() > 0 && projected > 0) {
      eliminate(owner_.factor_.column_range(0, projected).transposed(),
                block.row_range(0, projected));
    }
    return block;
  }

  // The same rows, not transposed, while the columns are as the design stores them.
  void read_upright(Index top, MutableView target) {
    const Design& design = owner_.design_;
    const View values = design.stored().row_range(top, target.rows);
    const double* roots = design.find_roots(top, target.rows, block_.row(design.columns));
    for (Index row = 0; design.has_intercept && row < target.rows; ++row) {
      target(row, 0) = roots != nullptr ? roots[row] : 1;
    }
    copy(values, target.column_range(design.columns - values.columns, values.columns),
         {.row_scale = roots});
  }

 private:
  const Factorization& owner_;
  Indices positions_;
  Matrix block_;  // the last row holds the roots of the weights
};

Factorization::Factorization(const Design& design, double tolerance, Purpose purpose, Method method)
    : design_(design),
      method_(method == Method::huang ? method : Method::gram),
      tolerance_(std::max(tolerance, least_tolerance)),
      rank_limit_(smaller(design.columns, design.weighted_rows())),
      gram_error_(epsilon * (4 + std::sqrt(design.rows / 160.0))),
      order_(first_indices(design.columns)),
      scales_(design.columns, 1) {
  require(design.rows > 0 && design.columns > 0, "the matrix is empty");
  if (method_ == Method::gram) {
    run_rounds(purpose);
    return;
  }
  do {
    run_recurrence();
  } while (set_aside_weakest());
}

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
  const RowBlocks blocks(design_, design_.columns + rank() * count / 12.0);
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
  const Index wanted = larger(64, 3 * taken);
  return 2 * wanted >= limit ? limit : wanted;
}

// Fills the round's rows [taken, end) with cross-products, and `squares`, if given, with the
// squared lengths of all the projected columns.
void Factorization::measure(GramFactor& round, Index end, double* squares) const {
  const Index first = round.taken;
  const Index columns = design_.columns;
  const Index height = end - first;
  const Index width = columns - first;
  const double products = static_cast<double>(height) * (width - 0.5 * height) +
                          static_cast<double>(rank()) * (columns - 0.5 * rank());
  // Each further worker needs sums of its own. If those would be large, products are split instead.
  const RowBlocks blocks(design_, columns + products / 12, 1 + design_.rows / (4 * height + 4));

  const bool is_as_stored = rank() == 0 && height == columns && !is_rescaled_ &&
                            design_.stored().data != nullptr && std::ranges::is_sorted(round.order);
  round.clear_panel(end);
  const MutableView panel = round.rows.block(first, first, height, width);
  std::vector<Matrix> sums(blocks.workers() - 1);
  Matrix square_sums = Matrix::zeros(squares != nullptr ? blocks.workers() : 0, columns - end);
  blocks.for_each_share([&](Index share) {
    if (share > 0) sums[share - 1] = Matrix::zeros(height, width);
    const MutableView sum = share > 0 ? sums[share - 1] : panel;
    Reader reader(*this, round.order, blocks.height());
    Matrix upright(blocks.height(), width);
    blocks.for_each_block(share, [&](Index top, Index count) {
      const MutableView rest = upright.row_range(0, count);
      View block;
      if (is_as_stored) {
        reader.read_upright(top, rest);
      } else {
        block = reader.read(top, count, columns);
        copy(block.row_range(first, width).transposed(), rest);
      }
      multiply_upper(rest.column_range(0, height).transposed(), rest, sum, Update::add);
      for (Index column = end; squares != nullptr && column < columns; ++column) {
        square_sums(share, column - end) += dot(block.row(column), block.row(column), count);
      }
    });
  });

  for (const Matrix& sum : sums) {
    for (Index row = 0; row < height; ++row)
      add_scaled(1, &sum(row, row), &panel(row, row), width - row);
  }
  if (squares == nullptr) return;
  for (Index position = 0; position < end; ++position)
    squares[position] = panel(position, position);
  std::fill(squares + end, squares + columns, 0.0);
  for (Index share = 0; share < square_sums.rows; ++share) {
    add_scaled(1, square_sums.row(share), squares + end, columns - end);
  }
}

// Given the columns' squared lengths by position, chooses scales if any is near overflow or
// underflow, and says whether it did. This is also where NaN and infinity come to light.
bool Factorization::rescale(const Vector& squares) {
  const auto is_safe = [](double value) { return value > 1e-100 && value < 1e100; };
  if (is_rescaled_ || std::ranges::all_of(squares, is_safe)) return false;

  const RowBlocks blocks(design_, 0);
  Reader reader(*this, order_, blocks.height());
  Vector largest(design_.columns);
  blocks.for_each_block(0, [&](Index top, Index count) {
    const View block = reader.read(top, count, 0);
    if (!all_finite(block)) throw NotFiniteError();
    for (Index position = 0; position < block.rows; ++position) {
      for (Index row = 0; !is_safe(squares[position]) && row < count; ++row) {
        largest[position] = std::max(largest[position], std::abs(block(position, row)));
      }
    }
  });
  for (Index position = 0; position < design_.columns; ++position) {
    if (largest[position] == 0) continue;
    scales_[order_[position]] = unit_scale(largest[position]);
    is_rescaled_ = true;
  }
  return is_rescaled_;
}

void Factorization::set_lengths(const Vector& squares) {
  lengths_.resize(design_.columns);
  importance_.resize(design_.columns);
  for (Index position = 0; position < design_.columns; ++position) {
    const Index column = order_[position];
    lengths_[column] = std::sqrt(squares[position]);
    const double reference = squares[position] * design_.rounding_scale(column);
    importance_[column] = reference > 0 ? 1 / reference : 0;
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

  bool is_settled = is_confirmed;
  leftovers_.assign(columns, 0);
  has_prospects_ = false;
  for (Index position = round.taken; position < columns && round.taken < rank_limit_; ++position) {
    leftovers_[position] = std::sqrt(std::max(round.residual(position), 0.0));
    const double bound = round.residual_bound(position, gram_error_);
    if (bound < 1.5 * round.residual(position)) has_prospects_ = true;
    // A residual that is known to three digits needs no second look, even at the tolerance.
    const bool is_known = bound <= 1.001 * round.residual(position);
    const double at_most = is_known ? round.residual(position) : bound;
    if (at_most * importance_[round.order[position]] > square(tolerance_)) is_settled = false;
  }
  absorb(round);
  return is_settled;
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

Vector Factorization::growths() const {
  Vector result(rank());
  for (Index row = 0; row < rank(); ++row) {
    result[row] = finished_probe(result[row], lengths_[order_[row]]) / factor_(row, row);
    add_scaled(-result[row], factor_.row(row) + row + 1, result.data() + row + 1, rank() - row - 1);
  }
  return result;
}

// Estimates the inverse's norm by one step of inverse iteration. Pivots alone can miss a
// dependence, as in Kahan's matrix. If the triangle is singular to working precision, this bars the
// column with the most weight in a null vector, clears the factor for a new start, and returns
// true.
bool Factorization::set_aside_weakest() {
  const Index size = rank();
  if (size == 0) return false;
  Vector direction = growths();
  const double before = dot(direction.data(), direction.data(), size);
  solve_upper(triangle(), direction.data());
  for (Index row = 0; row < size; ++row) {
    direction[row] = std::abs(direction[row] * lengths_[order_[row]]);
  }
  inverse_norm_ = std::sqrt(dot(direction.data(), direction.data(), size) / before);
  if (inverse_norm_ < singular_inverse_norm || size == 1) return false;
  const auto first = direction.begin() + (design_.has_intercept ? 1 : 0);
  importance_[order_[std::max_element(first, direction.end()) - direction.begin()]] = 0;
  factor_ = Matrix();
  return true;
}

double Factorization::pivot(Index position) const {
  const Index column = order_[position];
  if (lengths_[column] == 0) return 0;
  return (position < rank() ? factor_(position, position) : leftovers_[position]) /
         lengths_[column];
}

double Factorization::inexactness() const {
  double largest = epsilon / 2;
  for (Index position = rank(); position < design_.columns; ++position) {
    if (leftovers_[position] > 0) largest = std::max(largest, pivot(position));
  }
  return largest;
}

double Factorization::condition() const {
  const Index size = rank();
  if (size == 0) return 1;
  // One step of power iteration, from the columns' correlations with the first.
  Vector start(size);
  double before = 0;
  for (Index position = 0; position < size; ++position) {
    const double correlation = factor_(0, position) / lengths_[order_[position]];
    before += square(correlation);
    start[position] = correlation / lengths_[order_[position]];
  }
  double after = 0;
  for (Index row = 0; row < size; ++row) {
    after += square(dot(factor_.row(row) + row, start.data() + row, size - row));
  }
  return std::max(1.0, std::sqrt(after / before) * inverse_norm_);
}

double Factorization::contraction() const {
  return gram_error_ * (square(growth_) + inverse_norm_);
}

Matrix Factorization::root() const {
  Matrix result = Matrix::zeros(rank(), design_.columns);
  for (Index row = 0; row < rank(); ++row) {
    for (Index position = row; position < design_.columns; ++position) {
      result(row, order_[position]) = factor_(row, position) / scales_[order_[position]];
    }
  }
  return result;
}

// Calls body(top, block) for each block of columns of Pᵀ. Solving with R projects once, so these
// are orthogonal to about epsilon times the condition number.
template <class Body>
void Factorization::for_each_block_of_vectors(const Body& body) const {
  const RowBlocks blocks(design_, design_.columns + square(rank()) / 24);
  blocks.for_each_share([&](Index share) {
    Reader reader(*this, order_, blocks.height());
    blocks.for_each_block(share, [&](Index top, Index count) {
      body(top, reader.read(top, count, rank()).row_range(0, rank()));
    });
  });
}

Matrix Factorization::search_vectors() const {
  Matrix vectors = Matrix::padded(rank(), design_.rows);
  vectors.prefer_huge_pages();
  for_each_block_of_vectors(
      [&](Index top, View block) { copy(block, vectors.column_range(top, block.columns)); });
  if (inverse_norm_ > benign_inverse_norm) finish_search_vectors(vectors);
  return vectors;
}

void Factorization::find_leverages(double* leverages) const {
  for_each_block_of_vectors([&](Index top, View block) {
    std::fill_n(leverages + top, block.columns, 0.0);
    for (Index position = 0; position < rank(); ++position) {
      const double* values = block.row(position);
      for (Index row = 0; row < block.columns; ++row) leverages[top + row] += square(values[row]);
    }
  });
}

}  // namespace splinefast
