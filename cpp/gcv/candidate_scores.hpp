// Fits of given candidates, each accurate to about nine digits.
#pragma once

#include "gcv/sample.hpp"

namespace splinefast {

// Row i of `knots` is candidate i: `per_predictor` values for each predictor in turn. Values that
// are not on the predictor's grid, such as NaN, are ignored.
std::vector<Fit> score_candidates(Sample& sample, View knots, Index per_predictor);

}  // namespace splinefast
