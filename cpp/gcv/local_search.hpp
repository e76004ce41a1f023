// Improves a free layout by placing one predictor's knots exactly, given all the others.
#pragma once

#include "gcv/tree_search.hpp"

namespace splinefast {

struct LocalSearch {
  const Plan& plan;           // the product of the predictors' plans
  std::vector<Range> levels;  // by predictor: its levels of the plan
  Precision precision;
  Criterion criterion;

  // The candidates passed through on the way from `start` to a local optimum, ending with that.
  std::vector<Indices> run(const Projection& root, const Indices& start) const;
};

}  // namespace splinefast
