// Constrained least squares on a small matrix of any rank, by a primal active-set method.
//
// It never inverts the matrix, so it is as accurate as the solver. But each step is a
// factorisation, so it wants a good start.
#pragma once

#include <set>

#include "linear/least_norm.hpp"

namespace splinefast {

// Minimises |r x − c| under g x ≥ h. Columns of r and rows of g have sizes near 1, or are zero.
class PrimalMethod {
 public:
  // Keeps the views. Their rows are padded with zeros.
  PrimalMethod(View r, const double* c, Inequalities inequalities);

  // Moves a feasible x, which is one padded row, to a minimum. The working rows hold as equations
  // at the start and at the end. Returns whether that minimum is known to be the only one.
  bool run(MutableView x, Indices& working);

 private:
  class Face;

  Vector residuals(View x) const;
  Index find_blocking(View x, View step, const Indices& working, double& share) const;
  Index find_leaving(const Vector& multipliers, const Indices& working, double noise,
                     bool is_stalled);

  View r_;
  const double* c_;
  Inequalities inequalities_;
  Indices unknowns_;  // for each row, see bounded_unknown
  std::set<Indices> visited_;
};

}  // namespace splinefast
