#include <memory>
#include <tuple>

#include "bindings/arrays.hpp"
#include "linear/least_squares.hpp"
#include "linear/ridge_path.hpp"

namespace splinefast::bindings {
namespace {

using Shape = std::vector<Index>;

Shape leading_axes(const Array& array, Index count) {
  return {array.shape(), array.shape() + count};
}

Shape extended(Shape shape, Index size) {
  shape.push_back(size);
  return shape;
}

Method method_of(int code) {
  require(code >= 0 && code <= static_cast<int>(Method::huang), "there is no such method");
  return static_cast<Method>(code);
}

// The results for one problem or a stack, in arrays that can be filled without the GIL.
class Results {
 public:
  Results(const Array& b, Index stack_axes, Index columns)
      : Results(leading_axes(b, stack_axes), columns, b.ndim() > stack_axes + 1,
                view_of(b, stack_axes).columns) {}

  Solution solution(Index problem) const {
    return {{x_ + problem * columns_ * sides_, columns_, sides_, sides_, 1},
            rss_ + problem * sides_,
            compatible_ + problem * sides_};
  }

  void record(Index problem, const ColumnFacts& facts) {
    ranks_[problem] = facts.rank;
    conditions_[problem] = facts.condition;
    methods_[problem] = static_cast<Index>(facts.method);
    std::ranges::copy(facts.order, order_ + problem * columns_);
    std::ranges::copy(facts.pivots, pivots_ + problem * columns_);
  }

  // x, rss, compatible, rank, condition, order, pivots, method
  py::tuple finish() const {
    const auto by_problem = [&](const auto& values) {
      return is_stack_ ? py::object(array_of(values)) : py::cast(values[0]);
    };
    return py::make_tuple(arrays_[0], arrays_[1], arrays_[2], by_problem(ranks_),
                          by_problem(conditions_), arrays_[3], arrays_[4], by_problem(methods_));
  }

 private:
  Results(const Shape& stack, Index columns, bool has_sides, Index sides)
      : is_stack_(!stack.empty()),
        columns_(columns),
        sides_(sides),
        ranks_(is_stack_ ? stack[0] : 1),
        methods_(ranks_.size()),
        conditions_(ranks_.size()) {
    const Shape by_column = extended(stack, columns);
    const Shape by_side = has_sides ? extended(stack, sides) : stack;
    x_ = allocate<double>(0, has_sides ? extended(by_column, sides) : by_column);
    rss_ = allocate<double>(1, by_side);
    compatible_ = allocate<bool>(2, by_side);
    order_ = allocate<Index>(3, by_column);
    pivots_ = allocate<double>(4, by_column);
  }

  template <class Value>
  Value* allocate(Index slot, const Shape& shape) {
    Contiguous<Value> array(shape);
    arrays_[slot] = array;
    return array.mutable_data();
  }

  bool is_stack_;
  Index columns_;
  Index sides_;
  Indices ranks_;
  Indices methods_;
  Vector conditions_;
  py::object arrays_[5];
  double* x_;
  double* rss_;
  bool* compatible_;
  Index* order_;
  double* pivots_;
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
  const double cycles = 5e3 + first_a.rows * first_a.columns * (4 + first_a.columns / 16.0);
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
  Vector rounding_scales;
  std::unique_ptr<DenseDesign> design;
  std::unique_ptr<Solver> solver;
  // Made when first wanted, and set only while the GIL is held.
  std::unique_ptr<ExactProducts> products;
  std::unique_ptr<Matrix> vectors;
  Index sides_solved = 0;

  OwningSolver(Array matrix, Weights row_weights, double tolerance, bool intercept,
               const Weights& rounding, int threads, int method)
      : a(std::move(matrix)), weights(std::move(row_weights)) {
    const View values = view_of(a);
    if (rounding) rounding_scales = vector_of(*rounding);
    column_values(rounding, values.columns + (intercept ? 1 : 0));
    design = std::make_unique<DenseDesign>(values, weights_for(weights, values.rows), intercept,
                                           rounding ? rounding_scales.data() : nullptr);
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
    if (!refine) {
      stores.search_vectors =
          kept(vectors, threads, [&] { return factorization().search_vectors(); });
    } else if (sides_solved += sides.columns;
               ExactProducts::would_pay(factorization(), sides_solved)) {
      stores.products = kept(products, threads, [&] { return ExactProducts(factorization()); });
    }
    Results results(b, 0, design->columns);
    run(threads, [&] {
      solver->solve(sides, results.solution(0), stores);
      results.record(0, ColumnFacts(factorization()));
    });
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
    Array result({factorization().rank(), design->columns - factorization().rank()});
    const MutableView target = mutable_view_of(result);
    run(threads, [&] { find_dependencies(factorization(), target); });
    return result;
  }

  Array leverages(int threads) const {
    Array result(design->rows);
    double* target = result.mutable_data();
    run(threads, [&] { factorization().find_leverages(target); });
    return result;
  }

  Array lengths() const {
    Array result(design->columns);
    for (Index column = 0; column < design->columns; ++column) {
      result.mutable_at(column) = factorization().length(column) / factorization().scales()[column];
    }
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
      .def("lengths", &OwningSolver::lengths)
      .def("root", [](const OwningSolver& self) { return array_of(self.factorization().root()); })
      .def("dependencies", &OwningSolver::dependencies);
}

}  // namespace splinefast::bindings
