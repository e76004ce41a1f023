// Which predictors have values so far out that they hide the rest from the cross-products.
#pragma once

#include "gcv/sample.hpp"

namespace splinefast {

// The grid shows where the bulk of a predictor's values lie.
struct Bulk {
  Index predictor;
  double middle;
  double spread;
};

std::vector<Bulk> hidden_bulks(Sample& sample);

}  // namespace splinefast
