// One round of refinement for a whole model: cut, tally the rows, and propose new terms.
//
// Each predictor is treated on its own, with the other effects held. The caller then fits the new
// terms together, and may start another round from there.
#pragma once

#include "gcv/rows.hpp"
#include "refine/effect.hpp"

namespace splinefast::refine {

// For each effect that has knots, the lower edges of its cells. The cells are stacked in that
// order.
using Edges = std::vector<Vector>;

// A cell for each value in these rows, which makes the sums exact wherever a knot is.
Edges cut_at_values(const Terms& terms, View x);
// About `count` cells for each, given every predictor's grid (with NaN) and profile.
Edges cut_between(const Terms& terms, View grids, View profiles, Index count);

// Fills the cells, for the (responses, terms) coefficients. Returns the RSS.
double tally(const Rows& rows, const Terms& terms, View coefficients, const Edges& edges,
             MutableView cells);

struct Tallies {
  const Edges& edges;
  View cells;
  const double* centres;  // by predictor
  View profiles;
};

// Only the `most` effects that gain most change. Their gains are added. Rules are by predictor.
Proposal propose(const Terms& terms, const Tallies& tallies, std::span<const Rules> rules,
                 Standing standing, Index most);

}  // namespace splinefast::refine
