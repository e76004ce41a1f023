#include "abs/refinement.hpp"

#include <cmath>

#include "core/errors.hpp"

namespace splinefast {
namespace {

constexpr int most_steps = 24;
// A residual this small, against the length of b, is rounding.
constexpr double rounding_level = 1e-13;

// Adds to a double-double by Knuth's two-sum.
void add_exactly(double& high, double& low, double value) {
  const double total = high + value;
  const double part = total - high;
  low += (high - (total - part)) + (value - part);
  high = total;
}

}  // namespace

Refinement::Refinement(const Factorization& factorization, View b)
    : factorization_(factorization),
      design_(factorization.design()),
      b_(b),
      sides_(b.columns),
      rank_(factorization.rank()),
      used_(rank_),
      positions_(inverse_of(factorization.order())),
      blocks_(design_, design_.columns * (0.7 + 0.7 * sides_)),
      x_(Matrix::zeros(2 * sides_, design_.columns)),
      sums_(2 * sides_ * blocks_.workers(), rank_ + 1),
      by_side_(side_rows, sides_),
      step_(rank_) {
  for (Index side = 0; side < sides_; ++side) by_side_(scale_row, side) = scale_of(side);
  measure(false);
  for (Index side = 0; side < sides_; ++side) {
    by_side_(length_row, side) = std::sqrt(rss(side));
    if (!std::isfinite(rss(side))) throw NotFiniteError();
    find_step(side);
    take_step(side);
  }
}

double Refinement::scale_of(Index side) const {
  double largest = 0;
  for (Index row = 0; row < b_.rows; ++row) {
    const double root = design_.weights != nullptr ? std::sqrt(design_.weights[row]) : 1;
    largest = std::max(largest, std::abs(b_(row, side)) * root);
  }
  if (!std::isfinite(largest)) throw NotFiniteError();
  return largest > 0 ? std::ldexp(1.0, std::min(1023, -std::ilogb(largest))) : 1;
}

// Leaves each side's gradient and RSS in the first rows of the sums.
void Refinement::measure(bool has_x) {
  fill(sums_, 0);
  blocks_.for_each_share([&](Index share) { measure_share(share, has_x); });
  for (Index row = 2 * sides_; row < sums_.rows; row += 2) {
    const Index target = row % (2 * sides_);
    for (Index column = 0; column < sums_.columns; ++column) {
      add_exactly(sums_(target, column), sums_(target + 1, column), sums_(row, column));
      sums_(target + 1, column) += sums_(row + 1, column);
    }
  }
}

void Refinement::measure_share(Index share, bool has_x) {
  const Index columns = design_.columns;
  const Matrix block(columns + 3 * sides_ + 1, blocks_.height());
  const MutableView scratch = block.row_range(columns + sides_, 2 * sides_);
  blocks_.for_each_block(share, [&](Index top, Index height) {
    const double* weights = design_.weights != nullptr ? design_.weights + top : nullptr;
    // Rows of weight zero are blanked, as their values could overflow when scaled.
    double* is_used = weights != nullptr ? block.row(block.rows - 1) : nullptr;
    for (Index row = 0; weights != nullptr && row < height; ++row) {
      is_used[row] = weights[row] > 0 ? 1 : 0;
    }
    const MutableView a = block.block(0, 0, columns, height);
    const MutableView b = block.block(columns, 0, sides_, height);
    if (height % line_size != 0) {
      fill(block.block(0, height, columns + sides_, line_size - height % line_size), 0);
    }
    design_.read(top, a, {positions_.data(), factorization_.scales().data(), is_used});
    copy(b_.row_range(top, height).transposed(), b, {nullptr, by_side_.row(scale_row), is_used});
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
  return epsilon * std::max(least, 1e-8 * most);
}

void Refinement::converge(double ignored) {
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
// More than that, or more than a hundredth, is the price of cancellation.
bool Refinement::is_spoiled(Index side, double inexactness) const {
  const double length = by_side_(length_row, side);
  const double basic_size = by_side_(basic_size_row, side);
  const double damage = std::sqrt(rss(side)) - std::sqrt(by_side_(basic_rss_row, side)) +
                        epsilon * (contributions(side) - basic_size);
  const double expected = 10 * std::max(inexactness, 10 * epsilon) * basic_size;
  return !(damage <= 1e-9 * length + std::min(expected, std::max(0.01, 10 * inexactness) * length));
}

void Refinement::converge_to(const MinimumNorm& minimum_norm) {
  const double inexactness = factorization_.inexactness();
  // Here the first step is already as accurate as the dependencies, and nothing can cancel.
  if (factorization_.inverse_norm() <= benign_inverse_norm && inexactness <= rounding_level &&
      !minimum_norm.has_exchanged()) {
    minimise_norm(minimum_norm);
    return;
  }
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
