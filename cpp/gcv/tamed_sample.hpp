// A stand-in for data whose extremes hide the rest from the cross-products.
//
// A very far value or a very heavy row acts on a fit as a constraint, and does so just as well when
// it merely outweighs the other rows. So far values are drawn in, in order, and weights are capped.
// The dictionary keeps its columns, so that a model found here names one on the real rows.
#pragma once

#include "gcv/sample.hpp"

namespace splinefast {

struct TamedSample {
  Matrix x;
  Vector weights;
  std::optional<Sample> sample;
};

// Null if the sample needs no taming, or has no rows.
std::unique_ptr<TamedSample> tame(Sample& sample);

}  // namespace splinefast
