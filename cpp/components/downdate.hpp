// How the factor of all the rows changes when one is left out.
#pragma once

#include "components/eigen.hpp"
#include "components/factor.hpp"

namespace splinefast::components {

// A fold must keep this share of every sum of squares, so that at most four digits cancel.
inline constexpr double least_kept_share = 1e-4;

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
class Downdate {
 public:
  explicit Downdate(const Whole& whole);

  // False if the row so dominates a column or a direction that subtracting it loses accuracy.
  bool leave_out(Index row);
  // Writes, as columns that are yet to be rotated, the row that was left out and then G. The target
  // has an extra row, and the shape (rank + 1, 1 + responses).
  void write_vectors(MutableView target) const;

  Vector errors;  // of the fold's means, as predictions of the row's responses
  Vector emphasis;
  Vector coordinates;               // of the subtracted vector's predictors, in the rows of F
  double inflation = 0;             // for the move of the means
  Vector rescaling;                 // of each column's sum of squares
  std::vector<Rotation> rotations;  // of each row of F in turn, with an extra row

 private:
  bool measure(Index row);
  void choose_rotations();

  const Whole& whole_;
  Vector removed_;        // the vector whose outer product is subtracted
  double remainder_ = 0;  // what the coordinates lack of length 1
};

}  // namespace splinefast::components
