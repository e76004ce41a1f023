// The modified Huang recurrence on vectors that are all at hand, taking the largest first.
#pragma once

#include "abs/huang.hpp"

namespace splinefast {

// Vectors are taken a panel at a time. All that wait are projected off each finished panel, which
// is Ha and shows which are the largest. Those chosen for a panel are then projected again.
class PivotedHuang {
 public:
  // The rows are padded with zeros. They are overwritten by the search vectors.
  explicit PivotedHuang(Matrix vectors);

  // Vectors are compared by priority × squared length, and one whose squared length has fallen to
  // its floor is dependent. Both lists are in the vectors' first order. The first `fixed` vectors
  // are taken as they stand. Call this once.
  void run(const Vector& priorities, const Vector& floors, Index rank_limit, Index fixed = 0);

  Index rank() const { return rank_; }
  // The vectors by position: those taken, then the dependent ones.
  const Indices& order() const { return order_; }
  View search_vectors() const { return vectors_.row_range(0, rank_); }
  // (vectors, rank), by position: each vector on the search vectors. It is zero above the diagonal.
  View coefficients() const { return coefficients_.column_range(0, rank_); }
  // The squared length of what is left of a vector that has not been taken.
  double residual(Index position) const { return states_[position].residual; }

 private:
  struct State {
    double residual;
    double measured;  // the residual when it was last summed, and not just updated
    double priority = 0;
    double floor = 0;

    double score(double left) const { return left > floor ? left * priority : 0; }
  };

  void measure(Index position);
  void swap(Index first, Index second);
  Index gather_panel(Index most, bool spread, double& best);
  void take_panel(Index count, double least_score);
  void project_rest(Index first);

  Matrix vectors_;
  Matrix coefficients_;
  Matrix scratch_;
  Matrix trial_;
  Indices order_;
  Indices eligible_;
  std::vector<State> states_;
  Index rank_ = 0;
};

}  // namespace splinefast
