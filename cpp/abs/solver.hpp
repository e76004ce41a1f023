// Least squares on a modified-Huang factorisation, refined in double-double arithmetic.
#pragma once

#include <optional>

#include "abs/factorization.hpp"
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

// Keeps a reference to the design.
class Solver {
 public:
  explicit Solver(const Design& design, double tolerance = default_tolerance,
                  Purpose purpose = Purpose::refinement);

  const Factorization& factorization() const { return factorization_; }

  // The minimum-norm solution for each column of b.
  void solve(View b, Solution solution) const;
  // Fills the (columns, rank) F for which σ²FFᵀ is the covariance of that solution.
  void covariance_factor(MutableView target) const;

 private:
  Factorization factorization_;
  Matrix tableau_;
  std::optional<MinimumNorm> minimum_norm_;
};

}  // namespace splinefast
