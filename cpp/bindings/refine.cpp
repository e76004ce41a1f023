#include "basis/profile.hpp"
#include "bindings/terms.hpp"
#include "refine/round.hpp"

namespace splinefast::bindings {
namespace {

using EdgeArrays = std::vector<Contiguous<double>>;

refine::Edges edges_of(const EdgeArrays& arrays) {
  refine::Edges edges(arrays.size());
  std::ranges::transform(arrays, edges.begin(), vector_of<double>);
  return edges;
}

EdgeArrays arrays_of(const refine::Edges& edges) {
  EdgeArrays arrays;
  arrays.reserve(edges.size());
  for (const Vector& own : edges) arrays.push_back(array_of(own));
  return arrays;
}

// Requires an additive spline of this degree.
Terms spline_terms(const Contiguous<Term>& records, Index predictors, Index degree) {
  Terms terms = terms_of(records, predictors);
  const auto fits = [&](const Term& term) { return term.side == 0 || term.power == degree; };
  require(std::ranges::all_of(terms, fits), "every knot must have the spline's degree");
  return terms;
}

EdgeArrays cut_at_values(const Contiguous<Term>& records, const Array& x, int threads) {
  const View values = view_of(x);
  const Terms terms = terms_of(records, values.columns);
  require(values.rows > 0, "there are no rows");
  return arrays_of(run(threads, [&] { return refine::cut_at_values(terms, values); }));
}

EdgeArrays cut_between(const Contiguous<Term>& records, const Array& points, const Array& table,
                       Index count) {
  const View grids = view_of(points);
  const View profiles = view_of(table);
  require(profiles.rows == grids.rows && profiles.columns >= first_quantile_entry && count > 0,
          "there must be a profile for each grid, and some cells");
  return arrays_of(refine::cut_between(terms_of(records, grids.rows), grids, profiles, count));
}

// The cells and the RSS.
py::tuple tally(const Array& x, const Array& y, const Weights& weights,
                const Contiguous<Term>& records, const Contiguous<double>& factors, Index degree,
                const EdgeArrays& arrays, int threads) {
  const Rows rows{view_of(x), view_of(y), weights_for(weights, view_of(x).rows)};
  const Terms terms = spline_terms(records, rows.x.columns, degree);
  const Index count = std::ssize(terms);
  require(rows.y.rows == rows.x.rows && factors.size() == rows.y.columns * count,
          "each response needs a value for each row, and a coefficient for each term");
  const View coefficients{factors.data(), rows.y.columns, count, count};
  const refine::Edges edges = edges_of(arrays);
  Index height = 0;
  for (const Vector& own : edges) height += std::ssize(own);
  Array cells({height, refine::first_moment_entry + refine::sums_per_cell(degree, rows.y.columns)});
  const MutableView target = mutable_view_of(cells);
  const double rss =
      run(threads, [&] { return refine::tally(rows, terms, coefficients, edges, target); });
  return py::make_tuple(cells, rss);
}

// The terms, and the change in their penalties.
py::tuple propose(const Contiguous<Term>& records, Index degree, const EdgeArrays& arrays,
                  const Contiguous<double>& cells, const Contiguous<double>& centres,
                  const Array& table, Index min_segment, const Contiguous<Index>& freedoms,
                  const Contiguous<double>& knot_penalties,
                  const Contiguous<double>& power_penalties, double rss, double room, Index most,
                  int threads) {
  const View profiles = view_of(table);
  require(profiles.rows == centres.size() && profiles.columns >= first_quantile_entry && most > 0,
          "there must be a centre and a profile for each predictor, and one to change");
  const Terms terms = spline_terms(records, profiles.rows, degree);
  require(cells.ndim() == 2 &&
              cells.shape(1) >= refine::first_moment_entry + refine::sums_per_cell(degree, 1),
          "the cells do not fit the degree");
  const refine::Edges edges = edges_of(arrays);
  const refine::Tallies tallies{edges,
                                {cells.data(), cells.shape(0), cells.shape(1), cells.shape(1)},
                                centres.data(),
                                profiles};
  require(knot_penalties.size() == profiles.rows && power_penalties.size() == profiles.rows &&
              freedoms.size() == profiles.rows,
          "there must be a freedom and penalties for each predictor");
  std::vector<refine::Rules> rules(profiles.rows);
  for (Index index = 0; index < profiles.rows; ++index) {
    rules[index] = {min_segment, static_cast<refine::Freedom>(freedoms.data()[index]),
                    knot_penalties.data()[index], power_penalties.data()[index]};
  }
  const refine::Proposal proposal =
      run(threads, [&] { return refine::propose(terms, tallies, rules, {rss, room}, most); });
  return py::make_tuple(array_of(proposal.terms), proposal.penalty_change);
}

}  // namespace

void bind_refine(py::module_& module) {
  module.def("cut_at_values", cut_at_values);
  module.def("cut_between", cut_between);
  module.def("tally_cells", tally);
  module.def("propose_knots", propose);
}

}  // namespace splinefast::bindings
