// A predictor or a response, in the coordinates that keep its columns well conditioned.
#pragma once

#include "basis/profile.hpp"

namespace splinefast {

// Its columns are the powers 1, 2, ..., then one for each knot.
struct Axis {
  double centre = 0;
  double scale = 1;
  Index powers = 1;
  Vector knots;           // increasing
  double coarseness = 1;  // the tolerance that its dtype calls for, over that of a double

  Index width() const { return powers + std::ssize(knots); }
  // See Design::rounding_scale.
  double rounding_scale() const { return square(coarseness) * (1 + square(2 * centre * scale)); }
};

// Centres and scales a predictor, and leaves out powers that could only repeat others.
Axis axis_for(const double* profile, Vector knots, Index degree, bool is_linear);

}  // namespace splinefast
