#include <tuple>

#include "bindings/terms.hpp"
#include "blocks/mixed.hpp"
#include "blocks/products.hpp"

namespace splinefast::bindings {
namespace {

using Numbers = Contiguous<double>;
// For each block, the input, the size and the nodes of each margin.
using BlockList = std::vector<std::vector<std::tuple<Index, Index, Numbers>>>;
using Directions = std::vector<std::optional<Numbers>>;

blocks::Layout layout_of(const BlockList& list, Index inputs) {
  std::vector<std::vector<blocks::Margin>> margins(list.size());
  for (std::size_t block = 0; block < list.size(); ++block) {
    for (const auto& [input, size, nodes] : list[block]) {
      margins[block].push_back({input, size, vector_of(nodes)});
    }
  }
  return {margins, inputs};
}

View matrix_of(const Numbers& array) {
  require(array.ndim() == 2, "an array has the wrong number of dimensions");
  return {array.data(), array.shape(0), array.shape(1), array.shape(1), 1};
}

std::vector<View> views_of(const Directions& directions) {
  std::vector<View> views;
  for (const auto& own : directions) views.push_back(own ? matrix_of(*own) : View{});
  return views;
}

Array look_up(const Array& x, const BlockList& list, const Numbers& values, int threads) {
  const View rows = view_of(x);
  const blocks::Layout layout = layout_of(list, rows.columns);
  require(values.size() == layout.cells(), "there must be a value for each cell");
  Array result(rows.rows);
  double* target = result.mutable_data();
  run(threads, [&] {
    std::fill_n(target, rows.rows, 0.0);
    blocks::add_lookups(rows, layout, values.data(), target);
  });
  return result;
}

py::tuple products(const Array& x, const Contiguous<Term>& records, const Array& extra,
                   const BlockList& list, const Directions& directions, bool has_diagonal,
                   const Numbers& weights, const Array& right, int threads) {
  const View rows = view_of(x);
  const View sides = view_of(right);
  const blocks::Layout layout = layout_of(list, rows.columns);
  const blocks::Columns columns{
      rows,        terms_of(records, rows.columns), view_of(extra), layout, views_of(directions),
      has_diagonal};
  require(columns.extra.rows == rows.rows && sides.rows == rows.rows &&
              weights.size() == rows.rows && !columns.terms.empty(),
          "there must be terms, and the same rows in every array");
  const blocks::Products result =
      run(threads, [&] { return blocks::products_of(columns, weights.data(), sides); });
  return py::make_tuple(array_of(result.gram), array_of(result.levels));
}

py::list pair_scores(const Array& x, const BlockList& list, const Directions& directions,
                     const Array& errors, int threads) {
  const View rows = view_of(x);
  const View residuals = view_of(errors);
  const blocks::Layout layout = layout_of(list, rows.columns);
  const std::vector<View> views = views_of(directions);
  require(residuals.rows == rows.rows, "there must be residuals for each row");
  py::list result;
  for (const Matrix& sums :
       run(threads, [&] { return blocks::pair_scores(rows, layout, views, residuals); })) {
    result.append(array_of(sums));
  }
  return result;
}

// Each row of `variances` is a Variance, and each of `units` a Unit.
py::tuple solve(const Numbers& gram, const Numbers& levels, const Numbers& diagonal, double squares,
                double rows, double dispersion, const Contiguous<Index>& owners,
                const Numbers& sizes, const Numbers& variances, const Numbers& units, Index steps,
                double tolerance, int threads) {
  const blocks::Equations equations{
      matrix_of(gram), matrix_of(levels), diagonal.data(), squares, rows, dispersion};
  const Index size = equations.gram.rows;
  const View limits = matrix_of(variances);
  const View gates = matrix_of(units);
  require(size > 0 && equations.gram.columns == size + 1 && equations.levels.columns == size + 1 &&
              diagonal.size() == equations.levels.rows && owners.size() == size &&
              sizes.size() == size && limits.columns == 3 && gates.columns == 4 &&
              (limits.rows > 0 || equations.levels.rows == 0),
          "the equations and the priors do not agree");
  blocks::Priors priors{vector_of(owners), vector_of(sizes), {}};
  require(std::ranges::max(priors.owners) < limits.rows, "a column has no such variance");
  for (Index row = 0; row < limits.rows; ++row) {
    priors.variances.push_back({limits(row, 0), limits(row, 1), limits(row, 2)});
  }
  std::vector<blocks::Unit> judged;
  for (Index row = 0, end = 0; row < gates.rows; ++row) {
    require(gates(row, 0) >= end && gates(row, 1) >= 1 && gates(row, 0) + gates(row, 1) <= size,
            "units must be in order, and among the columns");
    judged.push_back({static_cast<Index>(gates(row, 0)), static_cast<Index>(gates(row, 1)),
                      gates(row, 2), gates(row, 3) != 0});
    end = judged.back().first + judged.back().count;
  }

  std::vector<blocks::Verdict> verdicts;
  const blocks::Mode mode = run(threads, [&] {
    blocks::Mode found = blocks::solve_mixed(equations, priors, steps, tolerance);
    if (!judged.empty()) verdicts = blocks::eliminate_units(found, priors, judged);
    return found;
  });
  Vector values;
  Vector wald;
  for (const blocks::Variance& own : priors.variances) values.push_back(own.value);
  for (const blocks::Verdict& own : verdicts) wald.push_back(own.is_kept ? own.squares : -1);
  return py::make_tuple(array_of(mode.coefficients), array_of(mode.df), array_of(mode.factor),
                        array_of(mode.level_variances), mode.dispersion, array_of(values),
                        array_of(wald));
}

}  // namespace

void bind_blocks(py::module_& module) {
  module.def("look_up", look_up);
  module.def("block_products", products);
  module.def("pair_scores", pair_scores);
  module.def("solve_mixed", solve);
}

}  // namespace splinefast::bindings
