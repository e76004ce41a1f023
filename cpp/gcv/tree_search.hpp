// Exhaustive search, as a tree in which each node extends its parent's projection by one item.
#pragma once

#include "gcv/finalists.hpp"
#include "gcv/plan.hpp"

namespace splinefast {

// What an exhaustive search is to find.
struct Contest {
  const Plan& plan;
  Criterion criterion;
  Index keep;
  Finalists::Confirm confirm;
  double share = 0;  // of the whole job, for reports of progress
};

// The best candidates, in order.
std::vector<Ranked> search_tree(const Projection& root, Precision precision,
                                const Contest& contest);
// About how long one candidate takes, for each row of the root.
double tree_cycles(Index width, Index depth);

}  // namespace splinefast
