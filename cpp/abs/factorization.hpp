// The modified Huang ABS process, run over the columns of a design a block at a time.
//
// Its search vector for column a is p = H(Ha), where H projects off the earlier search vectors
// (Bodon, Del Popolo, Lukšan and Spedicato, arXiv math/0105075). At unit length these are the
// columns of P in W^½ A Π = P R. Only R is stored, and rows of P are rebuilt from it when needed.
//
// Each round projects every column on the real data, forms the cross-products of the results, and
// takes the columns that those resolve. That is also the second projection of the columns taken
// before. A design that the first round proves well conditioned needs no other.
#pragma once

#include "abs/design.hpp"
#include "abs/gram_factor.hpp"

namespace splinefast {

inline constexpr double default_tolerance = 1e-13;
// Up to this, what comes from cross-products alone is good to about twelve digits.
inline constexpr double benign_inverse_norm = 100;

enum class Purpose : std::uint8_t {
  refinement,  // R has only to make iterative refinement converge fast
  direct_use,  // R must be as accurate as a Householder factor
};

// Keeps a reference to the design.
class Factorization {
 public:
  // A column is dependent if its pivot is at most `tolerance` times its length.
  Factorization(const Design& design, double tolerance, Purpose purpose);

  const Design& design() const { return design_; }
  Index rank() const { return factor_.rows; }
  // The design's columns by position: those taken, then the dependent ones.
  const Indices& order() const { return order_; }

  // The next three refer to the columns times their scales. Those are powers of two, and are 1
  // unless squares would leave the range of doubles.
  View factor() const { return factor_; }  // R: (rank, columns) by position, upper part only
  // For a solver that has no more use for these columns of R but to overwrite them.
  MutableView dependent_part() { return factor_.column_range(rank(), design_.columns - rank()); }
  View triangle() const { return factor_.column_range(0, rank()); }
  double length(Index column) const { return lengths_[column]; }
  const Vector& scales() const { return scales_; }

  // Relative to the column's length.
  double pivot(Index position) const;
  // The largest pivot of a dependent column, and at least the unit round-off.
  double inexactness() const;
  // Estimates for the independent columns at unit length.
  double inverse_norm() const { return inverse_norm_; }
  double condition() const;
  // By position, each finished probe over its pivot. See finished_probe.
  Vector growths() const;
  // About the factor by which a step of refinement shrinks the error.
  double contraction() const;

  // R with its columns in the design's order and units, so that rootᵀ root = AᵀWA.
  Matrix root() const;
  // Either target may be empty. `vectors` is (rows, rank), and takes P.
  void expand(MutableView vectors, double* leverages) const;

 private:
  class Reader;

  bool run_round();
  Index panel_size(Index taken) const;
  void measure(GramFactor& round, Index end, double* squares) const;
  bool rescale(const Vector& squares);
  void absorb(GramFactor& round);
  Index find_weakest_column();

  const Design& design_;
  double tolerance_;
  Index rank_limit_;
  double gram_error_;
  Indices order_;
  Matrix factor_;
  Vector scales_;
  Vector lengths_;
  Vector importance_;  // 1 / reference length², or 0 for a column that may not be taken
  Vector leftovers_;   // by position: what is left of the dependent columns
  double growth_ = 1;
  double inverse_norm_ = 1;
  bool is_rescaled_ = false;
  bool has_prospects_ = false;  // whether any leftover stood out from rounding
};

}  // namespace splinefast
