#include "abs/solver.hpp"

#include <cmath>

#include "abs/kernels.hpp"
#include "core/errors.hpp"

namespace splinefast {
namespace {

constexpr int most_steps = 24;
// Right-hand sides refined together, which bounds the memory that they need.
constexpr Index most_sides = 32;
// A residual this small, against the sizes of b and of the columns' contributions, is rounding.
constexpr double rounding_level = 1e-13;

// Adds to a double-double by Knuth's two-sum.
void add_exactly(double& high, double& low, double value) {
  const double total = high + value;
  const double part = total - high;
  low += (high - (total - part)) + (value - part);
  high = total;
}

// Iterates x += (RᵀR)⁻¹ AᵀW(b − Ax). With x, the residual and the gradient all in double-double,
// it converges to the exact solution of the given numbers, whatever the size of the residual.
// Everything is in the factorisation's units, and each side is scaled to about 1.
class Refinement {
 public:
  Refinement(const Factorization& factorization, View b)
      : factorization_(factorization),
        design_(factorization.design()),
        b_(b),
        sides_(b.columns),
        blocks_(design_, design_.columns * (0.7 + 0.7 * sides_)),
        x_(Matrix::zeros(2 * sides_, design_.columns)),
        sums_(2 * sides_ * blocks_.workers(), design_.columns + 1),
        by_side_(side_rows, sides_),
        step_(design_.columns) {
    for (Index side = 0; side < sides_; ++side) by_side_(scale_row, side) = scale_of(side);
    measure(false);
    for (Index side = 0; side < sides_; ++side) {
      by_side_(length_row, side) = std::sqrt(rss(side));
      if (!std::isfinite(rss(side))) throw NotFiniteError();
      find_step(side);
      take_step(side);
    }
  }

