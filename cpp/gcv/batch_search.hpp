// Exhaustive search that scores candidates in batches, on the dictionary's cross-products.
//
// A candidate then costs the cube of its own size and nothing for the rows, which beats the tree
// when several predictors take a few knots each on many rows.
#pragma once

#include "gcv/tree_search.hpp"

namespace splinefast {

// Item i of the plan is point i of the grid of each of these axes.
std::vector<Ranked> search_in_batches(Sample& sample, const Indices& axes, const Contest& contest);

}  // namespace splinefast
