// Rules out most of the last three levels of a search on single columns, at a few operations a
// candidate. What it lets through is scored on the columns themselves.
#pragma once

#include "gcv/plan.hpp"
#include "gcv/projection.hpp"

namespace splinefast {

class TripleFilter {
 public:
  TripleFilter(const Projection& shape, const Plan& plan, Precision precision);

  // For a projection whose items [begin, end of the plan) are still to be chosen from.
  void reset(const Projection& projection, Index begin);
  // The second items that, after this first, might lead to an RSS under the limit.
  std::span<const Index> middles(Index first, double rss_limit);

 private:
  const Plan& plan_;
  Precision precision_;
  Index begin_ = 0;
  double rss_error_ = 0;
  Matrix storage_;
  Indices successors_;
  Indices middles_;
  TripleScreen screen_{};
};

}  // namespace splinefast
