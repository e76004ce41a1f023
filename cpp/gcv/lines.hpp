// The predictors' lines, centred and of unit length, and their correlations.
#pragma once

#include <array>

#include "gcv/sample.hpp"

namespace splinefast {

// A line and the one most correlated with it.
struct Neighbours {
  std::array<Index, 2> columns;  // in the dictionary
  double product;                // of those columns as they stand
};

// There is one for each predictor. It is zero if the predictor is constant, or has only steps.
class Lines {
 public:
  explicit Lines(Sample& sample);

  Sample& sample() const { return sample_; }
  Index size() const { return std::ssize(columns_); }
  // A line is its dictionary column, less the mean, times the scale.
  Index column(Index line) const { return columns_[line]; }
  double mean(Index line) const { return means_[line]; }
  const Vector& scales() const { return scales_; }

  // Fills the (rows, lines) target from row `top` on, times the weights to this power: ½ or 1.
  void read(Index top, MutableView target, double weight_power) const;
  // Takes products with every column to products with the lines.
  void take_products(const double* with_columns, double* target) const;
  // Whether the cross-products already hold every line's.
  bool is_prepared() const;

  // (lines, lines). Not for several threads at once.
  View correlations() const;
  std::vector<Neighbours> neighbours() const;

 private:
  Matrix correlations_from_rows() const;

  Sample& sample_;
  Indices columns_;
  Vector means_;
  Vector scales_;
  mutable Matrix correlations_;
};

}  // namespace splinefast
