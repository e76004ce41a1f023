// Penalised normal equations in which each set of columns has a prior variance, which restricted
// maximum likelihood (REML) estimates. Variances are in units of the errors'.
#pragma once

#include <span>

#include "core/matrix.hpp"

namespace splinefast::blocks {

struct Equations {
  View gram;               // (columns, columns + 1), with the right side last
  View levels;             // the same for a diagonal block, which has the last of the variances
  const double* diagonal;  // that block's own products
  double squares;          // of the response
  double rows;
  double dispersion;  // the errors' variance, or 0 to estimate it
};

struct Variance {
  double value;
  double least;
  double most;
};

struct Priors {
  Indices owners;  // by column: its variance, or -1 for none
  Vector sizes;    // by column: what multiplies that variance
  std::vector<Variance> variances;
};

struct Mode {
  Vector coefficients;  // of the columns, and then of the levels
  Vector df;            // likewise: each one's share of the trace of the hat matrix
  Matrix factor;        // the columns' covariance is the dispersion times this times its transpose
  Vector level_variances;
  double dispersion = 0;
};

// Updates the variances up to `steps` times, or until each one's logarithm moves by under the
// tolerance, and solves the equations.
Mode solve_mixed(const Equations& equations, Priors& priors, Index steps, double tolerance);

// Some neighbouring columns, which stay only if the log of their Bayes factor reaches the gate. For
// a single chosen term that is half of its squared t statistic.
struct Unit {
  Index first;
  Index count;
  double gate;
  bool is_term;
};

struct Verdict {
  bool is_kept;
  double squares;  // Wald's sum of squares
};

// Drops the unit that is furthest under its gate, judges the others without it, and so on.
std::vector<Verdict> eliminate_units(const Mode& mode, const Priors& priors,
                                     std::span<const Unit> units);

}  // namespace splinefast::blocks
