// Moving one predictor's knots to their least-squares places.
#pragma once

#include "refine/curve.hpp"

namespace splinefast::refine {

struct PlacementRules {
  Index min_segment;
  // For a given count of knots. Each is then tried everywhere, and may lie anywhere in a gap.
  bool is_thorough;
  double tie;        // sums of squares this close differ by rounding
  double tolerance;  // a gain this small is not worth another sweep
};

class Placement {
 public:
  // Keeps a reference to the tails.
  Placement(const Tails& tails, const PlacementRules& rules);

  // Puts one knot in its best place, given the others.
  void place(Curve& curve, Index index);
  // Repeats that for every knot, between joint steps, until little is gained.
  void settle(Curve& curve);

 private:
  // The cuts [first, last], for a knot between two others or the ends of the range.
  struct Window {
    Index first;
    Index last;
    double lower;
    double upper;
    bool is_at_end;
  };
  struct Offer {
    double place;
    double gain;
  };

  Window window(const Knot* before, const Knot* after) const;
  bool allows(const Window& window, Index cut, double place) const;
  Index try_spread(Curve& curve, Index side, const Window& window, Index first, Index last,
                   Offer& best);
  void scan(Curve& curve, Index side, const Window& window, Offer& best);
  bool step_jointly(Curve& curve) const;

  const Tails& tails_;
  PlacementRules rules_;
  Index breadth_;
  Indices cuts_;
  Matrix gains_;
};

}  // namespace splinefast::refine
