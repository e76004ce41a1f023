// The data without one row, made from the factor of all of them.
#pragma once

#include "components/eigen.hpp"
#include "components/factor.hpp"

namespace splinefast::components {

// What all folds share.
struct Whole {
  Whole(const Sample& data, bool scale);

  Index rank() const { return factor.rows.rows; }
  // With independent rows, every fold has one unit of rank less.
  bool is_saturated() const { return rank() == sample.rows() - 1; }
  Index fold_rank() const { return larger(0, rank() - (is_saturated() ? 1 : 0)); }

  const Sample& sample;
  Factor factor;
  Matrix columns;   // Fᵀ
  Matrix triangle;  // its rows for the pivots
  Matrix kernel;    // F Fᵀ, without scaling
  Vector emphasis;
};

// Removing a row and centring again subtracts one outer product from ZᵀZ, which is a sequence of
// rotations of F (Saunders, 1972). Scaling again multiplies its columns. Both keep it graded.
class Fold {
 public:
  explicit Fold(const Whole& whole);

  // False if the row so dominates a column or a direction that subtracting it loses accuracy.
  bool leave_out(Index row);

  // K = F Fᵀ, for the fold's own F. It and the vectors are padded, and may be overwritten.
  MutableView kernel() const { return result_.row_range(whole_.rank() - size_, size_); }
  // The row that was left out, as a combination of the rows of F; then G; then `spare_rows` for the
  // caller's use.
  MutableView vectors() const {
    return result_.row_range(whole_.rank() + 1, 1 + std::ssize(errors) + spare_rows);
  }
  static constexpr Index spare_rows = 2;

  Vector errors;  // of the fold's means, as predictions of the row's responses
  Vector emphasis;

 private:
  bool measure(Index row);
  void choose_rotations();
  void fill_kernel();
  void fill_vectors();

  const Whole& whole_;
  Index size_;
  Vector removed_;      // the vector whose outer product is subtracted
  Vector coordinates_;  // of its predictors, in the rows of F
  Vector held_out_;
  double remainder_ = 0;  // what the coordinates lack of length 1
  double inflation_ = 0;  // for the move of the means
  Vector rescaling_;      // of each column's sum of squares
  std::vector<Rotation> rotations_;
  Matrix rescaled_;
  Matrix halfway_;  // the columns of the kernel, a blank one, and the vectors; then an extra row
  Matrix result_;   // the transpose of that, once it is rotated
};

}  // namespace splinefast::components
