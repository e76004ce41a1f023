// Fits of given candidates, each accurate to about nine digits.
#pragma once

#include "gcv/projection.hpp"

namespace splinefast {

class CandidateScores {
 public:
  // The most relative error in an RSS.
  static constexpr double error = 1e-9;

  explicit CandidateScores(Sample& sample) : sample_(sample) {}

  // Row i of `knots` is candidate i: `per_predictor` values for each predictor in turn. Values that
  // are not on the predictor's grid, such as NaN, are ignored.
  std::vector<Fit> of(View knots, Index per_predictor);

 private:
  Sample& sample_;
  std::optional<BaseProjection> root_;  // kept for later batches, once one has needed it
};

}  // namespace splinefast
