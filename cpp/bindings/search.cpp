#include "abs/factorization.hpp"
#include "bindings/terms.hpp"
#include "gcv/automatic_search.hpp"
#include "gcv/candidate_scores.hpp"
#include "gcv/far_values.hpp"
#include "gcv/fixed_search.hpp"
#include "gcv/scores.hpp"
#include "shrinkage/sampler.hpp"
#include "shrinkage/shrunk_search.hpp"

namespace splinefast::bindings {
namespace {

// Row i of `knots` is predictor i's grid, with NaN in any unused places.
Dictionary make_dictionary(const Contiguous<double>& centres, const Contiguous<double>& scales,
                           const Contiguous<Index>& powers, const Array& knots, Index degree,
                           const Contiguous<double>& response_centres,
                           const Contiguous<double>& response_scales, const Weights& tolerances) {
  const View grids = view_of(knots);
  const Index responses = response_centres.size();
  require(centres.size() == grids.rows && scales.size() == grids.rows &&
              powers.size() == grids.rows && response_scales.size() == responses,
          "there must be a centre and a scale for each axis, and powers for each predictor");
  const double* own_tolerances = column_values(tolerances, grids.rows);
  std::vector<Axis> axes;
  axes.reserve(grids.rows + responses);
  for (Index index = 0; index < grids.rows; ++index) {
    axes.push_back({centres.data()[index], scales.data()[index], powers.data()[index],
                    numbers_in(grids, index)});
    if (tolerances) axes.back().coarseness = own_tolerances[index] / default_tolerance;
  }
  for (Index index = 0; index < responses; ++index) {
    axes.push_back({response_centres.data()[index], response_scales.data()[index], 1, {}});
  }
  return {std::move(axes), responses, degree};
}

Rows rows_of(const Array& x, const Array& y, const Weights& weights) {
  const View predictors = view_of(x);
  return {predictors, view_of(y), weights_for(weights, predictors.rows)};
}

// The RSS and the ranks.
template <class Scored, class Projection = std::identity>
py::tuple arrays_of(const std::vector<Scored>& fits, Projection fit_of = {}) {
  Contiguous<double> rss(std::ssize(fits));
  Contiguous<Index> ranks(std::ssize(fits));
  std::ranges::transform(fits, rss.mutable_data(), &Fit::rss, fit_of);
  std::ranges::transform(fits, ranks.mutable_data(), &Fit::rank, fit_of);
  return py::make_tuple(rss, ranks);
}

py::tuple score_any(const Array& x, const Array& y, const Weights& weights, double weight_unit,
                    const Array& knots, Index degree, const Weights& tolerances, int threads) {
  const Rows rows = rows_of(x, y, weights);
  const View candidates = view_of(knots);
  const double* own_tolerances = column_values(tolerances, rows.x.columns);
  check_degree(degree);
  return arrays_of(run(threads, [&] {
    return score_candidates(rows, weight_unit, candidates, degree, own_tolerances);
  }));
}

py::tuple tuple_of(const Model& model) {
  return py::make_tuple(array_of(model.terms), model.fit.rss, model.fit.rank, model.df);
}

py::list list_of(const std::vector<Model>& models) {
  py::list result;
  for (const Model& model : models) result.append(tuple_of(model));
  return result;
}

// A sample together with the arrays that it reads. It serves one call at a time.
class OwningSample {
 public:
  OwningSample(const Dictionary& dictionary, const Array& x, const Array& y, const Weights& weights,
               int threads)
      : arrays_(py::make_tuple(x, y, weights)),
        sample_(dictionary, rows_of(x, y, weights)),
        threads_(threads) {}

  OwningSample(const Dictionary& dictionary, const Array& gram, double scale, const Array& tallies,
               Index rows, int threads)
      : sample_(dictionary, {view_of(gram), scale, view_of(tallies)}, rows), threads_(threads) {}

  py::tuple search_fixed(const Contiguous<Index>& counts, bool is_aligned, double knot_penalty,
                         Index min_segment, bool may_relax, Index keep, py::handle progress) {
    const FixedSearch options{vector_of(counts), is_aligned, knot_penalty,
                              min_segment,       may_relax,  keep};
    const SearchResult result =
        call([&] { return splinefast::search_fixed(sample_, options); }, progress);
    return py::make_tuple(list_of(result.models), result.is_exact);
  }

  py::list search_automatic(const AutomaticSearch& options, Index keep, py::handle progress) {
    require(keep > 0, "at least one model must be kept");
    return list_of(
        call([&] { return splinefast::search_automatic(sample_, options, keep); }, progress));
  }

