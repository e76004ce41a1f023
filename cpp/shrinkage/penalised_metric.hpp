// The inner product that is left once the shrunk lines are swept out.
#pragma once

#include "shrinkage/penalties.hpp"
#include "shrinkage/spectrum.hpp"

namespace splinefast::shrinkage {

// Least squares on some terms under this metric is the penalised fit of those and all the lines.
class PenalisedMetric : public Metric {
 public:
  PenalisedMetric(const TermPool& pool, Spectrum& spectrum, Penalties penalties);

  Penalties penalties() const { return penalties_; }
  void set_chosen_penalty(double penalty);
  // By term: what its penalty multiplies. Zero for the held terms and the responses.
  const Vector& variations() const { return variations_; }

  const Vector& squared_lengths() const override { return squared_lengths_; }
  void find_products(Index term, double* target) const override;

 private:
  struct Scratch {
    Matrix coordinates;
    Matrix lost;
    Matrix taken;
  };

  void sweep(Index axis, Scratch& scratch);

  const Spectrum& spectrum_;
  Penalties penalties_;
  Vector shares_;  // by direction: what the lines take
  Vector swept_;   // squared lengths before the chosen terms' penalty
  Vector variations_;
  Vector squared_lengths_;
};

}  // namespace splinefast::shrinkage