  // Refines the independent columns' coefficients. Steps that move the fit by no more than
  // `ignored` times the length of b are not taken.
  void converge(double ignored) {
    std::fill_n(by_side_.row(last_step_row), sides_, std::numeric_limits<double>::infinity());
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

  void minimise_norm(const MinimumNorm& minimum_norm) {
    const Indices& order = factorization_.order();
    for (Index side = 0; side < sides_; ++side) {
      for (Index position = 0; position < design_.columns; ++position) {
        step_[position] = high(side)[order[position]] + low(side)[order[position]];
      }
      minimum_norm.apply(step_.data());
      std::fill_n(low(side), design_.columns, 0.0);
      for (Index position = 0; position < design_.columns; ++position) {
        high(side)[order[position]] = step_[position];
      }
    }
  }

  void report(Solution solution) {
    for (Index side = 0; side < sides_; ++side) {
      const double scale = by_side_(scale_row, side);
      double size = by_side_(length_row, side);
      for (Index column = 0; column < design_.columns; ++column) {
        const double value = high(side)[column] + low(side)[column];
        const double column_scale = factorization_.scales()[column];
        size += std::abs(value) * factorization_.length(column) * (epsilon / rounding_level);
        solution.x(column, side) =
            column_scale == 1 ? value / scale
                              : std::ldexp(value, std::ilogb(column_scale) - std::ilogb(scale));
      }
      const double unit = (solution.rss_scales != nullptr ? solution.rss_scales[side] : 1) / scale;
      solution.rss[side] = rss(side) * unit * unit;
      if (solution.compatible != nullptr) {
        solution.compatible[side] = rss(side) <= square(rounding_level * size);
      }
    }
  }

 private:
  enum : Index { scale_row, length_row, last_step_row, side_rows };

  double* high(Index side) const { return x_.row(2 * side); }
  double* low(Index side) const { return x_.row(2 * side + 1); }
  double& rss(Index side) const { return sums_(2 * side, design_.columns); }

  double scale_of(Index side) const {
    double largest = 0;
    for (Index row = 0; row < b_.rows; ++row) {
      const double root = design_.weights != nullptr ? std::sqrt(design_.weights[row]) : 1;
      largest = std::max(largest, std::abs(b_(row, side)) * root);
    }
    if (!std::isfinite(largest)) throw NotFiniteError();
    return largest > 0 ? std::ldexp(1.0, std::min(1023, -std::ilogb(largest))) : 1;
  }

  // Leaves each side's gradient and RSS in the first rows of the sums.
  void measure(bool has_x) {
    const Index columns = design_.columns;
    fill(sums_, 0);
    blocks_.for_each_share([&](Index share) { measure_share(share, has_x); });
    for (Index row = 2 * sides_; row < sums_.rows; row += 2) {
      const Index target = row % (2 * sides_);
      for (Index column = 0; column <= columns; ++column) {
        add_exactly(sums_(target, column), sums_(target + 1, column), sums_(row, column));
        sums_(target + 1, column) += sums_(row + 1, column);
      }
    }
  }

  void measure_share(Index share, bool has_x) {
    const Index columns = design_.columns;
    const Matrix block(columns + sides_ + 3, blocks_.height());
    const MutableView scratch = block.row_range(columns + sides_, 3);
    blocks_.for_each_block(share, [&](Index top, Index height) {
      const double* weights = design_.weights != nullptr ? design_.weights + top : nullptr;
      // Rows of weight zero are blanked, as their values could overflow when scaled.
      double* is_used = weights != nullptr ? scratch.row(2) : nullptr;
      for (Index row = 0; weights != nullptr && row < height; ++row) {
        is_used[row] = weights[row] > 0 ? 1 : 0;
      }
      const MutableView a = block.block(0, 0, columns, height);
      const MutableView b = block.block(columns, 0, sides_, height);
      design_.read(top, a, {nullptr, factorization_.scales().data(), is_used});
      copy(b_.row_range(top, height).transposed(), b, {nullptr, by_side_.row(scale_row), is_used});
      for (Index side = 0; side < sides_; ++side) {
        double* sum = sums_.row(2 * (share * sides_ + side));
        sum[columns] += kernels<SolverKernels>().add_gradient(
            {a, b.row(side), weights, has_x ? high(side) : nullptr, low(side), sum,
             sum + sums_.row_stride, scratch.row(0), scratch.row(1)});
      }
    });
  }

  // Returns how far the step would move the fitted values.
  double find_step(Index side) {
    const Index rank = factorization_.rank();
    for (Index position = 0; position < rank; ++position) {
      const Index column = factorization_.order()[position];
      step_[position] = sums_(2 * side, column) + sums_(2 * side + 1, column);
    }
    solve_transposed(factorization_.triangle(), step_.data());
    return std::sqrt(dot(step_.data(), step_.data(), rank));
  }

  void take_step(Index side) {
    solve_upper(factorization_.triangle(), step_.data());
    for (Index position = 0; position < factorization_.rank(); ++position) {
      const Index column = factorization_.order()[position];
      double& upper = high(side)[column];
      double& lower = low(side)[column];
      add_exactly(upper, lower, step_[position]);
      add_exactly(upper, lower, std::exchange(lower, 0));
    }
  }

  // Every contribution should be right to its last digit, unless it is next to nothing.
  double error_allowed(Index side) const {
    double least = std::numeric_limits<double>::infinity();
    double most = 0;
    for (Index position = 0; position < factorization_.rank(); ++position) {
      const Index column = factorization_.order()[position];
      const double contribution = std::abs(high(side)[column]) * factorization_.length(column);
      least = std::min(least, contribution);
      most = std::max(most, contribution);
    }
    return epsilon * std::max(least, 1e-8 * most);
  }

  const Factorization& factorization_;
  const Design& design_;
  View b_;
  Index sides_;
  RowBlocks blocks_;
  Matrix x_;     // a high and a low row for each side
  Matrix sums_;  // the same for each worker and side: the gradient, then the RSS
  Matrix by_side_;
  Vector step_;  // by position
};

}  // namespace

Solver::Solver(const Design& design, double tolerance, Purpose purpose)
    : factorization_(design, tolerance, purpose) {
  MutableView storage = factorization_.dependent_part();
  if (storage.columns == 0) return;
  if (purpose == Purpose::direct_use) storage = tableau_ = Matrix(storage.rows, storage.columns);
  minimum_norm_.emplace(factorization_, storage);
}

void Solver::solve(View b, Solution solution) const {
  require(b.rows == factorization_.design().rows, "b needs one row for each row of the matrix");
  for (Index left = 0; left < b.columns; left += most_sides) {
    const Index sides = smaller(most_sides, b.columns - left);
    Refinement refinement(factorization_, b.column_range(left, sides));
    refinement.converge(0);
    if (minimum_norm_) {
      refinement.minimise_norm(*minimum_norm_);
      // Mending a rounding error through a far smaller column would add much to the norm.
      refinement.converge(minimum_norm_->has_exchanged() ? rounding_level : 0);
    }
    refinement.report({solution.x.column_range(left, sides), solution.rss + left,
                       solution.compatible != nullptr ? solution.compatible + left : nullptr,
                       solution.rss_scales != nullptr ? solution.rss_scales + left : nullptr});
  }
}

void Solver::covariance_factor(MutableView target) const {
  const Index rank = factorization_.rank();
  // Row i of R⁻ᵀ holds the coefficients that reproduce search vector i.
  Matrix coefficients = Matrix::zeros(rank, target.rows);
  for (Index row = 0; row < rank; ++row) coefficients(row, row) = 1;
  eliminate(factorization_.triangle().transposed(), coefficients.column_range(0, rank));
  for (Index row = 0; minimum_norm_ && row < rank; ++row) {
    minimum_norm_->apply(coefficients.row(row));
  }
  Vector scales;
  for (const Index column : factorization_.order()) {
    scales.push_back(factorization_.scales()[column]);
  }
  copy(coefficients.transposed(), target, {factorization_.order().data(), scales.data(), nullptr});
}

}  // namespace splinefast
