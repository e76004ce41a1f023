// Exact quantiles of each column, without sorting it.
#pragma once

#include "basis/kernels.hpp"
#include "core/matrix.hpp"

namespace splinefast {

// Counts of distinct values stop here, as no degree can tell more apart.
inline constexpr Index enough_distinct = highest_degree + 2;

// The first entries of a column's description. Its quantiles follow.
enum : Index { lower_entry, upper_entry, rounding_entry, first_quantile_entry };

// Fills a row of `descriptions` and a count of distinct values for each column of the finite x.
// Quantiles interpolate linearly between order statistics. Values within the column's rounding of
// each other are one value, and a quantile among them is the least, so that no knot divides them.
void describe_columns(View x, const Vector& probabilities, MutableView descriptions,
                      Index* distinct);

}  // namespace splinefast
