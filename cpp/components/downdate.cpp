#include "components/downdate.hpp"

#include <cmath>

#include "core/dense.hpp"

namespace splinefast::components {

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

Downdate::Downdate(const Whole& whole)
    : errors(whole.emphasis.size()),
      emphasis(whole.emphasis),
      coordinates(whole.rank()),
      rescaling(whole.sample.columns(), 1.0),
      rotations(whole.rank()),
      whole_(whole),
      removed_(whole.sample.columns()) {}

bool Downdate::leave_out(Index row) {
  if (!measure(row)) return false;
  choose_rotations();
  for (Index response = 0; response < std::ssize(errors); ++response) {
    const Index column = whole_.columns.rows + response;
    errors[response] = inflation * removed_[column];
    emphasis[response] = whole_.emphasis[response] * std::sqrt(rescaling[column]);
  }
  return true;
}

bool Downdate::measure(Index row) {
  const Factor& factor = whole_.factor;
  const double other_weight = 1 - square(whole_.sample.roots[row]);
  if (other_weight < least_kept_share) return false;
  inflation = 1 / std::sqrt(other_weight);
  factor.standardise(row, removed_.data());
  for (Index column = 0; column < std::ssize(removed_); ++column) {
    const double squares = square(removed_[column] *= inflation);
    if (squares > (1 - least_kept_share) * factor.squares[column]) return false;
    if (factor.scaled) rescaling[column] = 1 / (1 - squares);
  }

  const Index rank = whole_.rank();
  for (Index index = 0; index < rank; ++index) coordinates[index] = removed_[factor.pivots[index]];
  solve_upper(whole_.triangle, coordinates.data());
  const double kept = 1 - dot(coordinates.data(), coordinates.data(), rank);
  remainder_ = whole_.is_saturated() ? 0 : std::sqrt(std::max(kept, 0.0));
  return whole_.is_saturated() || kept >= least_kept_share;
}

// These gather the unit vector (coordinates, remainder) in an extra row. With no remainder, the
// first of them empties row 0.
void Downdate::choose_rotations() {
  constexpr double least_length = 1e-150;  // whose square does not underflow
  const Index rank = whole_.rank();
  double gathered = remainder_;
  double squares = square(remainder_);
  for (Index index = 0; index < rank; ++index) {
    const double length = std::sqrt(squares += square(coordinates[index]));
    rotations[index] = length > least_length
                           ? Rotation{index, rank, gathered / length, coordinates[index] / length}
                           : Rotation{index, rank, 0, 1};
    gathered = length;
  }
}

void Downdate::write_vectors(MutableView target) const {
  const Index rank = whole_.rank();
  // The extra row starts with what the rotations will turn into `removed`.
  const auto place = [&](Index column, double factor, const double* values, double removed) {
    for (Index index = 0; index < rank; ++index) target(index, column) = factor * values[index];
    const double lacking = removed - factor * dot(coordinates.data(), values, rank);
    target(rank, column) = remainder_ == 0 ? 0 : lacking / remainder_;
  };
  place(0, inflation, coordinates.data(), 0);
  for (Index response = 0; response < std::ssize(errors); ++response) {
    place(1 + response, 1, whole_.factor.targets.row(response),
          removed_[whole_.columns.rows + response]);
  }
}

}  // namespace splinefast::components
