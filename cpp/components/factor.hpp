// A small matrix that stands in for the centred, scaled data.
#pragma once

#include "components/sample.hpp"

namespace splinefast::components {

// Standardised data Z and Y have columns of length 1, or of 0 if constant. Without scaling, only
// the longest predictor has length 1. The factor F and targets G have FᵀF = ZᵀZ and GF = YᵀZ.
class Factor {
 public:
  // `compressed` is one of the sample's compressed forms.
  Factor(const Sample& sample, Matrix compressed, bool scale);

  // F and G as they come, with no decision on the rank. Call this or reduce(), once.
  void keep_rows();
  // F and G by pivoted QR: one row for each unit of rank, in increasing order of size. Matrices
  // made from such graded rows keep their small eigenvalues to full relative accuracy.
  void reduce();

  // Writes row `index` of Z and then of Y.
  void standardise(Index index, double* target) const;
  double mean(Index column) const;
  // The weighted root mean square about the mean, in the caller's units. Zero if constant.
  double spread(Index column) const { return lengths_[column] / sample_.units[column]; }
  // How much each response counts in partial least squares.
  Vector emphasis() const;
  double total_squares() const;  // of Z
  // The length under which a combination of predictors may be rounding error.
  double noise() const { return *std::ranges::max_element(noise_); }

  const bool scaled;
  double widest_spread = 0;  // among the predictors
  Vector squares;            // of each column of Z and Y
  Matrix rows;               // F: (rows, predictors)
  Matrix targets;            // G: (responses, rows)
  Vector unexplained;        // for each response, the sum of squares that G leaves out
  Indices pivots;            // after reduce(), the column in which each row's triangle starts

 private:
  void eliminate(Index pivot, double* heads, double* tail_squares);

  const Sample& sample_;
  Vector corrections_;  // what the sample's shifts lack of the means
  Vector lengths_;
  Vector gains_;
  Vector noise_;
  Matrix columns_;  // the intercept, Z and Y, transposed, until F is made
  Index height_;    // how many of their rows are not yet eliminated
};

}  // namespace splinefast::components
