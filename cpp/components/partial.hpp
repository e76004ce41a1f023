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
  // The kernel is padded with zeros.
  Index solve(View kernel, View targets, const Vector& emphasis);

  // The same in steps, for a caller that multiplies by K itself. After start(), and for as long as
  // these return true: call is_unfinished(), set images() to residuals() K, and call advance().
  void start(View targets);
  bool is_unfinished(const Vector& emphasis);
  View residuals() const { return residuals_; }
  MutableView images() const { return images_; }
  bool advance(const Vector& emphasis);
  Index count() const { return count_; }

  // The rows that K turns into the first `count` scores.
  Matrix duals(Index count) const;

  // One row for each component.
  Matrix scores;    // orthonormal
  Matrix loadings;  // scores targetsᵀ
  Vector lengths;   // of the scores that weight vectors of length 1 give

 private:
  bool add_score(const Vector& emphasis, Index index);
  void choose_mixture(const Vector& emphasis);
  // Projects rows off some of the scores, and leaves what was taken in overlaps_.
  void project(MutableView rows, View off);

  Index count_ = 0;
  // The residuals are kept at length 1, as they can shrink past the range of a double.
  double shrinkage_ = 1;
  Matrix directions_;
  Matrix history_;  // directions K = history scores
  Matrix residuals_;
  Matrix images_;
  Matrix overlaps_;
  Matrix covariance_;
  Matrix mixture_;
  Eigensolver solver_;
};

}  // namespace splinefast::components
