// The singular values and vectors of a weighted design, in the form that a ridge path needs.
#pragma once

#include "abs/factorization.hpp"

namespace splinefast {

// unit W^½ A = Bᵀ F, where B has orthonormal rows, and F Fᵀ = Uᵀ diag(squares) U. The left singular
// vectors are then the rows of U B.
class SingularBasis {
 public:
  // The results are accurate for penalties from `least_penalty` up. Keeps a view of the matrix.
  SingularBasis(const DenseDesign& design, double tolerance, double least_penalty);

  Index rank() const { return rotation_.rows; }
  // A power of two that brings the longest column near length 1.
  double unit() const { return unit_; }
  // The squared singular values of unit W^½ A, from the largest down.
  const Vector& squares() const { return squares_; }
  // (rank, rows), padded with zeros.
  View left_vectors() const { return left_vectors_; }

  // Fills each row of x with the ridge solution, for the design times its unit, that goes with a
  // row of the weights: the coordinates of b on the left vectors, over squares + penalty.
  void find_solutions(View weights, MutableView x) const;

 private:
  bool decompose_rows(const DenseDesign& design, double tolerance, double least_penalty);
  void decompose_graded(const Factorization& factorization, double least_penalty);
  void diagonalise(Matrix products);

  double unit_ = 1;
  Matrix storage_;
  View factor_;      // F
  Indices order_;    // of its columns if it is a graded trapezoid, and otherwise empty
  Matrix rotation_;  // U
  Vector squares_;
  Matrix left_vectors_;
};

}  // namespace splinefast
