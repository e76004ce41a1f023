// Least squares on a factorisation, refined in double-double arithmetic.
#pragma once

#include <optional>

#include "abs/refinement.hpp"

namespace splinefast {

// Keeps a reference to the design.
class Solver {
 public:
  explicit Solver(const Design& design, double tolerance = default_tolerance,
                  Purpose purpose = Purpose::refinement, Method method = Method::automatic);

  const Factorization& factorization() const { return factorization_; }

  // The minimum-norm solution for each column of b.
  void solve(View b, Solution solution, Stores stores = {}) const;
  // Fills the (columns, rank) F for which σ²FFᵀ is the covariance of that solution, or of the
  // basic one, which is 0 on the dependent columns.
  void covariance_factor(MutableView target, bool is_basic = false) const;

 private:
  Factorization factorization_;
  Matrix tableau_;
  std::optional<MinimumNorm> minimum_norm_;
};

}  // namespace splinefast
