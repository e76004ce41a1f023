#include <memory>
#include <tuple>

#include "bindings/arrays.hpp"
#include "linear/least_squares.hpp"
#include "linear/ridge_path.hpp"

namespace splinefast::bindings {
namespace {

using Shape = std::vector<Index>;

Method method_of(int code) {
  require(code >= 0 && code <= static_cast<int>(Method::huang), "there is no such method");
  return static_cast<Method>(code);
}

// The results for one problem or a stack, in arrays that can be filled without the GIL.
class Results {
 public:
  Results(const Array& b, Index stack_axes, Index columns)
      : is_stack_(stack_axes > 0),
        columns_(columns),
        sides_(view_of(b, stack_axes).columns),
        x_(shape_of(b, stack_axes, columns, true)),
        rss_(shape_of(b, stack_axes, std::nullopt, true)),
        compatible_(shape_of(b, stack_axes, std::nullopt, true)),
        order_(shape_of(b, stack_axes, columns, false)),
        pivots_(shape_of(b, stack_axes, columns, false)),
        ranks_(is_stack_ ? b.shape(0) : 1),
        methods_(ranks_.size()),
        conditions_(ranks_.size()) {}

  Solution solution(Index problem) const {
    return {{x_.data + problem * columns_ * sides_, columns_, sides_, sides_, 1},
            rss_.data + problem * sides_,
            compatible_.data + problem * sides_};
  }

  void record(Index problem, const ColumnFacts& facts) {
    ranks_[problem] = facts.rank;
    conditions_[problem] = facts.condition;
    methods_[problem] = static_cast<Index>(facts.method);
    std::ranges::copy(facts.order, order_.data + problem * columns_);
    std::ranges::copy(facts.pivots, pivots_.data + problem * columns_);
  }

  // x, rss, compatible, rank, condition, order, pivots, method
  py::tuple finish() const {
    const auto by_problem = [&](const auto& values) {
      return is_stack_ ? py::object(array_of(values)) : py::cast(values[0]);
    };
    return py::make_tuple(x_.array, rss_.array, compatible_.array, by_problem(ranks_),
                          by_problem(conditions_), order_.array, pivots_.array,
                          by_problem(methods_));
  }

 private:
  template <class Value>
  struct Output {
    explicit Output(Shape shape) : array(std::move(shape)), data(array.mutable_data()) {}
    Contiguous<Value> array;
    Value* data;
  };

  // The axes of b, with its rows replaced by the columns or left out, and its sides if wanted.
  static Shape shape_of(const Array& b, Index stack_axes, std::optional<Index> columns,
                        bool by_side) {
    Shape shape(b.shape(), b.shape() + (by_side ? b.ndim() : stack_axes + 1));
    if (columns) {
      shape[stack_axes] = *columns;
    } else {
      shape.erase(shape.begin() + stack_axes);
    }
    return shape;
  }

  bool is_stack_;
  Index columns_;
  Index sides_;
  Output<double> x_;
  Output<double> rss_;
  Output<bool> compatible_;
  Output<Index> order_;
  Output<double> pivots_;
  Indices ranks_;
  Indices methods_;
  Vector conditions_;
};

// g, h, and the tolerance on the rows of g.
using Constraints = std::optional<std::tuple<Array, Contiguous<double>, double>>;

py::tuple least_squares(const Array& a, const Array& b, const Weights& weights, double tolerance,
                        bool intercept, int threads, int method, const Weights& rounding,
                        const Weights& penalties, const Constraints& constraints) {
  const Index stack_axes = a.ndim() == 3 ? 1 : 0;
  const View first_a = view_of(a, stack_axes);
  const View first_b = view_of(b, stack_axes);
  const Index count = stack_axes > 0 ? a.shape(0) : 1;
  require(stack_axes == 0 || b.shape(0) == count, "a and b must be stacks of one size");
  require(!weights || weights->size() == first_a.rows || weights->size() == count * first_a.rows,
          "weights need one value for each row");
  const Index a_step = stack_axes * stride_of(a, 0);
  const Index b_step = stack_axes * stride_of(b, 0);
  const double* first_weights = weights ? weights->data() : nullptr;
  const Index weights_step = weights && weights->size() > first_a.rows ? first_a.rows : 0;
  const Index columns = first_a.columns + (intercept ? 1 : 0);
  const double* rounding_scales = column_values(rounding, columns);
  const double* column_penalties = column_values(penalties, columns);
  const Settings settings{tolerance, method_of(method)};
  Inequalities inequalities;
  if (constraints) {
    const auto& [g, h, row_tolerance] = *constraints;
    inequalities = {view_of(g), h.data(), row_tolerance};
    require(h.size() == inequalities.g.rows, "h needs one value for each row of g");
  }

  Results results(b, stack_axes, columns);
  constexpr double cycles_per_problem = 5e3;
  const double cycles_per_value = 4 + first_a.columns / 16.0;  // to refine, and to factor
  const double cycles = cycles_per_problem + first_a.rows * first_a.columns * cycles_per_value;
  run(threads, [&] {
    parallel_for(count, worker_count(count, count * cycles), [&](Index problem, int /*worker*/) {
      View matrix = first_a;
      View sides = first_b;
      matrix.data += problem * a_step;
      sides.data += problem * b_step;
      const DenseDesign design(matrix, first_weights + problem * weights_step, intercept,
                               rounding_scales);
      results.record(problem, solve_restricted(design, sides, column_penalties, inequalities,
                                               settings, results.solution(problem)));
    });
  });
  return results.finish();
}

// x, df, gcv, loo
py::tuple ridge_path(const Array& a, const Array& b, const Weights& weights,
                     const Contiguous<double>& penalties, double tolerance, const Weights& rounding,
                     int threads) {
  const View matrix = view_of(a);
  const View sides = view_of(b);
  const DenseDesign design(matrix, weights_for(weights, matrix.rows), false,
                           column_values(rounding, matrix.columns));
  const Vector values = vector_of(penalties);
  const Index count = std::ssize(values);
  Array x({count, matrix.columns, sides.columns});
  Array df(count);
  Array gcv({count, sides.columns});
  Array loo({count, sides.columns});
  const RidgePath path{x.mutable_data(), df.mutable_data(), mutable_view_of(gcv),
                       mutable_view_of(loo)};
  run(threads, [&] { find_ridge_path(design, sides, values, tolerance, path); });
  return py::make_tuple(x, df, gcv, loo);
}

// A solver together with the arrays that it reads.
struct OwningSolver {
  Array a;
  Weights weights;
  Weights rounding_scales;
  std::unique_ptr<DenseDesign> design;
  std::unique_ptr<Solver> solver;
  // Made when first wanted, and set only while the GIL is held.
  std::unique_ptr<ExactProducts> products;
  std::unique_ptr<Matrix> vectors;
  std::optional<ColumnFacts> facts;
  Index sides_refined = 0;

