// Iterates x += (RᵀR)⁻¹ AᵀW(b − Ax) on the independent columns.
//
// With x, the residual and the gradient all in double-double, it converges to the exact solution of
// the given numbers, whatever the size of the residual. Coefficients are by position and in the
// factorisation's units, and each side is scaled to about 1.
#pragma once

#include "abs/exact_products.hpp"
#include "abs/minimum_norm.hpp"

namespace splinefast {

// The caller's storage for the results.
struct Solution {
  MutableView x;     // (columns, right-hand sides)
  double* rss;       // one per right-hand side
  bool* compatible;  // likewise: whether the equations hold to rounding; may be null
  // If given, each RSS is for its side times this, which can keep it from overflowing.
  const double* rss_scales = nullptr;
};

// A residual this small, against the length of b, is rounding.
inline constexpr double rounding_level = 1e-13;

// What a caller who solves many times may have kept, to spare passes over the matrix.
struct Stores {
  const ExactProducts* products = nullptr;
  // If given, the solution comes from these and is not refined.
  const Matrix* search_vectors = nullptr;
};

// Copies the columns of b to padded rows, times the roots of the weights.
Matrix weighted_sides(const Design& design, View b);

class Refinement {
 public:
  // Takes a first step in plain precision.
  Refinement(const Factorization& factorization, View b, Stores stores = {});

  // Steps that move the fit by no more than `ignored` times the length of b are not taken.
  void converge(double ignored = 0);
  // Converges to the least norm. The fit comes first: a side keeps its basic solution if that norm
  // would spoil it.
  void converge_to(const MinimumNorm& minimum_norm);
  // False if the stored products were too coarse for the last digits.
  bool is_certain() const;
  void report(Solution solution) const;

 private:
  enum : Index { scale_row, length_row, last_step_row, basic_rss_row, basic_size_row, side_rows };

  double* high(Index side) const { return x_.row(2 * side); }
  double* low(Index side) const { return x_.row(2 * side + 1); }
  double& rss(Index side) const { return sums_(2 * side, rank_); }
  double contribution(Index side, Index position) const;
  double contributions(Index side) const;

  double scale_of(Index side) const;
  void start_from(View search_vectors);
  void measure(bool has_x);
  void read_block(Index top, Index height, MutableView block) const;
  void measure_share(Index share, bool has_x);
  double find_step(Index side);
  void take_step(Index side);
  double error_allowed(Index side) const;
  void minimise_norm(const MinimumNorm& minimum_norm);
  bool is_spoiled(Index side, double inexactness) const;

  const Factorization& factorization_;
  const Design& design_;
  View b_;
  Index sides_;
  Index rank_;
  Index used_;  // the leading positions, outside which x is zero
  Indices positions_;
  RowBlocks blocks_;
  Matrix x_;     // a high and a low row for each side
  Matrix sums_;  // the same for each worker and side: the gradient, then the RSS
  Matrix by_side_;
  Stores stores_;
  Matrix projections_;  // from the stored products: a high and a low row for each side
  Matrix only_block_;   // kept between passes if the design has no other
  Vector step_;
};

}  // namespace splinefast
