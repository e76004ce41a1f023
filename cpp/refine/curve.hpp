// The least-squares fit of one predictor's columns to its targets, which columns join and leave.
#pragma once

#include "refine/kernels.hpp"
#include "refine/tails.hpp"

namespace splinefast::refine {

struct Knot {
  double place;
  Index side;
};

// Nothing here depends on the number of rows. A change costs the square of the columns.
class Curve {
 public:
  // Of no columns yet, and with room for this many. Keeps a reference to the tails.
  Curve(const Tails& tails, Index capacity);

  // The targets' sum of squares that the fit accounts for.
  double explained() const { return explained_; }
  // The highest, or -1 without the constant.
  Index powers() const { return std::ssize(columns_) - std::ssize(knots_) - 1; }
  const std::vector<Knot>& knots() const { return knots_; }  // increasing

  // False, and nothing changes, if the other columns all but hold the new one.
  bool add_power(double centre);
  bool add_knot(Knot knot);
  void remove_power();
  void remove_knot(Index index);

  // What one more knot would add to explained() at each cut: the profile of its place. The cuts
  // increase, and no knot is among them.
  void try_knots(Index side, std::span<const Index> cuts, Gains gains);

  // The Gauss–Newton step of all the knots together, above degree 0. Those not `is_free` stay.
  Vector joint_step(const std::vector<bool>& is_free) const;

 private:
  Index size() const { return std::ssize(columns_); }
  double* row(Index index) { return &rows_[index * stride()]; }
  Index stride() const { return capacity_ + tails_->responses(); }
  View factor() const { return {rows_.data(), size(), size(), stride()}; }
  View coordinates() const { return {&rows_[capacity_], size(), tails_->responses(), stride()}; }
  Index position_of(const Knot& knot) const;
  Column project(Index power, Index side, double origin, double* target) const;
  bool add(Index power, Index side, double origin);
  void remove(Index position);

  const Tails* tails_;
  Index capacity_;
  std::vector<Column> columns_;
  std::vector<Knot> knots_;
  // For each column, its row of the lower Cholesky factor, and then each target's coordinate.
  Vector rows_;
  Vector scratch_;
  double explained_ = 0;
};

}  // namespace splinefast::refine
