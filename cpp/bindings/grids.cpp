#include "basis/basis.hpp"
#include "basis/grid.hpp"
#include "basis/spread.hpp"
#include "bindings/arrays.hpp"
#include "gcv/axis.hpp"

namespace splinefast::bindings {
namespace {

View profiles_of(const Contiguous<double>& array, Index quantiles = 0) {
  require(array.ndim() == 2 && array.shape(1) >= first_quantile_entry + quantiles,
          "the profiles are too short");
  return {array.data(), array.shape(0), array.shape(1), array.shape(1), 1};
}

Array profile(const Array& x, const Contiguous<double>& probabilities, bool skips_gaps,
              bool spreads_ties, int threads) {
  const View values = view_of(x);
  const Vector wanted = vector_of(probabilities);
  Array result({values.columns, first_quantile_entry + probabilities.size()});
  const MutableView target = mutable_view_of(result);
  run(threads, [&] { profile_columns(values, wanted, target, {skips_gaps, spreads_ties}); });
  return result;
}

Array grids(const Contiguous<double>& table, const Contiguous<double>& shares, bool is_uniform,
            Index degree) {
  const View profiles = profiles_of(table, is_uniform ? 0 : shares.size());
  Array result({profiles.rows, shares.size()});
  place_grids(profiles, is_uniform ? shares.data() : nullptr, degree, mutable_view_of(result));
  return result;
}

Array without_slivers(const Contiguous<double>& table, const Array& given, Index degree) {
  const View profiles = profiles_of(table);
  Array result = array_of(view_of(given));
  const MutableView points = mutable_view_of(result);
  require(points.rows == profiles.rows, "there must be a row of points for each predictor");
  for (Index row = 0; row < points.rows; ++row) {
    std::replace_if(
        points.row(row), points.row(row) + points.columns,
        [&](double point) { return is_sliver(profiles.row(row), point, degree); }, not_a_number);
  }
  return result;
}

// Each vector's sorted, distinct numbers.
Array as_grids(const std::vector<Array>& vectors) {
  std::vector<Vector> lists;
  for (const Array& vector : vectors) {
    const View column = view_of(vector);
    require(column.columns == 1, "a grid must be a vector");
    Vector& points = lists.emplace_back(numbers_in(column.transposed(), 0));
    sort_distinct(points);
  }
  return padded(lists);
}

py::list unpadded(const Array& matrix) {
  const View points = view_of(matrix);
  py::list result(points.rows);
  for (Index row = 0; row < points.rows; ++row) result[row] = array_of(numbers_in(points, row));
  return result;
}

// Centres, scales and counts of powers.
py::tuple place_axes(const Contiguous<double>& table, const Array& grids, Index degree,
                     const std::optional<Contiguous<bool>>& linear) {
  const View profiles = profiles_of(table);
  const View points = view_of(grids);
  require(points.rows == profiles.rows && (!linear || linear->size() == profiles.rows),
          "there must be a row of points for each predictor");
  check_degree(degree);
  Vector centres;
  Vector scales;
  Indices powers;
  for (Index row = 0; row < points.rows; ++row) {
    const Axis axis =
        axis_for(profiles.row(row), numbers_in(points, row), degree, linear && linear->data()[row]);
    centres.push_back(axis.centre);
    scales.push_back(axis.scale);
    powers.push_back(axis.powers);
  }
  return py::make_tuple(array_of(centres), array_of(scales), array_of(powers));
}

// Means and deviations.
py::tuple spreads(const Array& columns, const Weights& weights) {
  const View values = view_of(columns);
  require(values.rows > 0, "there are no rows");
  const double* shares = weights_for(weights, values.rows);
  Vector means;
  Vector deviations;
  run(1, [&] {
    for (Index column = 0; column < values.columns; ++column) {
      const Spread spread = spread_of(values.column_range(column, 1), shares);
      means.push_back(spread.mean);
      deviations.push_back(spread.deviation);
    }
  });
  return py::make_tuple(array_of(means), array_of(deviations));
}

// Each argument has a row of means and one of deviations, and so has the result.
Array merge_spreads(const Array& own, double own_weight, const Array& others, double weight) {
  const View first = view_of(own);
  const View second = view_of(others);
  require(first.rows == 2 && second.rows == 2 && first.columns == second.columns,
          "there must be a mean and a deviation for each column");
  Array result({Index{2}, first.columns});
  const MutableView target = mutable_view_of(result);
  for (Index column = 0; column < first.columns; ++column) {
    const Spread both = Spread{first(0, column), first(1, column)}.merged(
        {second(0, column), second(1, column)}, own_weight, weight);
    target(0, column) = both.mean;
    target(1, column) = both.deviation;
  }
  return result;
}

}  // namespace

void bind_grids(py::module_& module) {
  module.def("profile_columns", profile);
  module.def("place_grids", grids);
  module.def("without_slivers", without_slivers);
  module.def("as_grids", as_grids);
  module.def("unpadded", unpadded);
  module.def("place_axes", place_axes);
  module.def("spreads", spreads);
  module.def("merge_spreads", merge_spreads);
  module.def("standard_scales", py::vectorize([](double mean, double deviation) {
               return Spread{mean, deviation}.scale();
             }));
}

}  // namespace splinefast::bindings
