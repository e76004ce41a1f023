// Pivoted Cholesky factorisation of cross-products, which stops where they stop being reliable.
#pragma once

#include <cmath>

#include "core/matrix.hpp"

namespace splinefast {

// Rounding errors in a column's projection are about epsilon times its probe, once finished here.
// The probe is the running solution of Rᵀy = ±lengths, with each sign chosen to make y grow.
inline double finished_probe(double probe, double length) {
  return probe + std::copysign(length, probe);
}

// Columns are named by position, and pivoting moves them. Cross-products are supplied a panel at a
// time, as the rows [taken, end) of an upper trapezoid, so a low rank needs few of them.
class GramFactor {
 public:
  // A squared pivot has a relative error of about epsilon * growth², where growth = probe / pivot.
  static constexpr double largest_growth = 1e6;

  // Only this many entries left of the diagonal are kept at zero. The pages of the rest are never
  // touched, which halves the memory of a large triangle.
  static constexpr Index margin = 24;

  Matrix rows;
  Indices order;
  Index taken = 0;
  double growth = 1;  // the largest so far
  // Other rows over the same positions, whose columns move in step.
  MutableView companion;

  GramFactor(Index capacity, Indices initial_order);

  // Pivots are compared, with each other and with the tolerance, as pivot² * importance.
  void describe(Index position, double squared_length, double importance);
  void forget_scores() { best_score_ = 0; }

  void clear_panel(Index end);
  // Brings newly supplied rows [taken, end) up to date with those already taken.
  void update_panel(Index end);
  // Takes the columns before `end` as they stand. False if one of them is not resolved.
  bool take_in_order(Index end, Index panel_end, double tolerance);
  // Takes pivots from the panel, up to `rank_limit`. True if a new panel could give more.
  bool take_pivots(Index panel_end, Index rank_limit, double tolerance);
  // Moves up to `count` of the best columns, spread evenly among them, to the front.
  void gather_panel(Index first, Index count);

  double residual(Index position) const { return state_(residual_row, position); }
  double probe(Index position) const { return state_(probe_row, position); }
  // What rounding could be hiding of the residual, given the cross-products' relative error.
  double residual_error(Index position, double error) const {
    return error * square(noise(position));
  }

 private:
  enum : Index { residual_row, probe_row, length_row, importance_row, state_rows };

  double noise(Index position) const {
    return finished_probe(probe(position), state_(length_row, position));
  }
  double score(Index position) const {
    return state_(residual_row, position) * state_(importance_row, position);
  }
  Index best_between(Index first, Index end) const;
  bool is_resolved(Index position, double tolerance) const;
  void swap_columns(Index first, Index second, Index height);
  void bring_forward(Index position);
  void take(Index panel_end);

  Matrix state_;
  Index first_pending_ = 0;
  double best_score_ = 0;
};

// Factors cross-products that are all at hand, in their upper triangle.
GramFactor factor_all(View gram, bool pivoting);

}  // namespace splinefast
