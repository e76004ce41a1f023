#include "bindings/terms.hpp"

namespace splinefast::bindings {
namespace {

void fill(const Array& x, const Contiguous<Term>& records, Array out, int threads) {
  const View values = view_of(x);
  const Terms terms = terms_of(records, values.columns);
  const MutableView target = mutable_view_of(out);
  require(target.rows == values.rows && target.columns == std::ssize(terms),
          "out has the wrong shape");
  run(threads, [&] { fill_basis(values, terms, target); });
}

Array evaluate(const Array& x, const Contiguous<Term>& records,
               const Contiguous<double>& coefficients, const Array& bounds, double reach,
               int threads) {
  const View values = view_of(x);
  const Terms terms = terms_of(records, values.columns);
  const View ends = view_of(bounds);
  require(
      coefficients.size() == std::ssize(terms) && ends.rows == values.columns && ends.columns == 2,
      "there must be a coefficient for each term, and two bounds for each predictor");
  Array result(values.rows);
  double* target = result.mutable_data();
  const double* factors = coefficients.data();
  run(threads, [&] { evaluate_spline(values, terms, factors, ends, reach, target); });
  return result;
}

}  // namespace

void bind_basis(py::module_& module) {
  PYBIND11_NUMPY_DTYPE(Term, predictor, power, side, origin, scale);
  module.attr("term_dtype") = py::dtype::of<Term>();
  module.def("fill_basis", fill, py::arg(), py::arg(), py::arg().noconvert(), py::arg());
  module.def("textbook_terms", [](const std::vector<Array>& knots, Index degree) {
    std::vector<View> views(knots.size());
    std::ranges::transform(knots, views.begin(), [](const Array& own) { return view_of(own); });
    return array_of(textbook_terms(views, degree));
  });
  module.def("evaluate_spline", evaluate);
}

}  // namespace splinefast::bindings
