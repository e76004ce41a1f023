// The data without one row, made from the factor of all of them.
#pragma once

#include "components/downdate.hpp"

namespace splinefast::components {

class Fold {
 public:
  explicit Fold(const Whole& whole);

  // False if the fold would not be accurate.
  bool leave_out(Index row);

  // K = F Fᵀ, for the fold's own F. It and the vectors are padded, and may be overwritten.
  MutableView kernel() const { return result_.row_range(whole_.rank() - size_, size_); }
  // The row that was left out, as a combination of the rows of F; then G; then `spare_rows` for the
  // caller's use.
  MutableView vectors() const {
    return result_.row_range(whole_.rank() + 1, 1 + std::ssize(errors()) + spare_rows);
  }
  static constexpr Index spare_rows = 2;

  const Vector& errors() const { return downdate_.errors; }
  const Vector& emphasis() const { return downdate_.emphasis; }

 private:
  void fill_kernel();
  void fill_vectors();

  const Whole& whole_;
  Index size_;
  Downdate downdate_;
  Matrix rescaled_;
  Matrix halfway_;  // the columns of the kernel, a blank one, and the vectors; then an extra row
  Matrix result_;   // the transpose of that, once it is rotated
};

}  // namespace splinefast::components
