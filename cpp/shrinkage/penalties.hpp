// How much is shrunk.
#pragma once

#include <cmath>

#include "core/matrix.hpp"

namespace splinefast::shrinkage {

// Each is the errors' variance over a prior variance. It multiplies a term's squared coefficient
// and its sum of squares about the mean, so it does not depend on units.
struct Penalties {
  double lines = infinity;  // on every predictor's line
  double chosen = 0;        // on the terms that a search chose
  // Of the lines' eigenvalues, in their prior. Under 1, small directions are shrunk less than by
  // ridge regression, and over 1 more.
  double exponent = 1;

  bool has_lines() const { return lines < infinity; }
  // The share of a vector that the lines take along a direction with this eigenvalue.
  double share(double value) const { return 1 / (1 + 1 / signal(value)); }
  // Their prior variance along it, over the errors'.
  double signal(double value) const {
    return (exponent == 1 ? value : std::pow(value, exponent)) / lines;
  }
};

}  // namespace splinefast::shrinkage
