// Which sequences of items are candidates.
#pragma once

#include <functional>

#include "gcv/sample.hpp"

namespace splinefast {

struct Range {
  Index begin;
  Index end;
};

// A candidate takes one item from each level's range, each at least the successor of the last.
// Neither end of the ranges may fall from one level to the next.
struct Plan {
  std::vector<Range> levels;
  Indices successors;  // by item

  Index depth() const { return std::ssize(levels); }
  Range after(Index level, Index item) const {
    return {larger(levels[level + 1].begin, successors[item]), levels[level + 1].end};
  }
  // (levels, items): the number of candidates' endings that start with each item at each level.
  Matrix endings() const;
  double size() const;
  // Every candidate, in lexicographic order, for as long as `visit` returns true.
  void for_each(const std::function<bool(const Indices&)>& visit) const;
};

// One predictor's grid as `count` levels, leaving at least `min_segment` rows between two knots,
// or between a knot and an end.
Plan plan_for_axis(Sample& sample, Index axis, Index count, Index min_segment);
// Candidates that both allow. They have the same items and depth.
Plan intersection(Plan first, const Plan& second);
// A candidate of the first, and then one of the second, whose items are numbered after.
Plan product(Plan first, const Plan& second);

}  // namespace splinefast
