#include "refine/round.hpp"

#include <cmath>

#include "basis/profile.hpp"
#include "basis/reach.hpp"

namespace splinefast::refine {
namespace {

// One predictor's run of a model's terms.
struct Effect {
  Index predictor;
  Index first;
  Index count;

  std::span<const Term> of(const Terms& terms) const {
    return std::span(terms).subspan(first, count);
  }
};

// The terms are the intercept, and then each predictor's powers and knots in turn.
std::vector<Effect> knotted_effects(std::span<const Term> terms) {
  std::vector<Effect> effects;
  for_each_effect(terms.subspan(1), [&](Index first, std::span<const Term> own) {
    if (own.back().side != 0) effects.push_back({own[0].predictor, 1 + first, std::ssize(own)});
  });
  return effects;
}

// Each effect's part of the cells.
template <class Cells>
std::vector<Cells> split(Cells cells, const Edges& edges, Index effects) {
  require(std::ssize(edges) == effects, "there must be edges for each predictor with knots");
  std::vector<Cells> parts;
  Index top = 0;
  for (const Vector& own : edges) {
    require(!own.empty() && top + std::ssize(own) <= cells.rows, "the cells do not fit the edges");
    parts.push_back(cells.row_range(top, std::ssize(own)));
    top += std::ssize(own);
  }
  return parts;
}

template <class Body>
void in_parallel(Index count, double cycles, const Body& body) {
  parallel_for(count, worker_count(count, cycles),
               [&](Index index, int /*worker*/) { body(index); });
}

// (responses, rows)
Matrix residuals_of(const Rows& rows, const Terms& terms, View coefficients) {
  const double everywhere[] = {-infinity, infinity};
  const double no_reach[reach_entries] = {0, 0, -1};
  Matrix residuals(rows.y.columns, rows.x.rows);
  for (Index response = 0; response < residuals.rows; ++response) {
    double* own = residuals.row(response);
    evaluate_spline(rows.x, terms, coefficients.row(response), {everywhere, rows.x.columns, 2, 0},
                    {no_reach, rows.x.columns, reach_entries, 0}, own);
    for (Index row = 0; row < rows.x.rows; ++row) own[row] = rows.y(row, response) - own[row];
  }
  return residuals;
}

}  // namespace

Edges cut_at_values(const Terms& terms, View x) {
  const std::vector<Effect> effects = knotted_effects(terms);
  Edges edges(effects.size());
  in_parallel(std::ssize(effects), 20.0 * x.rows * effects.size(), [&](Index index) {
    edges[index] = edges_at_values(x.column_range(effects[index].predictor, 1));
  });
  return edges;
}

Edges cut_between(const Terms& terms, View grids, View profiles, Index count) {
  Edges edges;
  for (const Effect& effect : knotted_effects(terms)) {
    const double upper = profiles(effect.predictor, upper_entry);
    Vector grid{profiles(effect.predictor, lower_entry)};
    for (Index place = 0; place < grids.columns; ++place) {
      const double point = grids(effect.predictor, place);
      if (point > grid.back() && point < upper) grid.push_back(point);
    }
    grid.push_back(upper);
    edges.push_back(edges_between(grid, effect.of(terms), count));
  }
  return edges;
}

double tally(const Rows& rows, const Terms& terms, View coefficients, const Edges& edges,
             MutableView cells) {
  const std::vector<Effect> effects = knotted_effects(terms);
  const std::vector<MutableView> parts = split(cells, edges, std::ssize(effects));
  const Matrix residuals = residuals_of(rows, terms, coefficients);
  in_parallel(std::ssize(effects), 30.0 * rows.x.rows * effects.size(), [&](Index index) {
    const Effect& effect = effects[index];
    tally_cells(rows.x.column_range(effect.predictor, 1), {residuals, rows.weights},
                effect.of(terms), coefficients.column_range(effect.first, effect.count),
                edges[index], parts[index]);
  });
  double rss = 0;
  for (Index response = 0; response < residuals.rows; ++response) {
    for (Index row = 0; row < residuals.columns; ++row)
      rss += square(residuals(response, row)) * (rows.weights != nullptr ? rows.weights[row] : 1);
  }
  return rss;
}

Proposal propose(const Terms& terms, const Tallies& tallies, std::span<const Rules> rules,
                 Standing standing, Index most) {
  const std::vector<Effect> effects = knotted_effects(terms);
  const Index count = std::ssize(effects);
  const std::vector<View> parts = split(tallies.cells, tallies.edges, count);
  std::vector<Proposal> proposals(count);
  in_parallel(count, 30.0 * tallies.cells.rows + 2e4 * terms.size(), [&](Index index) {
    const Index own = effects[index].predictor;
    const Predictor predictor{parts[index], tallies.edges[index].data(), tallies.centres[own],
                              tallies.profiles(own, rounding_entry)};
    proposals[index] = refine_effect(effects[index].of(terms), predictor, rules[own], standing);
  });

  Indices order = first_indices(count);
  std::ranges::stable_sort(order, {}, [&](Index index) { return -proposals[index].gain; });
  order.resize(smaller(most, count));
  // From the back, so that the earlier effects keep their places.
  std::ranges::sort(order, std::greater{});
  Proposal whole{terms, 0, 0};
  for (const Index index : order) {
    const auto first = whole.terms.begin() + effects[index].first;
    const Terms& own = proposals[index].terms;
    whole.terms.insert(whole.terms.erase(first, first + effects[index].count), own.begin(),
                       own.end());
    whole.penalty_change += proposals[index].penalty_change;
    whole.gain += proposals[index].gain;
  }
  return whole;
}

}  // namespace splinefast::refine
