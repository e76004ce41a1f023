// Fits of any sets of knots, which need not lie on a grid.
#pragma once

#include "gcv/sample.hpp"

namespace splinefast {

// Row i of `knots` is candidate i: the same number of places for each predictor in turn, with NaN
// in unused ones. Each RSS is the mean of the responses', in their units, times `weight_unit`.
// `tolerances` are the predictors' own, or null.
std::vector<Fit> score_candidates(const Rows& rows, double weight_unit, View knots, Index degree,
                                  const double* tolerances = nullptr);

}  // namespace splinefast
