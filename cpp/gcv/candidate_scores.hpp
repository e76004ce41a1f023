// Fits of given candidates, each to a stated accuracy.
#pragma once

#include "gcv/projection.hpp"

namespace splinefast {

class CandidateScores {
 public:
  // `tolerance` is the most relative error in an RSS.
  explicit CandidateScores(Sample& sample, double tolerance = 1e-9)
      : sample_(sample), tolerance_(tolerance) {}

  // Row i of `knots` is candidate i: `per_predictor` values for each predictor in turn. Values that
  // are not on the predictor's grid, such as NaN, are ignored.
  std::vector<Estimate> of(View knots, Index per_predictor);

 private:
  Sample& sample_;
  double tolerance_;
  std::optional<BaseProjection> root_;  // kept for later batches, once one has needed it
};

}  // namespace splinefast
