#include "basis/forms.hpp"
#include "basis/reach.hpp"
#include "basis/textbook.hpp"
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

// The most that an index is checked against, where no array gives their number.
constexpr Index most_predictors = 1 << 30;

Terms terms_on(const Contiguous<Term>& records, Index predictors) {
  require(predictors > 0 && predictors < most_predictors,
          "the number of predictors is out of range");
  return terms_of(records, predictors);
}

// (models, predictors, knots), padded with NaN.
Array knots_of(const std::vector<Contiguous<Term>>& models, Index predictors) {
  std::vector<Vector> lists;
  for (const Contiguous<Term>& model : models) {
    std::ranges::move(knots_in(terms_on(model, predictors), predictors), std::back_inserter(lists));
  }
  Array rows = padded(lists);
  return rows.reshape({std::ssize(models), predictors, rows.shape(1)});
}

py::tuple to_textbook(const Contiguous<Term>& records, Index predictors, Index degree,
                      double centre) {
  const TextbookMap map = textbook_map(terms_on(records, predictors), predictors, degree, centre);
  return py::make_tuple(array_of(map.rows), array_of(map.terms), array_of(map.values), map.height);
}

// The distinct terms, and where each model's are among them.
py::tuple union_of(const std::vector<Contiguous<Term>>& models) {
  Terms terms;
  for (const Contiguous<Term>& model : models) {
    std::ranges::copy(terms_of(model, most_predictors), std::back_inserter(terms));
  }
  const Indices places = merge_terms(terms);
  py::list parts;
  for (auto first = places.begin(); const Contiguous<Term>& model : models) {
    parts.append(array_of(Indices(first, first + model.size())));
    first += model.size();
  }
  return py::make_tuple(array_of(terms), parts);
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
  module.def("textbook_map", to_textbook);
  module.def("union_of", union_of);
}

}  // namespace splinefast::bindings
