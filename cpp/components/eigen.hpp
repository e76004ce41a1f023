// Symmetric eigenproblems. Matrices come from Matrix::zeros, as the kernels read their padding.
#pragma once

#include <span>

#include "components/eigen_kernels.hpp"
#include "core/matrix.hpp"

namespace splinefast::components {

// The least length of a vector, beside one of length 1, whose products the solvers can take: they
// form eighth powers, which must not underflow.
inline constexpr double smallest_length = 1e-30;

// product = a b, for a product that is known to be symmetric.
void multiply_symmetric(View a, View b, MutableView product);
// rows rowsᵀ
Matrix gram_of(View rows);

inline void rotate(std::span<const Rotation> rotations, MutableView rows) {
  kernels<EigenKernels>().rotate(rotations.data(), std::ssize(rotations), rows);
}

// Sorts `order`, a permutation of the indices of `values`, from the largest value down.
void sort_decreasing(Indices& order, const Vector& values);

// Solves one problem at a time, reusing its memory. The rotations are recorded, so that only the
// eigenvectors that are wanted are paid for.
class Eigensolver {
 public:
  explicit Eigensolver(Index size);

  // The matrix is overwritten, and must outlive the calls to vectors().
  void solve(MutableView matrix);
  // The largest is value 0.
  double value(Index index) const { return diagonal_[order_[index]]; }
  // Fills the rows of `target` with the leading eigenvectors.
  void vectors(MutableView target);

 private:
  View reflectors_;
  Vector diagonal_;
  Vector beside_;
  Indices order_;
  std::vector<Rotation> inverses_;
  Matrix workspace_;
  Matrix columns_;
};

// Solves `batch_size` problems of one size together. It forms no eigenvectors, but gives the
// coordinates of a few vectors in them.
class EigenBatch {
 public:
  EigenBatch(Index size, Index vectors);

  // Overwrites the matrix and the vectors, which are rows.
  void add(MutableView matrix, MutableView vectors);
  // Solves the problems added since the last call.
  void solve();

  // In no order.
  double value(Index problem, Index index) const { return diagonals_(index, problem); }
  double coordinate(Index problem, Index index, Index vector) const {
    return coordinates_(index * vectors_ + vector, problem);
  }

 private:
  Index vectors_;
  Index count_ = 0;
  Matrix diagonals_;
  Matrix besides_;
  Matrix coordinates_;
  Matrix bands_;
  Matrix workspace_;
  Matrix lanes_;
};

}  // namespace splinefast::components
