// Grids of possible knots: a row for each predictor, with NaN for the points that are dropped.
#pragma once

#include "basis/profile.hpp"

namespace splinefast {

// At the profiles' quantiles, or at these shares of the ranges if any are given. Ties and end
// points are dropped, except that at degree 0 the maximum is a valid knot.
void place_grids(View profiles, const double* shares, Index degree, MutableView points);

// Whether a knot is inside the range only by rounding, so that its truncated power is nothing else.
bool is_sliver(const double* profile, double knot, Index degree);

}  // namespace splinefast
