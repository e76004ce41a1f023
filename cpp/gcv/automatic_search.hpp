// The search that chooses the predictors, the counts of knots and their places.
#pragma once

#include "gcv/sample.hpp"

namespace splinefast {

struct AutomaticSearch {
  double knot_penalty = 0;
  double power_penalty = 0;  // extra degrees of freedom for each power of a predictor
  Index min_segment = 0;
  Index predictors = 0;  // only this many of the first may enter
};

// The best model found, and then the best of other sizes, up to `keep` in all.
std::vector<Model> search_automatic(Sample& sample, const AutomaticSearch& options, Index keep);

// The models that `count` randomised searches choose, for averaging. Their fits are not confirmed.
std::vector<Model> search_randomised(Sample& sample, const AutomaticSearch& options, Index count);

}  // namespace splinefast
