// What grids and bases need to know of each column, with exact quantiles and without sorting it.
#pragma once

#include "basis/kernels.hpp"
#include "core/matrix.hpp"

namespace splinefast {

// A column's profile is one row of a matrix, in which its quantiles follow these entries.
enum : Index {
  lower_entry,
  upper_entry,
  rounding_entry,  // values this close are one value
  distinct_entry,  // counted only as far as any degree can tell apart
  median_entry,
  first_quantile_entry
};

// What becomes of quantiles that would make poor knots. With either, probabilities increase.
struct Adjustments {
  // One in a wide gap, where a knot could make a peak that no row supports, moves to the nearer
  // value.
  bool skips_gaps = false;
  // Those that repeat another or an end give way to other values of the column.
  bool spreads_ties = false;
};

// The sorted values of a view, without NaN. Stops early if there are more than `most`.
Vector distinct_values(View values, Index most);

// Fills a row of `profiles` for each column of the finite x. Quantiles interpolate linearly between
// order statistics. Among values that differ by rounding a quantile is the least, so that no knot
// divides them.
void profile_columns(View x, const Vector& probabilities, MutableView profiles,
                     Adjustments adjustments = {});

}  // namespace splinefast
