// Weighted means and standard deviations, free of overflow and exact for a constant.
#pragma once

#include "core/matrix.hpp"

namespace splinefast {

struct Spread {
  double mean;
  double deviation;  // the root mean square about the mean

  // What brings the deviation to 1. One at rounding level is left there.
  double scale() const;
  // That of these rows and others together. `own` and `others` are their total weights.
  Spread merged(Spread other, double own, double others) const;
};

// Of one column. Weights are positive and at most 1, or null for equal ones.
Spread spread_of(View column, const double* weights);

}  // namespace splinefast
