// Exact quantiles of each column, without sorting it.
#pragma once

#include "basis/kernels.hpp"
#include "core/matrix.hpp"

namespace splinefast {

// Counts of distinct values stop here, as no degree can tell more apart.
inline constexpr Index enough_distinct = highest_degree + 2;

// Fills a row of `quantiles` and a count of distinct values for each column of the finite x.
// Quantiles interpolate linearly between order statistics. A range at rounding level is one value.
void describe_columns(View x, const Vector& probabilities, MutableView quantiles, Index* distinct);

}  // namespace splinefast
