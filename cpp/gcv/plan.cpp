#include "gcv/plan.hpp"

#include <numeric>

namespace splinefast {

Matrix Plan::endings() const {
  const Index items = std::ssize(successors);
  Matrix counts = Matrix::zeros(depth(), items);
  Vector from_item(items + 1, 1);  // endings of the next level, from each item on
  for (Index level = depth() - 1; level >= 0; --level) {
    for (Index item = levels[level].begin; item < levels[level].end; ++item) {
      counts(level, item) = from_item[successors[item]];
    }
    from_item[items] = 0;
    for (Index item = items - 1; item >= 0; --item) {
      from_item[item] = from_item[item + 1] + counts(level, item);
    }
  }
  return counts;
}

double Plan::size() const {
  if (levels.empty()) return 1;
  const Matrix counts = endings();
  return std::accumulate(counts.row(0), counts.row(0) + counts.columns, 0.0);
}

void Plan::for_each(const std::function<bool(const Indices&)>& visit) const {
  const Matrix counts = endings();
  Indices items(depth());
  const auto walk = [&](const auto& self, Index level, Range range) -> bool {
    for (Index item = range.begin; item < range.end && counts(level, item) > 0; ++item) {
      items[level] = item;
      if (!(level + 1 == depth() ? visit(items) : self(self, level + 1, after(level, item))))
        return false;
    }
    return true;
  };
  walk(walk, 0, levels[0]);
}

Plan plan_for_axis(Sample& sample, Index axis, Index count, Index min_segment) {
  const Dictionary& dictionary = sample.dictionary();
  const Index knots = std::ssize(dictionary.axis(axis).knots);
  const View tallies =
      sample.products().tallies().column_range(dictionary.first_knot_column(axis), knots);
  const auto below = [&](Index knot) { return tallies(0, knot); };
  // Rows on the last knot tell nothing about the slope after it, but do belong to a step.
  const auto above = [&](Index knot) {
    return dictionary.degree() > 0 ? tallies(1, knot) : sample.rows() - below(knot);
  };
  Range range{0, knots};
  while (range.begin < knots && below(range.begin) < min_segment) ++range.begin;
  while (range.end > range.begin && above(range.end - 1) < min_segment) --range.end;

  Plan plan{std::vector<Range>(count, range), Indices(knots)};
  for (Index knot = 0, next = 0; knot < knots; ++knot) {
    next = larger(next, knot + 1);
    while (next < knots && below(next) - below(knot) < min_segment) ++next;
    plan.successors[knot] = next;
  }
  return plan;
}

Plan intersection(Plan first, const Plan& second) {
  for (Index level = 0; level < first.depth(); ++level) {
    first.levels[level].begin = larger(first.levels[level].begin, second.levels[level].begin);
    first.levels[level].end = smaller(first.levels[level].end, second.levels[level].end);
  }
  for (Index item = 0; item < std::ssize(first.successors); ++item) {
    first.successors[item] = larger(first.successors[item], second.successors[item]);
  }
  return first;
}

Plan product(Plan first, const Plan& second) {
  const Index offset = std::ssize(first.successors);
  for (const Range range : second.levels)
    first.levels.push_back({range.begin + offset, range.end + offset});
  for (const Index item : second.successors) first.successors.push_back(item + offset);
  return first;
}

}  // namespace splinefast
