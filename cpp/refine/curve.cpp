#include "refine/curve.hpp"

#include <cmath>
#include <numeric>

namespace splinefast::refine {
namespace {

// The vectors here are too short to pay for a call to the dense kernels.
double short_dot(const double* a, const double* b, Index size) {
  return std::inner_product(a, a + size, b, 0.0);
}

// Solves the symmetric system in place, from its upper triangle with the right side as a last
// column. An unknown whose pivot is under its floor is 0.
Vector solve_semidefinite(MutableView system, const Vector& floors) {
  const Index size = system.rows;
  for (Index pivot = 0; pivot < size; ++pivot) {
    if (!(system(pivot, pivot) > floors[pivot])) system(pivot, pivot) = infinity;
    for (Index row = pivot + 1; row < size; ++row) {
      const double factor = system(pivot, row) / system(pivot, pivot);
      for (Index column = row; column <= size; ++column)
        system(row, column) -= factor * system(pivot, column);
    }
  }
  Vector x(size);
  for (Index row = size - 1; row >= 0; --row) {
    const double known = short_dot(&system(row, row + 1), x.data() + row + 1, size - row - 1);
    x[row] = (system(row, size) - known) / system(row, row);
  }
  return x;
}

}  // namespace

Curve::Curve(const Tails& tails, Index capacity)
    : tails_(&tails), capacity_(capacity), rows_(capacity * stride()) {
  columns_.reserve(capacity);
  knots_.reserve(capacity);
}

// Fills a row like those of rows_ with the column's coordinates, and its products with the
// residuals.
Column Curve::project(Index power, Index side, double origin, double* target) const {
  const Column column = tails_->column(power, side, origin, target + capacity_);
  for (Index index = 0; index < size(); ++index) {
    const double* own = factor().row(index);
    target[index] =
        (tails_->product(columns_[index], column) - short_dot(own, target, index)) / own[index];
    for (Index entry = capacity_; entry < stride(); ++entry)
      target[entry] -= target[index] * own[entry];
  }
  return column;
}

bool Curve::add(Index power, Index side, double origin) {
  double* own = row(size());
  const Column column = project(power, side, origin, own);
  const double length = column.inside[2 * power];
  const double novelty = length - short_dot(own, own, size());
  // Half, so that rounding cannot refuse a knot that try_knots has just offered.
  if (!(novelty > least_novelty / 2 * length)) return false;
  own[size()] = std::sqrt(novelty);
  for (Index entry = capacity_; entry < stride(); ++entry) {
    own[entry] /= own[size()];
    explained_ += square(own[entry]);
  }
  columns_.push_back(column);
  return true;
}

// Rotations take the later rows back to a triangle, and leave the lost direction in the last.
void Curve::remove(Index position) {
  columns_.erase(columns_.begin() + position);
  for (Index index = position; index < size(); ++index) {
    std::copy_n(row(index + 1), index + 2, row(index));
  }
  for (Index index = position; index < size(); ++index) {
    const double length = std::sqrt(square(row(index)[index]) + square(row(index)[index + 1]));
    const double cosine = row(index)[index] / length;
    const double sine = row(index)[index + 1] / length;
    const auto rotate = [&](double& first, double& second) {
      const double turned = cosine * first + sine * second;
      second = cosine * second - sine * first;
      first = turned;
    };
    for (Index below = index; below < size(); ++below)
      rotate(row(below)[index], row(below)[index + 1]);
    for (Index entry = capacity_; entry < stride(); ++entry)
      rotate(row(index)[entry], row(index + 1)[entry]);
  }
  const double* lost = row(size()) + capacity_;
  explained_ -= short_dot(lost, lost, tails_->responses());
}

bool Curve::add_power(double centre) { return add(powers() + 1, 0, centre); }

bool Curve::add_knot(Knot knot) {
  if (!add(tails_->degree(), knot.side, knot.place)) return false;
  knots_.insert(std::ranges::lower_bound(knots_, knot.place, {}, &Knot::place), knot);
  return true;
}

void Curve::remove_power() {
  const auto is_highest = [&](const Column& own) { return own.side == 0 && own.power == powers(); };
  remove(std::ranges::find_if(columns_, is_highest) - columns_.begin());
}

Index Curve::position_of(const Knot& knot) const {
  const auto is_own = [&](const Column& own) {
    return own.side == knot.side && own.origin == knot.place;
  };
  return std::ranges::find_if(columns_, is_own) - columns_.begin();
}

void Curve::remove_knot(Index index) {
  remove(position_of(knots_[index]));
  knots_.erase(knots_.begin() + index);
}

void Curve::try_knots(Index side, std::span<const Index> cuts, Gains gains) {
  scratch_.resize(2 * line_size * capacity_);
  kernels<RefineKernels>().try_knots(
      {tails_->degree(), side, tails_->scale(), tails_->values().data(), tails_->on_side(side),
       columns_.data(), factor(), coordinates(), cuts.data(), std::ssize(cuts), scratch_.data()},
      gains);
}

// Moving a knot adds a multiple of the next lower truncated power. With the coefficients projected
// out, that is a linear problem in the moves (Kaufman, BIT 1975).
Vector Curve::joint_step(const std::vector<bool>& is_free) const {
  const Index count = std::ssize(knots_);
  const Index responses = tails_->responses();
  const Matrix coefficients = copy_of(coordinates());
  for (Index index = size() - 1; index >= 0; --index) {
    for (Index response = 0; response < responses; ++response) {
      const double value = coefficients(index, response) /= factor()(index, index);
      for (Index before = 0; before < index; ++before)
        coefficients(before, response) -= factor()(index, before) * value;
    }
  }

  const Matrix projections(count, stride());
  const Matrix system(count, count + 1);
  std::vector<Column> slopes;
  std::vector<const double*> sizes;  // each knot's coefficients
  Vector floors(count, infinity);
  for (Index index = 0; index < count; ++index) {
    const Knot& knot = knots_[index];
    double* own = projections.row(index);
    slopes.push_back(project(tails_->degree() - 1, knot.side, knot.place, own));
    sizes.push_back(coefficients.row(position_of(knot)));
    for (Index other = 0; other <= index; ++other) {
      const double whole = tails_->product(slopes[other], slopes[index]);
      const double weight = short_dot(sizes[other], sizes[index], responses);
      system(other, index) = weight * (whole - short_dot(projections.row(other), own, size()));
      if (other == index && is_free[index]) floors[index] = least_novelty * weight * whole;
    }
    system(index, count) = short_dot(sizes[index], own + capacity_, responses);
  }
  Vector step = solve_semidefinite(system, floors);
  for (double& move : step) move /= -tails_->degree() * tails_->scale();
  return step;
}

}  // namespace splinefast::refine
