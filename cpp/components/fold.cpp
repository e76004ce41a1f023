#include "components/fold.hpp"

#include <cmath>

#include "components/cholesky.hpp"
#include "core/dense.hpp"

namespace splinefast::components {
namespace {

// A fold must keep this share of every sum of squares, so that at most four digits cancel.
constexpr double least_share = 1e-4;

}  // namespace

Whole::Whole(const Sample& data, bool scale)
    : sample(data), factor(data, data.compress(), scale), emphasis(factor.emphasis()) {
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
      held_out_(whole.rank()),
      rescaling_(whole.sample.columns(), 1.0),
      rotations_(whole.rank()),
      rescaled_(whole.columns.rows, whole.rank()),
      halfway_(Matrix::zeros(whole.rank() + 1, whole.rank() + 2 + std::ssize(errors))),
      result_(Matrix::zeros(halfway_.columns + spare_rows, size_)) {}

bool Fold::leave_out(Index row) {
  if (!measure(row)) return false;
  choose_rotations();
  fill_kernel();
  fill_vectors();
  rotate(rotations_, halfway_);
  copy(halfway_.row_range(whole_.rank() - size_, size_).transposed(),
       result_.row_range(0, halfway_.columns));
  rotate(rotations_, result_);
  if (!whole_.is_saturated()) return true;

  const MutableView scratch = halfway_.block(0, 0, size_, size_);
  copy(kernel(), scratch);
  if (!cholesky(scratch, least_share)) return false;
  solve_transposed(scratch, vectors().row(0));
  solve_upper(scratch, vectors().row(0));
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

// These gather the unit vector (coordinates, remainder) in an extra row. With no remainder, the
// first of them empties row 0.
void Fold::choose_rotations() {
  const Index rank = whole_.rank();
  double gathered = remainder_;
  double squares = square(remainder_);
  for (Index index = 0; index < rank; ++index) {
    const double length = std::sqrt(squares += square(coordinates_[index]));
    rotations_[index] = length > 1e-150
                            ? Rotation{index, rank, gathered / length, coordinates_[index] / length}
                            : Rotation{index, rank, 0, 1};
    gathered = length;
  }
}

void Fold::fill_kernel() {
  const Index rank = whole_.rank();
  const MutableView kernel = halfway_.block(0, 0, rank, rank);
  if (whole_.factor.scaled) {
    copy(whole_.columns, rescaled_, {.row_scale = rescaling_.data()});
    multiply_symmetric(whole_.factor.rows, rescaled_, kernel);
  } else {
    copy(whole_.kernel, kernel);
  }
  fill(halfway_.row_range(rank, 1), 0);
}

void Fold::fill_vectors() {
  const Index rank = whole_.rank();
  const Index predictors = whole_.columns.rows;
  // The extra row starts with what the rotations will turn into `removed`.
  const auto place = [&](Index vector, const double* values, double removed) {
    const Index column = rank + 1 + vector;
    for (Index index = 0; index < rank; ++index) halfway_(index, column) = values[index];
    if (remainder_ == 0) return;
    halfway_(rank, column) = (removed - dot(coordinates_.data(), values, rank)) / remainder_;
  };

  // A saturated fold does not span the row. Its projection is K⁻¹ times its product with F.
  for (Index index = 0; index < rank; ++index) {
    held_out_[index] =
        inflation_ * (whole_.is_saturated() ? dot(halfway_.row(index), coordinates_.data(), rank)
                                            : coordinates_[index]);
  }
  place(0, held_out_.data(), 0);
  for (Index response = 0; response < std::ssize(errors); ++response) {
    const Index column = predictors + response;
    place(1 + response, whole_.factor.targets.row(response), removed_[column]);
    errors[response] = inflation_ * removed_[column];
    emphasis[response] = whole_.emphasis[response] * std::sqrt(rescaling_[column]);
  }
}

}  // namespace splinefast::components