  py::list search_shrunk(const AutomaticSearch& options, const shrinkage::Prior& prior, Index count,
                         py::handle progress) {
    require(count > 0 && count <= 1000000, "the count of models is out of range");
    const auto search = [&] {
      return count > 1 ? shrinkage::sample_models(sample_, options, prior, count)
                       : std::vector{shrinkage::search_shrunk(sample_, options, prior)};
    };
    py::list result;
    for (const auto& [model, penalties] : call(search, progress)) {
      py::list amounts;
      for (const auto& own : penalties)
        amounts.append(py::make_tuple(own.lines, own.chosen, own.exponent));
      result.append(py::make_tuple(tuple_of(model), amounts));
    }
    return result;
  }

  py::list hidden_bulks(double excess) {
    py::list result;
    for (const Bulk& bulk : call([&] { return splinefast::hidden_bulks(sample_, excess); })) {
      result.append(py::make_tuple(bulk.predictor, bulk.middle, bulk.spread));
    }
    return result;
  }

  py::tuple score(const Array& knots, Index per_predictor) {
    const View candidates = view_of(knots);
    return arrays_of(call([&] { return scores_.of(candidates, per_predictor); }), &Estimate::fit);
  }

  py::tuple root(const Contiguous<Term>& records, double growth_limit) {
    const Terms terms = terms_of(records, sample_.dictionary().predictors());
    const Root root = call([&] { return sample_.root(terms, {growth_limit}); });
    const bool is_coarse = root.source == Root::Source::products_alone;
    Vector tolerances;
    for (const Term& term : terms) {
      const double own = default_tolerance * std::sqrt(sample_.dictionary().rounding_scale(term));
      tolerances.push_back(is_coarse ? std::max(own, products_tolerance) : own);
    }
    return py::make_tuple(array_of(root.matrix), array_of(tolerances));
  }

  py::tuple moments(double scale) {
    const Index size = sample_.dictionary().columns();
    Array gram({size, size});
    const MutableView target = mutable_view_of(gram);
    const View tallies = call([&] {
      sample_.products().prepare_all();
      for (Index row = 0; row < size; ++row) {
        copy(as_row(sample_.products().row(row), size), target.row_range(row, 1),
             {.row_scale = &scale});
      }
      return sample_.products().tallies();
    });
    return py::make_tuple(gram, array_of(tallies));
  }

 private:
  template <class Kernel>
  std::invoke_result_t<Kernel> call(const Kernel& kernel, py::handle progress = {}) {
    return run(
        threads_,
        [&] {
          const std::scoped_lock lock(mutex_);
          return kernel();
        },
        progress);
  }

  py::object arrays_;
  Sample sample_;
  CandidateScores scores_{sample_};
  int threads_;
  std::mutex mutex_;
};

}  // namespace

void bind_search(py::module_& module) {
  module.def("score_candidates", score_any);
  module.attr("tie_tolerance") = tie_tolerance;
  module.def("gcv_of", py::vectorize(gcv_of));
  py::class_<Dictionary>(module, "Dictionary")
      .def(py::init(&make_dictionary), py::arg(), py::arg(), py::arg(), py::arg(), py::arg(),
           py::arg(), py::arg(), py::arg("rtol") = py::none())
      .def("terms", [](const Dictionary& self) {
        return array_of(self.terms(first_indices(self.first_response_column())));
      });
  using Numbers = const Contiguous<double>&;
  py::class_<AutomaticSearch>(module, "AutomaticSearch")
      .def(py::init([](Numbers knot_penalties, Numbers power_penalties, Index min_segment,
                       const Contiguous<Term>& held) {
        return AutomaticSearch{vector_of(knot_penalties), vector_of(power_penalties), min_segment,
                               terms_of(held, knot_penalties.size())};
      }));
  py::class_<shrinkage::Prior>(module, "Prior")
      .def(py::init(
          [](Numbers knot_chances, Numbers power_chances, Numbers spreads, Vector exponents) {
            return shrinkage::Prior{vector_of(knot_chances), vector_of(power_chances),
                                    vector_of(spreads), std::move(exponents)};
          }));
  py::class_<OwningSample>(module, "Sample")
      .def(py::init<const Dictionary&, const Array&, const Array&, const Weights&, int>())
      .def_static("from_moments",
                  [](const Dictionary& dictionary, const Array& gram, double scale,
                     const Array& tallies, Index rows, int threads) {
                    return std::make_unique<OwningSample>(dictionary, gram, scale, tallies, rows,
                                                          threads);
                  })
      .def("search_fixed", &OwningSample::search_fixed)
      .def("search_automatic", &OwningSample::search_automatic)
      .def("hidden_bulks", &OwningSample::hidden_bulks)
      .def("search_shrunk", &OwningSample::search_shrunk)
      .def("score", &OwningSample::score)
      .def("root", &OwningSample::root)
      .def("moments", &OwningSample::moments);
}

}  // namespace splinefast::bindings
