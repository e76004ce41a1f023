// One least-squares problem, by the route that suits its shape, penalties and constraints.
#pragma once

#include "abs/solver.hpp"
#include "linear/least_norm.hpp"

namespace splinefast {

struct Settings {
  double tolerance = default_tolerance;
  Method method = Method::automatic;
};

// What was found out about the columns of a design. See Factorization.
struct ColumnFacts {
  Method method;
  Index rank;
  double condition;
  Indices order;
  Vector pivots;

  explicit ColumnFacts(const Factorization& factorization);
};

// Minimises the weighted RSS, and of all the minimisers gives the shortest.
ColumnFacts solve_least_squares(const DenseDesign& design, View b, Settings settings,
                                Solution solution);

// The same, with Σ penaltyⱼ xⱼ² added if there are penalties, and under the constraints if there
// are any. The RSS leaves out the penalty, and the facts are those of the design alone.
ColumnFacts solve_restricted(const DenseDesign& design, View b, const double* penalties,
                             Inequalities constraints, Settings settings, Solution solution);

}  // namespace splinefast
