// W^½ A Π = P R, with pivoting, where the columns of P are modified Huang's search vectors for the
// columns of a design. Only R is stored, and P is rebuilt from it when needed.
//
// Method::huang runs the recurrence: see huang.hpp. Method::gram finds the same R by repeated
// pivoted Cholesky QR, in a third to a quarter of the arithmetic when one round is enough. A round
// projects every column on the real data, forms the cross-products of the results, and takes the
// columns that those resolve.
#pragma once

#include "abs/design.hpp"
#include "abs/gram_factor.hpp"

namespace splinefast {

// Up to this, what comes from cross-products alone is good to about twelve digits.
inline constexpr double benign_inverse_norm = 100;
// This many more columns are offered than can be taken, so that the last pivots have a choice.
inline constexpr Index spare_columns = 8;

enum class Method : std::uint8_t { automatic, gram, huang };

enum class Purpose : std::uint8_t {
  rank,        // only the rank, the pivots and the condition are wanted
  refinement,  // R has only to make iterative refinement converge fast
  direct_use,  // R must be as accurate as a Householder factor
};

// Keeps a reference to the design.
class Factorization {
 public:
  // A column is dependent if its pivot is at most `tolerance` times its length.
  Factorization(const Design& design, double tolerance, Purpose purpose,
                Method method = Method::automatic);

  const Design& design() const { return design_; }
  // The one that gave R.
  Method method() const { return method_; }
  Index rank() const { return factor_.rows; }
  // The design's columns by position: those taken, then the dependent ones.
  const Indices& order() const { return order_; }

  // These refer to the columns times their scales. Those are powers of two, and are 1
  // unless squares would leave the range of doubles.
  View factor() const { return factor_; }  // R: (rank, columns) by position, upper part only
  // For a solver that has no more use for these columns of R but to overwrite them.
  MutableView dependent_part() { return factor_.column_range(rank(), design_.columns - rank()); }
  View triangle() const { return factor_.column_range(0, rank()); }
  double length(Index column) const { return lengths_[column]; }
  const Vector& scales() const { return scales_; }
  bool is_rescaled() const { return is_rescaled_; }

  // A column's length in the design's own units.
  double size(Index column) const { return lengths_[column] / scales_[column]; }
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
  // Pᵀ, with rows that are padded with zeros.
  Matrix search_vectors() const;
  // The squared length of each row of P.
  void find_leverages(double* leverages) const;

 private:
  class Reader;

  template <class Body>
  void for_each_block_of_vectors(const Body& body) const;

  void run_recurrence();
  Matrix condensed(Index top, Index count) const;

  void run_rounds(Purpose purpose);
  bool run_round();
  bool confirm_dependence();
  Index panel_size(Index taken) const;
  void measure(GramFactor& round, Index end, double* squares) const;
  void measure_projected(GramFactor& round, Index end, double* squares) const;
  bool record_leftovers(const GramFactor& round);
  void absorb(GramFactor& round);

  bool rescale(const Vector& squares);
  void set_lengths(const Vector& squares);
  bool set_aside_weakest();

  const Design& design_;
  Method method_;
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