  OwningSolver(Array matrix, Weights row_weights, double tolerance, bool intercept,
               Weights rounding, int threads, int method)
      : a(std::move(matrix)),
        weights(std::move(row_weights)),
        rounding_scales(std::move(rounding)) {
    const View values = view_of(a);
    const Index columns = values.columns + (intercept ? 1 : 0);
    design = std::make_unique<DenseDesign>(values, weights_for(weights, values.rows), intercept,
                                           column_values(rounding_scales, columns));
    solver = run(threads, [&] {
      return std::make_unique<Solver>(*design, tolerance, Purpose::direct_use, method_of(method));
    });
  }

  const Factorization& factorization() const { return solver->factorization(); }

  // Another thread may be making the same, and may be using its own by the time this is done.
  template <class Store, class Make>
  const Store* kept(std::unique_ptr<Store>& store, int threads, const Make& make) {
    if (!store) {
      auto made = run(threads, [&] { return std::make_unique<Store>(make()); });
      if (!store) store = std::move(made);
    }
    return store.get();
  }

  py::tuple solve(const Array& b, int threads, bool refine) {
    const View sides = view_of(b);
    Stores stores;
    if (refine) sides_refined += sides.columns;
    if (!refine) {
      stores.search_vectors =
          kept(vectors, threads, [&] { return factorization().search_vectors(); });
    } else if (ExactProducts::would_pay(factorization(), sides_refined)) {
      stores.products = kept(products, threads, [&] { return ExactProducts(factorization()); });
    }
    Results results(b, 0, design->columns);
    run(threads, [&] { solver->solve(sides, results.solution(0), stores); });
    if (!facts) facts.emplace(factorization());
    results.record(0, *facts);
    return results.finish();
  }

  Array covariance_factor(bool is_basic, int threads) const {
    Array result({design->columns, factorization().rank()});
    const MutableView target = mutable_view_of(result);
    run(threads, [&] { solver->covariance_factor(target, is_basic); });
    return result;
  }

  Array search_vectors(int threads) const {
    auto found =
        run(threads, [&] { return std::make_unique<Matrix>(factorization().search_vectors()); });
    const View view = found->transposed();
    const py::capsule owner(found.get(), [](void* matrix) { delete static_cast<Matrix*>(matrix); });
    std::ignore = found.release();
    constexpr Index size = sizeof(double);
    return {{view.rows, view.columns}, {size, view.column_stride * size}, view.data, owner};
  }

  Array dependencies(int threads) const {
    Array result({design->columns, design->columns - factorization().rank()});
    const MutableView target = mutable_view_of(result);
    run(threads, [&] { find_null_vectors(factorization(), target); });
    return result;
  }

  Array leverages(int threads) const {
    Array result(design->rows);
    double* target = result.mutable_data();
    run(threads, [&] { factorization().find_leverages(target); });
    return result;
  }
};

}  // namespace

void bind_least_squares(py::module_& module) {
  using namespace py::literals;
  module.def("least_squares", least_squares, "a"_a, "b"_a, "weights"_a, "rtol"_a, "intercept"_a,
             "threads"_a, "method"_a = 0, "rounding_scales"_a = py::none(),
             "penalties"_a = py::none(), "constraints"_a = py::none());
  module.def("ridge_path", ridge_path);
  py::class_<OwningSolver>(module, "Solver")
      .def(py::init<Array, Weights, double, bool, Weights, int, int>(), "a"_a, "weights"_a,
           "rtol"_a, "intercept"_a, "rounding_scales"_a, "threads"_a, "method"_a = 0)
      .def("solve", &OwningSolver::solve, "b"_a, "threads"_a, "refine"_a = true)
      .def("covariance_factor", &OwningSolver::covariance_factor)
      .def("search_vectors", &OwningSolver::search_vectors)
      .def("leverages", &OwningSolver::leverages)
      .def("rank", [](const OwningSolver& self) { return self.factorization().rank(); })
      .def("root", [](const OwningSolver& self) { return array_of(self.factorization().root()); })
      .def("dependencies", &OwningSolver::dependencies);
}

}  // namespace splinefast::bindings
