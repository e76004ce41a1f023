#include "components/fold.hpp"

#include <cmath>

#include "core/dense.hpp"

namespace splinefast::components {
namespace {

// A fold must keep this share of every sum of squares, so that at most four digits cancel.
constexpr double least_share = 1e-4;

}  // namespace

Whole::Whole(const Sample& data, bool scale)
    : sample(data), factor(data, scale), emphasis(factor.emphasis()) {
  factor.reduce();
  columns = copy_of(factor.rows.transposed());
  triangle = Matrix(rank(), rank());
  for (Index row = 0; row < rank(); ++row) {
    std::copy_n(columns.row(factor.pivots[row]), rank(), triangle.row(row));
  }
  if (!scale) kernel = gram_of(factor.rows);
}

Fold::Fold(const Whole& whole)
    : errors(whole.emphasis.size()),
      emphasis(whole.emphasis),
      whole_(whole),
      size_(whole.fold_rank()),
      removed_(whole.sample.columns()),
      coordinates_(whole.rank()),
      rescaling_(whole.sample.columns(), 1.0),
      rotations_(whole.rank()),
      rescaled_(whole.columns.rows, whole.rank()),
      probe_(1, whole.columns.rows),
      halfway_(Matrix::zeros(whole.rank() + 1, whole.rank() + 2 + std::ssize(errors))),
      result_(Matrix::zeros(halfway_.columns + spare_rows, size_)) {}

bool Fold::leave_out(Index row) {
  if (!measure(row)) return false;
  downdate();
  return true;
}

bool Fold::measure(Index row) {
  const Factor& factor = whole_.factor;
  const double other_weight = 1 - square(whole_.sample.roots[row]);
  if (other_weight < least_share) return false;
  inflation_ = 1 / std::sqrt(other_weight);
  factor.standardise(row, removed_.data());
  for (Index column = 0; column < std::ssize(removed_); ++column) {
    const double squares = square(removed_[column] *= inflation_);
    if (squares > (1 - least_share) * factor.squares[column]) return false;
    if (factor.scaled) rescaling_[column] = 1 / (1 - squares);
  }

  const Index rank = whole_.rank();
  for (Index index = 0; index < rank; ++index) coordinates_[index] = removed_[factor.pivots[index]];
  solve_upper(whole_.triangle, coordinates_.data());
  const double kept = 1 - dot(coordinates_.data(), coordinates_.data(), rank);
  remainder_ = whole_.is_saturated() ? 0 : std::sqrt(std::max(kept, 0.0));
  return whole_.is_saturated() || kept >= least_share;
}

void Fold::downdate() {
  const Factor& factor = whole_.factor;
  const Index rank = whole_.rank();
  const Index predictors = whole_.columns.rows;

  // These gather the unit vector (coordinates, remainder) in an extra row. With no remainder, the
  // first of them empties row 0.
  double gathered = remainder_;
  double squares = square(remainder_);
  for (Index index = 0; index < rank; ++index) {
    const double length = std::sqrt(squares += square(coordinates_[index]));
    rotations_[index] = length > 1e-150
                            ? Rotation{index, rank, gathered / length, coordinates_[index] / length}
                            : Rotation{index, rank, 0, 1};
    gathered = length;
  }

  // The columns of halfway_ are the kernel, a blank, the probe and the targets.
  const MutableView square_part = halfway_.block(0, 0, rank, rank);
  if (factor.scaled) {
    copy(whole_.columns, rescaled_, {.row_scale = rescaling_.data()});
    multiply_symmetric(factor.rows, rescaled_, square_part);
  } else {
    copy(whole_.kernel, square_part);
  }
  for (Index column = 0; column < predictors; ++column) {
    probe_(0, column) = inflation_ * removed_[column] * rescaling_[column];
  }
  double* extra = halfway_.row(rank);
  multiply(probe_, whole_.columns, as_row(extra, rank));
  for (Index index = 0; index < rank; ++index) halfway_(index, rank + 1) = extra[index];
  std::fill_n(extra, halfway_.columns, 0.0);

  for (Index response = 0; response < std::ssize(errors); ++response) {
    const double* target = factor.targets.row(response);
    const double value = removed_[predictors + response];
    const Index column = rank + 2 + response;
    for (Index index = 0; index < rank; ++index) halfway_(index, column) = target[index];
    if (remainder_ > 0) {
      extra[column] = (value - dot(coordinates_.data(), target, rank)) / remainder_;
    }
    errors[response] = inflation_ * value;
    emphasis[response] = whole_.emphasis[response] * std::sqrt(rescaling_[predictors + response]);
  }

  rotate(rotations_, halfway_);
  copy(halfway_.row_range(rank - size_, size_).transposed(),
       result_.row_range(0, halfway_.columns));
  rotate(rotations_, result_);
}

}  // namespace splinefast::components
