// The marginal likelihood of some chosen terms beside the shrunk lines, and the penalties that
// maximise it.
#pragma once

#include "shrinkage/penalties.hpp"
#include "shrinkage/spectrum.hpp"

namespace splinefast::shrinkage {

// Deviances that differ by less than this could differ by rounding alone.
inline constexpr double least_gain = 1e-4;

struct Estimate {
  Penalties penalties;
  double deviance = infinity;  // minus twice the log of the evidence, up to a constant
};

// The intercept and the errors' variance are integrated out. Several responses count as one with
// their squares summed, as they do in the search.
class Evidence {
 public:
  // Keeps a reference to the eigenvalues.
  Evidence(const Vector& eigenvalues, TermProducts products, double rows);
  Evidence of_response(Index response) const;

  // With the lines in the model, for one exponent.
  Estimate best(double exponent);
  // Over the chosen terms' penalty alone.
  Estimate best_given(Penalties penalties);

 private:
  void sweep(const Penalties& penalties);
  double deviance(double chosen_penalty);

  const Vector& eigenvalues_;
  double rows_;
  TermProducts products_;  // with the terms at unit length
  double total_squares_;
  Index step_;  // where the last search for the chosen terms' penalty ended

  // With the lines swept out:
  Matrix swept_;
  double swept_squares_ = 0;
  double line_log_determinant_ = 0;
  double line_df_ = 0;
  Matrix lost_;
  Matrix factor_;
};

}  // namespace splinefast::shrinkage
