#include "bindings/arrays.hpp"
#include "components/model.hpp"

namespace splinefast::bindings {
namespace {

// Checks the arguments that fitting and validating share, and runs one of the two.
template <class Kernel>
auto run_on_sample(const Kernel& kernel, const Array& x, const Array& y, const Weights& weights,
                   bool partial, bool scale, Index count, int threads, const Weights& tolerances) {
  using components::Method;
  const View predictors = view_of(x);
  const View responses = view_of(y);
  require(!partial || responses.columns > 0, "partial least squares needs a response");
  require(count >= 0, "the number of components is negative");
  const double* row_weights = weights_for(weights, predictors.rows);
  const double* own_tolerances = column_values(tolerances, predictors.columns);
  const components::Settings settings{partial ? Method::partial : Method::principal, scale,
                                      smaller(count, predictors.columns)};
  return run(threads, [&] {
    return kernel(components::Sample(predictors, responses, row_weights, own_tolerances), settings);
  });
}

py::dict fit_components(const Array& x, const Array& y, const Weights& weights, bool partial,
                        bool scale, Index count, int threads, const Weights& tolerances) {
  using py::literals::operator""_a;
  const auto model =
      run_on_sample(components::fit, x, y, weights, partial, scale, count, threads, tolerances);
  return py::dict("means"_a = array_of(model.means), "deviations"_a = array_of(model.deviations),
                  "directions"_a = array_of(model.directions),
                  "loadings"_a = array_of(model.loadings),
                  "response_loadings"_a = array_of(model.response_loadings),
                  "score_deviations"_a = array_of(model.score_deviations),
                  "predictor_shares"_a = array_of(model.predictor_shares),
                  "response_shares"_a = array_of(model.response_shares),
                  "residual_shares"_a = array_of(model.residual_shares));
}

py::tuple validate_components(const Array& x, const Array& y, const Weights& weights, bool partial,
                              bool scale, Index count, int threads, const Weights& tolerances) {
  require(view_of(y).columns > 0, "cross-validation needs a response");
  const auto result = run_on_sample(components::leave_one_out, x, y, weights, partial, scale, count,
                                    threads, tolerances);
  return py::make_tuple(array_of(result.errors), array_of(result.skipped), result.fewest);
}

Array project_centred(const Array& x, const Contiguous<double>& means, const Array& matrix,
                      int threads) {
  const View rows = view_of(x);
  const View columns = view_of(matrix);
  require(means.size() == rows.columns && columns.rows == rows.columns,
          "X has the wrong number of columns");
  Array result({rows.rows, columns.columns});
  const MutableView target = mutable_view_of(result);
  run(threads, [&] { components::project(rows, means.data(), columns, target); });
  return result;
}

}  // namespace

void bind_components(py::module_& module) {
  const auto define = [&](const char* name, auto function) {
    const py::arg given;
    module.def(name, function, given, given, given, given, given, given, given,
               py::arg("rtol") = py::none());
  };
  define("fit_components", fit_components);
  define("validate_components", validate_components);
  module.def("project_centred", project_centred);
}

}  // namespace splinefast::bindings
