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

// Those whose far values have squares that outweigh all the others' by more than `excess`.
std::vector<Bulk> hidden_bulks(Sample& sample, double excess);

}  // namespace splinefast
