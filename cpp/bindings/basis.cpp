#include "basis/forms.hpp"
#include "basis/reach.hpp"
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

// The arguments that describe a spline, checked against the rows that it is to take.
struct SplineAt {
  View x;
  Terms terms;
  View coefficients;  // (splines, terms)
  View bounds;
  View reaches;

  SplineAt(const Array& rows, const Contiguous<Term>& records, const Contiguous<double>& factors,
           const Array& ends, const Array& limits)
      : x(view_of(rows)),
        terms(terms_of(records, x.columns)),
        coefficients(factors.ndim() == 1 ? view_of(factors).transposed() : view_of(factors)),
        bounds(view_of(ends)),
        reaches(view_of(limits)) {
    check_reaches(reaches, x.columns);
    require(coefficients.columns == std::ssize(terms) && bounds.rows == x.columns &&
                bounds.columns == 2,
            "there must be a coefficient for each term, and two bounds for each predictor");
  }
};

Array evaluate(const Array& x, const Contiguous<Term>& records,
               const Contiguous<double>& coefficients, const Array& bounds, const Array& limits,
               int threads) {
  const SplineAt at(x, records, coefficients, bounds, limits);
  require(at.coefficients.rows == 1, "there must be one spline");
  Array result(at.x.rows);
  double* target = result.mutable_data();
  run(threads, [&] {
    evaluate_spline(at.x, at.terms, at.coefficients.data, at.bounds, at.reaches, target);
  });
  return result;
}

Array forms(const Array& x, const Contiguous<Term>& records, const Contiguous<double>& coefficients,
            const Array& bounds, const Array& limits, const Array& factor, const Weights& scales,
            int threads) {
  const SplineAt at(x, records, coefficients, bounds, limits);
  const View matrix = view_of(factor);
  require(matrix.rows > 0 && matrix.rows == std::ssize(at.terms),
          "the factor must have a row for each term");
  const double* term_scales = weights_for(scales, matrix.rows);
  Array result({first_value_row + at.coefficients.rows, at.x.rows});
  const MutableView target = mutable_view_of(result);
  run(threads, [&] {
    evaluate_forms(at.x, at.terms, at.bounds, at.reaches, at.coefficients, matrix, term_scales,
                   target);
  });
  return result;
}

// For each of some splines on these ranges, whose terms are among those of the root.
std::vector<Array> reaches_of(
    const Array& design, const Contiguous<Term>& records, const Array& ends,
    const std::vector<std::pair<Contiguous<Term>, Contiguous<double>>>& splines, int threads) {
  const View root = view_of(design);
  const View bounds = view_of(ends);
  const Terms all = terms_of(records, bounds.rows);
  require(root.rows > 0 && !all.empty() && root.columns == std::ssize(all) && bounds.columns == 2,
          "the root must have a column for each term, and each predictor two bounds");
  const std::vector<Guide> guides =
      run(threads, [&] { return find_guides(root, all, bounds.rows); });
  std::vector<Array> results;
  for (const auto& [own, coefficients] : splines) {
    const Terms terms = terms_of(own, bounds.rows);
    require(!terms.empty() && coefficients.size() == std::ssize(terms),
            "there must be a coefficient for each term");
    Array& reaches = results.emplace_back(Array({bounds.rows, Index{reach_entries}}));
    place_reaches(terms, coefficients.data(), bounds, guides, mutable_view_of(reaches));
  }
  return results;
}

// (models, predictors, knots), padded with NaN. Each model's terms are in order of knot.
Array knots_of(const std::vector<Contiguous<Term>>& models, Index predictors) {
  require(predictors > 0 && predictors < 1 << 30, "the number of predictors is out of range");
  std::vector<Vector> lists(models.size() * predictors);
  for (Index model = 0; model < std::ssize(models); ++model) {
    for (const Term& term : terms_of(models[model], predictors)) {
      if (term.side != 0) lists[model * predictors + term.predictor].push_back(term.origin);
    }
  }
  Array rows = padded(lists);
  return rows.reshape({std::ssize(models), predictors, rows.shape(1)});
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
  module.def("evaluate_forms", forms);
  module.def("reaches_of", reaches_of);
  module.def("knots_of", knots_of);
}

}  // namespace splinefast::bindings
