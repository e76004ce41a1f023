// All that refinement needs of the rows: sums within narrow cells of each predictor that has knots.
// They add over chunks.
#pragma once

#include "basis/basis.hpp"

namespace splinefast::refine {

// The lower edges of cells that each hold one value.
Vector edges_at_values(View column);
// Those of about `count` cells, which divide the steps of the increasing `grid` evenly. The grid
// includes the ends of the range. Each knot is an edge, and the cells beside it are divided again.
Vector edges_between(const Vector& grid, std::span<const Term> terms, Index count);

// A cell is one row of a matrix. With u the scaled distance from its edge, the moments are Σ weight
// × u^order up to twice the degree. Then come Σ weight × target × u^order up to the degree, for
// each response. A target is the response less the other predictors' effects.
enum : Index { lowest_entry, count_entry, first_moment_entry };

constexpr Index sums_per_cell(Index degree, Index responses) {
  return 2 * degree + 1 + responses * (degree + 1);
}

struct Residuals {
  View values;            // (responses, rows), contiguous
  const double* weights;  // or null
};

// `coefficients` is (responses, terms), for one effect's terms, whose last is a knot.
void tally_cells(View column, Residuals residuals, std::span<const Term> terms, View coefficients,
                 const Vector& edges, MutableView cells);

// Calls body(degree) with the degree as a constant, so that loops over the moments unroll.
template <Index candidate = 0, class Body>
void with_degree(Index degree, const Body& body) {
  if (degree == candidate) {
    body(std::integral_constant<Index, candidate>{});
  } else if constexpr (candidate < highest_degree) {
    with_degree<candidate + 1>(degree, body);
  }
}

}  // namespace splinefast::refine
