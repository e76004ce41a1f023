#include "abs/refinement.hpp"

#include <cmath>

#include "abs/huang.hpp"
#include "core/errors.hpp"
#include "core/thin_kernels.hpp"

namespace splinefast {
namespace {

// Only a guard: the steps end as soon as one fails to halve the last.
constexpr int most_steps = 24;
// A contribution under this share of the largest is next to nothing.
constexpr double least_contribution = 1e-8;
// To read a value of the design, and as many again for each side.
constexpr double cycles_per_value = 0.7;

}  // namespace

Matrix weighted_sides(const Design& design, View b) {
  Matrix sides = Matrix::padded(b.columns, b.rows);
  Vector roots(design.weights != nullptr ? b.rows : 0);
  copy(b.transposed(), sides, {.column_scale = design.find_roots(0, b.rows, roots.data())});
  if (!all_finite(sides)) throw NotFiniteError();
  return sides;
}

Refinement::Refinement(const Factorization& factorization, View b, Stores stores)
    : factorization_(factorization),
      design_(factorization.design()),
      b_(b),
      sides_(b.columns),
      rank_(factorization.rank()),
      used_(rank_),
      positions_(inverse_of(factorization.order())),
      blocks_(design_, cycles_per_value * design_.columns * (1 + sides_)),
      x_(Matrix::zeros(2 * sides_, design_.columns)),
      sums_(2 * sides_ * blocks_.workers(), rank_ + 1),
      by_side_(side_rows, sides_),
      stores_(stores),
      step_(rank_) {
  for (Index side = 0; side < sides_; ++side) by_side_(scale_row, side) = scale_of(side);
  if (stores.search_vectors != nullptr) {
    start_from(*stores.search_vectors);
    return;
  }
  if (stores.products != nullptr) projections_ = Matrix(2 * sides_, design_.columns + 1);
  measure(false);
  for (Index side = 0; side < sides_; ++side) {
    by_side_(length_row, side) = std::sqrt(rss(side));
    if (!std::isfinite(rss(side))) throw NotFiniteError();
    find_step(side);
    take_step(side);
  }
}

double Refinement::scale_of(Index side) const {
  const bool is_plain = design_.weights == nullptr && b_.row_stride == 1;
  double largest = is_plain ? largest_magnitude(&b_(0, side), b_.rows) : 0;
  for (Index row = 0; !is_plain && row < b_.rows; ++row) {
    const double root = design_.weights != nullptr ? std::sqrt(design_.weights[row]) : 1;
    largest = std::max(largest, std::abs(b_(row, side)) * root);
  }
  if (!std::isfinite(largest)) throw NotFiniteError();
  return unit_scale(largest);
}

// x = R⁻¹Pᵀb, which is as accurate as Householder QR.
void Refinement::start_from(View search_vectors) {
  // Under this share of bᵀb, the difference of squares has fewer than ten digits.
  constexpr double least_share = 1e-5;
  const auto& thin = kernels<ThinKernels>();
  const Matrix sides = weighted_sides(design_, b_);
  copy(sides, sides, {.row_scale = by_side_.row(scale_row)});
  const Matrix coordinates(sides_, rank_);
  find_overlaps(sides, search_vectors, coordinates);
  for (Index side = 0; side < sides_; ++side) {
    const double* values = sides.row(side);
    const double squares = dot(values, values, b_.rows);
    by_side_(length_row, side) = std::sqrt(squares);
    step_.assign(coordinates.row(side), coordinates.row(side) + rank_);
    rss(side) = squares - dot(step_.data(), step_.data(), rank_);
    if (rss(side) < least_share * squares) {
      thin.combine(-1, coordinates.row_range(side, 1), search_vectors, sides.row_range(side, 1));
      rss(side) = dot(values, values, b_.rows);
    }
    take_step(side);
  }
}

// Leaves each side's gradient and RSS in the first rows of the sums.
void Refinement::measure(bool has_x) {
  fill(sums_, 0);
  if (stores_.products == nullptr) {
    blocks_.for_each_share([&](Index share) { measure_share(share, has_x); });
    gather_sums(sums_, 2 * sides_);
    return;
  }
  for (Index side = 0; side < sides_; ++side) {
    const MutableView projection = projections_.row_range(2 * side, 2);
    const MutableView sums = sums_.row_range(2 * side, 2);
    if (has_x) {
      stores_.products->find_gradient(projection, x_.row_range(2 * side, 2), sums);
      continue;
    }
    stores_.products->project(b_.column_range(side, 1), by_side_(scale_row, side), projection);
    copy(projection.column_range(0, rank_), sums);
    rss(side) = projection(0, design_.columns) + projection(1, design_.columns);
  }
}

// The design by position and then the sides, transposed, scaled and padded.
void Refinement::read_block(Index top, Index height, MutableView block) const {
  const Index columns = design_.columns;
  // Rows of weight zero are blanked, as their values could overflow when scaled.
  double* is_used = design_.weights != nullptr ? block.row(block.rows - 1) : nullptr;
  for (Index row = 0; is_used != nullptr && row < height; ++row) {
    is_used[row] = design_.weights[top + row] > 0 ? 1 : 0;
  }
  if (height % line_size != 0) {
    fill(block.block(0, height, columns + sides_, line_size - height % line_size), 0);
  }
  design_.read(top, block.block(0, 0, columns, height),
               {positions_.data(), factorization_.scales().data(), is_used});
  copy(b_.row_range(top, height).transposed(), block.block(columns, 0, sides_, height),
       {.row_scale = by_side_.row(scale_row), .column_scale = is_used});
}

void Refinement::measure_share(Index share, bool has_x) {
  const Index columns = design_.columns;
  Matrix own;
  Matrix& block = blocks_.count() == 1 ? only_block_ : own;
  const bool is_read = block.data != nullptr;
  if (!is_read) block = Matrix(columns + 3 * sides_ + 1, blocks_.height());
  const MutableView scratch = block.row_range(columns + sides_, 2 * sides_);
  blocks_.for_each_block(share, [&](Index top, Index height) {
    const double* weights = design_.weights != nullptr ? design_.weights + top : nullptr;
    const MutableView a = block.block(0, 0, columns, height);
    const MutableView b = block.block(columns, 0, sides_, height);
    if (!is_read) read_block(top, height, block);
    kernels<SolverKernels>().add_gradients(
        {a.row_range(0, used_), rank_, b, weights, has_x ? View(x_) : View{},
         sums_.row_range(2 * share * sides_, 2 * sides_), scratch});
  });
}

// Returns how far the step would move the fitted values.
double Refinement::find_step(Index side) {
  for (Index position = 0; position < rank_; ++position) {
    step_[position] = sums_(2 * side, position) + sums_(2 * side + 1, position);
  }
  solve_transposed(factorization_.triangle(), step_.data());
  return std::sqrt(dot(step_.data(), step_.data(), rank_));
}

void Refinement::take_step(Index side) {
  solve_upper(factorization_.triangle(), step_.data());
  for (Index position = 0; position < rank_; ++position) {
    double upper = high(side)[position];
    double rest = low(side)[position];
    double lower = 0;
    add_exactly(upper, rest, step_[position]);
    add_exactly(upper, lower, rest);
    high(side)[position] = upper;
    low(side)[position] = lower;
  }
}

double Refinement::contribution(Index side, Index position) const {
  return std::abs(high(side)[position]) * factorization_.length(factorization_.order()[position]);
}

double Refinement::contributions(Index side) const {
  double total = 0;
  for (Index position = 0; position < used_; ++position) total += contribution(side, position);
  return total;
}

// Every contribution should be right to its last digit, unless it is next to nothing.
double Refinement::error_allowed(Index side) const {
  double least = infinity;
  double most = 0;
  for (Index position = 0; position < rank_; ++position) {
    least = std::min(least, contribution(side, position));
    most = std::max(most, contribution(side, position));
  }
  return epsilon * std::max(least, least_contribution * most);
}

bool Refinement::is_certain() const {
  for (Index side = 0; stores_.products != nullptr && side < sides_; ++side) {
    const double size = by_side_(length_row, side) + contributions(side);
    const double error = stores_.products->error() * size;
    const bool is_small = error * square(factorization_.inverse_norm()) <= error_allowed(side) &&
                          error * size <= epsilon * rss(side);
    if (!is_small) return false;
  }
  return true;
}

void Refinement::converge(double ignored) {
  if (stores_.search_vectors != nullptr) return;
  std::fill_n(by_side_.row(last_step_row), sides_, infinity);
  bool is_done = false;
  for (int count = 0; count < most_steps && !is_done; ++count) {
    measure(true);
    is_done = true;
    for (Index side = 0; side < sides_; ++side) {
      const double size = find_step(side);
      double& last = by_side_(last_step_row, side);
      if (size <= ignored * by_side_(length_row, side) || size >= last) continue;
      take_step(side);
      rss(side) = std::max(0.0, rss(side) - square(size));
      const double rate = std::max(factorization_.contraction(), size / last);
      const double error_left = size * rate * factorization_.inverse_norm();
      if (error_left > error_allowed(side) && size < last / 2) is_done = false;
      last = size;
    }
  }
}

void Refinement::minimise_norm(const MinimumNorm& minimum_norm) {
  used_ = design_.columns;
  for (Index side = 0; side < sides_; ++side) {
    minimum_norm.apply(high(side));
    std::fill_n(low(side), rank_, 0.0);
  }
  // Mending a rounding error through a far smaller column would add much to the norm.
  converge(minimum_norm.has_exchanged() ? rounding_level : 0);
}

// Any solution that uses inexact dependencies moves the fit a little, and rounding x moves it too.
// Much more than that is the price of cancellation.
bool Refinement::is_spoiled(Index side, double inexactness) const {
  constexpr double margin = 10;
  // As shares of the length of b: damage that always passes, and that only inexactness excuses.
  constexpr double harmless = 1e-9;
  constexpr double serious = 0.01;
  const double length = by_side_(length_row, side);
  const double basic_size = by_side_(basic_size_row, side);
  const double damage = std::sqrt(rss(side)) - std::sqrt(by_side_(basic_rss_row, side)) +
                        epsilon * (contributions(side) - basic_size);
  const double expected = margin * std::max(inexactness, margin * epsilon) * basic_size;
  const double most = std::max(serious, margin * inexactness) * length;
  return !(damage <= harmless * length + std::min(expected, most));
}

void Refinement::converge_to(const MinimumNorm& minimum_norm) {
  const double inexactness = factorization_.inexactness();
  // Here the first step is already as accurate as the dependencies, and nothing can cancel.
  if (factorization_.inverse_norm() <= benign_inverse_norm && inexactness <= rounding_level &&
      !minimum_norm.has_exchanged()) {
    minimise_norm(minimum_norm);
    return;
  }
  // Only a pass over the matrix can tell whether the norm spoils the fit.
  stores_.search_vectors = nullptr;
  converge();
  const Matrix basic = copy_of(x_);
  for (Index side = 0; side < sides_; ++side) {
    by_side_(basic_rss_row, side) = rss(side);
    by_side_(basic_size_row, side) = contributions(side);
  }
  minimise_norm(minimum_norm);
  for (Index side = 0; side < sides_; ++side) {
    if (!is_spoiled(side, inexactness)) continue;
    copy(basic.row_range(2 * side, 2), x_.row_range(2 * side, 2));
    rss(side) = by_side_(basic_rss_row, side);
  }
}

void Refinement::report(Solution solution) const {
  for (Index side = 0; side < sides_; ++side) {
    const double scale = by_side_(scale_row, side);
    for (Index column = 0; column < design_.columns; ++column) {
      const double value = high(side)[positions_[column]];
      const double column_scale = factorization_.scales()[column];
      solution.x(column, side) =
          column_scale == 1 ? value / scale
                            : std::ldexp(value, std::ilogb(column_scale) - std::ilogb(scale));
    }
    const double unit = (solution.rss_scales != nullptr ? solution.rss_scales[side] : 1) / scale;
    solution.rss[side] = rss(side) * unit * unit;
    if (solution.compatible == nullptr) continue;
    const double rounding =
        rounding_level * by_side_(length_row, side) + epsilon * contributions(side);
    solution.compatible[side] = rss(side) <= square(rounding);
  }
}

}  // namespace splinefast
