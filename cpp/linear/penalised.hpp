// Least squares with Σ penaltyⱼ xⱼ² added.
#pragma once

#include "linear/least_squares.hpp"

namespace splinefast {

// A design above an identity whose rows have the penalties for weights, so that no root of a
// penalty is rounded. Keeps a reference to the design.
class PenalisedDesign : public Design {
 public:
  PenalisedDesign(const Design& design, const double* penalties);
  PenalisedDesign(const PenalisedDesign&) = delete;
  PenalisedDesign& operator=(const PenalisedDesign&) = delete;

  void read(Index top, MutableView target, CopyOptions options) const override;
  double rounding_scale(Index column) const override { return design_.rounding_scale(column); }
  double norm_scale(Index column) const override;

 private:
  const Design& design_;
  Vector weights_;
  Vector impulse_;  // a one amid zeros, of which each row of the identity is a window
  double largest_penalty_;
  Matrix products_;
};

// Fills solution.x, and uses the rest of the solution as scratch.
void solve_penalised(const DenseDesign& design, View b, const double* penalties, Settings settings,
                     Solution solution);

}  // namespace splinefast
