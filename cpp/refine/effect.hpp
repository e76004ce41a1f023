// One predictor's knots go to their least-squares places, and those that made up for the grid go.
#pragma once

#include "refine/cells.hpp"

namespace splinefast::refine {

// What may change in an effect. Each allows all that the one before does.
enum class Freedom : std::uint8_t {
  none,
  places,  // of the knots, whose count was given
  knots,   // which may be dropped, as may the powers above the line
  all,
};

struct Rules {
  Index min_segment;
  Freedom freedom;
  // Degrees of freedom beyond the rank.
  double knot_penalty;
  double power_penalty;

  bool is_automatic() const { return freedom > Freedom::places; }
};

// The whole model, before the round.
struct Standing {
  double rss;
  double room;  // rows less degrees of freedom
};

struct Predictor {
  View cells;
  const double* edges;
  double centre;    // of its powers
  double rounding;  // values this close are one value
};

struct Proposal {
  Terms terms;
  double penalty_change;  // in degrees of freedom
  double gain;            // the share by which they lower GCV
};

// New terms for one effect. They are the old ones if its sums cannot resolve those.
Proposal refine_effect(std::span<const Term> terms, const Predictor& predictor, const Rules& rules,
                       Standing standing);

}  // namespace splinefast::refine
