#include "components/fold.hpp"

#include "components/cholesky.hpp"
#include "core/dense.hpp"

namespace splinefast::components {

Fold::Fold(const Whole& whole)
    : whole_(whole),
      size_(whole.fold_rank()),
      downdate_(whole),
      rescaled_(whole.columns.rows, whole.rank()),
      halfway_(Matrix::zeros(whole.rank() + 1, whole.rank() + 2 + std::ssize(errors()))),
      result_(Matrix::zeros(halfway_.columns + spare_rows, size_)) {}

bool Fold::leave_out(Index row) {
  if (!downdate_.leave_out(row)) return false;
  fill_kernel();
  fill_vectors();
  rotate(downdate_.rotations, halfway_);
  copy(halfway_.row_range(whole_.rank() - size_, size_).transposed(),
       result_.row_range(0, halfway_.columns));
  rotate(downdate_.rotations, result_);
  if (!whole_.is_saturated()) return true;

  const MutableView scratch = halfway_.block(0, 0, size_, size_);
  copy(kernel(), scratch);
  if (!cholesky(scratch, least_kept_share)) return false;
  solve_transposed(scratch, vectors().row(0));
  solve_upper(scratch, vectors().row(0));
  return true;
}

void Fold::fill_kernel() {
  const Index rank = whole_.rank();
  const MutableView kernel = halfway_.block(0, 0, rank, rank);
  if (whole_.factor.scaled) {
    copy(whole_.columns, rescaled_, {.row_scale = downdate_.rescaling.data()});
    multiply_symmetric(whole_.factor.rows, rescaled_, kernel);
  } else {
    copy(whole_.kernel, kernel);
  }
  fill(halfway_.row_range(rank, 1), 0);
}

void Fold::fill_vectors() {
  const Index rank = whole_.rank();
  const MutableView vectors = halfway_.column_range(rank + 1, 1 + std::ssize(errors()));
  downdate_.write_vectors(vectors);
  if (!whole_.is_saturated()) return;
  // A saturated fold does not span the row. Its projection is K⁻¹ times its product with F.
  for (Index index = 0; index < rank; ++index) {
    vectors(index, 0) =
        downdate_.inflation * dot(halfway_.row(index), downdate_.coordinates.data(), rank);
  }
}

}  // namespace splinefast::components
