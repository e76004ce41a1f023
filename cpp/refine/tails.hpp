// One predictor's running sums, which give any truncated power's products in constant time.
#pragma once

#include "refine/cells.hpp"
#include "refine/columns.hpp"

namespace splinefast::refine {

// Cut c is the lowest value of occupied cell c, and has the rows before that cell on its left. A
// place inside a cell counts all its rows as on the left, which is exact if it has one value.
//
// Each cut has the sums of either side about its own value, so that far rows cancel nothing.
class Tails {
 public:
  // Values within `rounding` of each other are never divided.
  Tails(View cells, const double* edges, Index degree, double scale, double rounding);

  Index degree() const { return degree_; }
  Index responses() const { return responses_; }
  double scale() const { return scale_; }
  Index cuts() const { return std::ssize(values_); }
  const Vector& values() const { return values_; }
  // By cut, and then for all the rows: how many are on the left.
  const Vector& counts() const { return counts_; }
  // (cuts, sums), in the order of a cell's.
  View on_side(Index side) const { return side < 0 ? left_ : right_; }

  // The first cut that is not below the place.
  Index cut_at(double place) const;
  // Also gives the column's product with each target.
  Column column(Index power, Index side, double origin, double* targets) const;
  double product(const Column& first, const Column& second) const;

 private:
  Index degree_;
  Index responses_;
  double scale_;
  Vector values_;
  Vector counts_;
  Matrix left_;
  Matrix right_;
};

}  // namespace splinefast::refine
