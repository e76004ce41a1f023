// Exhaustive search, as a tree in which each node extends its parent's projection by one item.
#pragma once

#include "gcv/finalists.hpp"
#include "gcv/plan.hpp"

namespace splinefast {

struct TreeSearch {
  const Plan& plan;
  Precision precision;
  Criterion criterion;
  Index keep;
  Finalists::Confirm confirm;
  double share = 0;  // of the whole job, for reports of progress

  // The best candidates, in order.
  std::vector<Ranked> run(const Projection& root) const;
};

}  // namespace splinefast
