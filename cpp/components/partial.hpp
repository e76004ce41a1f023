// Partial least squares on the kernel K = F Fᵀ of a factor.
#pragma once

#include "components/eigen.hpp"

namespace splinefast::components {

// Gives the components of NIPALS. Scores and residuals are projected twice off all earlier scores,
// as the short recurrences lose orthogonality within ten components on spectra.
class PartialLeastSquares {
 public:
  PartialLeastSquares(Index size, Index responses, Index most);

  // Returns how many components there are: `most`, unless nothing is left to explain before that.
  Index solve(View kernel, View targets, const Vector& emphasis);

  // One row for each component.
  Matrix scores;    // orthonormal
  Matrix duals;     // scores = duals K
  Matrix loadings;  // scores targetsᵀ
  Vector lengths;   // of the scores that weight vectors of length 1 give

 private:
  void choose_direction(View kernel, const Vector& emphasis, Index index);
  // Projects rows off the first `count` scores, and leaves what was taken in overlaps_.
  void project(MutableView rows, Index count);

  Matrix columns_;  // the scores, transposed
  Matrix history_;  // directions K = history scores
  Matrix residuals_;
  Matrix images_;
  Matrix overlaps_;
  Matrix covariance_;
  Matrix mixture_;
  Eigensolver solver_;
};

}  // namespace splinefast::components
