// The shortest solution of linear inequalities, by the dual active-set method of Goldfarb and
// Idnani (1983), with modified Huang's search vectors as the basis of the active normals.
//
// From x = 0, it makes the most violated inequality hold while the active ones keep holding, and
// lets go of any whose multiplier reaches zero on the way. The norm grows with each one that
// enters, so no active set comes twice, however degenerate the problem.
#pragma once

#include "abs/factorization.hpp"

namespace splinefast {

// Of a product of two vectors, relative to the sizes of its terms.
inline constexpr double product_error = 16 * epsilon;

// g x ≥ h
struct Inequalities {
  View g;
  const double* h = nullptr;
  // Rows count as parallel, or as dependent, if they are within this share of their lengths.
  double tolerance = default_tolerance;
};

struct LeastNorm {
  bool feasible = true;
  Vector x;
  // u ≥ 0, with gᵀu = x if feasible. Otherwise it proves that there is no x: gᵀu = 0 and hᵀu > 0.
  Vector multipliers;
  Indices active;  // independent rows that hold as equations
};

LeastNorm solve_least_norm(Inequalities inequalities);

// The only column in which a row is not zero, or -1 if it is not a bound on one unknown.
Index bounded_unknown(const double* row, Index size);

}  // namespace splinefast
