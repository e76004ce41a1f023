#include "linear/least_norm.hpp"

#include <cmath>

#include "abs/huang.hpp"
#include "core/dense.hpp"
#include "core/parallel.hpp"

namespace splinefast {
namespace {

class DualMethod {
 public:
  explicit DualMethod(Inequalities inequalities);
  LeastNorm run();

 private:
  enum class State : std::uint8_t { waiting, active, implied };

  Index find_violated();
  bool is_violated(Index row, double slack) const;
  bool enter(Index row);
  void release(Index slot);
  void polish();
  LeastNorm result(bool is_feasible) const;

  Index size_;
  double tolerance_;
  // Of a normal: the rounding of its projections, or as large a share of the tolerance as that
  // is of the default one.
  double uncertainty_;
  Matrix normals_;  // of unit length, or zero
  Vector bounds_;   // in the unit of x, which brings the largest near 1
  Vector row_scales_;
  double unit_ = 1;
  Huang huang_;
  Indices active_;
  Vector multipliers_;  // by row
  std::vector<State> states_;
  std::vector<bool> has_entered_;
  Matrix x_;
  Matrix slacks_;
  Matrix work_;  // a projection, its coefficients, and its combination of the active normals
};

DualMethod::DualMethod(Inequalities inequalities)
    : size_(inequalities.g.columns),
      tolerance_(inequalities.tolerance),
      uncertainty_(std::max(4 * epsilon, tolerance_ / 128)),
      normals_(Matrix::padded(inequalities.g.rows, size_)),
      bounds_(normals_.rows),
      row_scales_(normals_.rows),
      huang_(size_),
      multipliers_(normals_.rows),
      states_(normals_.rows, State::waiting),
      has_entered_(normals_.rows),
      x_(Matrix::zeros(1, size_)),
      slacks_(1, normals_.rows),
      work_(Matrix::zeros(3, size_)) {
  copy(inequalities.g, normals_);
  double largest = 0;
  for (Index row = 0; row < normals_.rows; ++row) {
    const double length = safe_length(normals_.row(row), size_);
    row_scales_[row] = length != 0 ? 1 / length : unit_scale(std::abs(inequalities.h[row]));
    bounds_[row] = inequalities.h[row] * row_scales_[row];
    require(std::isfinite(length) && std::isfinite(row_scales_[row]) && bounds_[row] < infinity,
            "the inequalities overflow: rescale them");
    largest = std::max(largest, bounds_[row]);
  }
  copy(normals_, normals_, {.row_scale = row_scales_.data()});
  unit_ = unit_scale(largest);
  for (double& bound : bounds_) bound *= unit_;
}

// Small unknowns count in their own right. But x is only accurate as a whole, so a row that has had
// its turn must be violated by more than that, or rounding could bring it back for ever.
bool DualMethod::is_violated(Index row, double slack) const {
  double size = 0;
  if (has_entered_[row]) {
    size = safe_length(x_.data, size_);
  } else {
    for (Index index = 0; index < size_; ++index)
      size += std::abs(normals_(row, index) * x_(0, index));
  }
  return slack < -product_error * (size + std::abs(bounds_[row]));
}

Index DualMethod::find_violated() {
  find_overlaps(x_, normals_, slacks_);
  double* const slacks = slacks_.data;
  add_scaled(-1, bounds_.data(), slacks, normals_.rows);
  for (;;) {
    Index worst = -1;
    double least = 0;
    for (Index row = 0; row < normals_.rows; ++row) {
      if (slacks[row] < least && states_[row] == State::waiting) least = slacks[worst = row];
    }
    if (worst < 0 || is_violated(worst, least)) return worst;
    slacks[worst] = 0;
  }
}

void DualMethod::release(Index slot) {
  multipliers_[active_[slot]] = 0;
  states_[active_[slot]] = State::waiting;
  std::ranges::replace(states_, State::implied, State::waiting);
  huang_.remove(slot);
  active_.erase(active_.begin() + slot);
}

// Returns false, and leaves the certificate in the multipliers, if the row contradicts those
// active.
bool DualMethod::enter(Index row) {
  const MutableView projection = work_.row_range(0, 1);
  const double* normal = normals_.row(row);
  double* combination = work_.row(2);
  has_entered_[row] = true;
  for (;;) {
    const Index rank = huang_.rank();
    copy(normals_.row_range(row, 1), projection);
    huang_.project(projection, work_.row_range(1, 1));
    std::copy_n(work_.row(1), rank, combination);
    const double inherited = huang_.find_combination(combination);
    const double noise = tolerance_ + inherited;
    const double pivot = std::sqrt(dot(projection.data, projection.data, size_));
    const bool is_dependent = pivot <= noise || rank == size_;
    const double violation = bounds_[row] - dot(normal, x_.data, size_);
    if (is_dependent && multipliers_[row] == 0 &&
        violation <= noise * safe_length(x_.data, size_)) {
      states_[row] = State::implied;
      return true;
    }

    double step = is_dependent ? infinity : std::max(violation, 0.0) / square(pivot);
    Index leaving = -1;
    for (Index slot = 0; slot < rank; ++slot) {
      // An active row that takes no real part in a dependence cannot make way for the new one.
      if (combination[slot] <= (is_dependent ? noise : 0)) continue;
      if (multipliers_[active_[slot]] >= step * combination[slot]) continue;
      step = multipliers_[active_[slot]] / combination[slot];
      leaving = slot;
    }
    const bool is_contradicted = is_dependent && leaving < 0;
    if (is_contradicted) {
      std::ranges::fill(multipliers_, 0.0);
      step = 1;
    }
    multipliers_[row] += step;
    for (Index slot = 0; slot < rank; ++slot) {
      double& multiplier = multipliers_[active_[slot]];
      multiplier = std::max(0.0, multiplier - step * combination[slot]);
      if (is_contradicted && multiplier <= inherited) multiplier = 0;
    }
    if (is_contradicted) return false;
    require(std::isfinite(step), "the solution of the inequalities overflows: rescale them");
    if (!is_dependent) add_scaled(step, projection.data, x_.data, size_);
    if (leaving < 0) {
      huang_.accept(projection.data, pivot, work_.row(1), uncertainty_);
      active_.push_back(row);
      states_[row] = State::active;
      return true;
    }
    release(leaving);
  }
}

// Takes out the errors that the steps have left in the active rows.
void DualMethod::polish() {
  double* changes = work_.row(1);
  for (Index slot = 0; slot < huang_.rank(); ++slot) {
    changes[slot] = bounds_[active_[slot]] - dot(normals_.row(active_[slot]), x_.data, size_);
  }
  huang_.move(changes, x_);
}

LeastNorm DualMethod::run() {
  // Far more than any problem has been seen to need.
  Index turns_left = 100 * (normals_.rows + size_ + 10);
  for (bool is_polished = true;; checkpoint()) {
    if (const Index row = find_violated(); row >= 0) {
      require(--turns_left > 0, "the inequalities are too ill-conditioned to solve");
      if (!enter(row)) return result(false);
      is_polished = false;
    } else if (is_polished) {
      return result(true);
    } else {
      polish();
      is_polished = true;
    }
  }
}

LeastNorm DualMethod::result(bool is_feasible) const {
  LeastNorm found{is_feasible, Vector(size_, not_a_number), multipliers_, active_};
  for (Index index = 0; is_feasible && index < size_; ++index)
    found.x[index] = x_(0, index) / unit_;
  for (Index row = 0; row < normals_.rows; ++row) {
    found.multipliers[row] *= row_scales_[row];
    if (is_feasible) found.multipliers[row] /= unit_;
  }
  return found;
}

}  // namespace

LeastNorm solve_least_norm(Inequalities inequalities) {
  require(inequalities.g.columns > 0, "there are no unknowns");
  return DualMethod(inequalities).run();
}

Index bounded_unknown(const double* row, Index size) {
  const auto is_used = [](double value) { return value != 0; };
  const double* first = std::find_if(row, row + size, is_used);
  return first != row + size && std::none_of(first + 1, row + size, is_used) ? first - row : -1;
}

}  // namespace splinefast
