#include <memory>

#include "abs/solver.hpp"
#include "bindings/arrays.hpp"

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

// The results for one problem or a stack, as arrays and as pointers that need no GIL.
class Results {
 public:
  Results(const Array& b, Index stack_axes, Index columns)
      : Results(leading_axes(b, stack_axes), columns, b.ndim() > stack_axes + 1,
                view_of(b, stack_axes).columns) {}

  void solve(Index problem, const Solver& solver, View b) const {
    solver.solve(b, {{x_ + problem * columns_ * sides_, columns_, sides_, sides_, 1},
                     rss_ + problem * sides_,
                     compatible_ + problem * sides_});
    const Factorization& factorization = solver.factorization();
    rank_[problem] = factorization.rank();
    condition_[problem] = factorization.condition();
    for (Index position = 0; position < columns_; ++position) {
      order_[problem * columns_ + position] = factorization.order()[position];
      pivots_[problem * columns_ + position] = factorization.pivot(position);
    }
  }

  // x, rss, compatible, rank, condition, order, pivots
  py::list arrays;

 private:
  Results(const Shape& stack, Index columns, bool has_sides, Index sides)
      : columns_(columns), sides_(sides) {
    const Shape by_column = extended(stack, columns);
    const Shape by_side = has_sides ? extended(stack, sides) : stack;
    x_ = allocate<double>(has_sides ? extended(by_column, sides) : by_column);
    rss_ = allocate<double>(by_side);
    compatible_ = allocate<bool>(by_side);
    rank_ = allocate<Index>(stack);
    condition_ = allocate<double>(stack);
    order_ = allocate<Index>(by_column);
    pivots_ = allocate<double>(by_column);
  }

  template <class Value>
  Value* allocate(const Shape& shape) {
    Contiguous<Value> array(shape);
    arrays.append(array);
    return array.mutable_data();
  }

  Index columns_;
  Index sides_;
  double* x_;
  double* rss_;
  bool* compatible_;
  Index* rank_;
  double* condition_;
  Index* order_;
  double* pivots_;
};

py::list least_squares(const Array& a, const Array& b, const Weights& weights, double tolerance,
                       bool intercept, int threads) {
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

  const Results results(b, stack_axes, first_a.columns + (intercept ? 1 : 0));
  const double cycles = 5e3 + first_a.rows * first_a.columns * (4 + first_a.columns / 16.0);
  run(threads, [&] {
    parallel_for(count, worker_count(count, count * cycles), [&](Index problem, int /*worker*/) {
      View matrix = first_a;
      View sides = first_b;
      matrix.data += problem * a_step;
      sides.data += problem * b_step;
      const DenseDesign design(matrix, first_weights + problem * weights_step, intercept);
      results.solve(problem, Solver(design, tolerance), sides);
    });
  });
  return results.arrays;
}

// A solver together with the arrays that it reads.
struct OwningSolver {
  Array a;
  Weights weights;
  Vector rounding_scales;
  std::unique_ptr<DenseDesign> design;
  std::unique_ptr<Solver> solver;

  OwningSolver(Array matrix, Weights row_weights, double tolerance, bool intercept,
               const Weights& rounding, int threads)
      : a(std::move(matrix)), weights(std::move(row_weights)) {
    const View values = view_of(a);
    if (rounding) rounding_scales = vector_of(*rounding);
    require(!rounding || rounding->size() == values.columns + (intercept ? 1 : 0),
            "there must be a rounding scale for each column");
    design = std::make_unique<DenseDesign>(values, weights_for(weights, values.rows), intercept,
                                           rounding ? rounding_scales.data() : nullptr);
    solver = run(threads,
                 [&] { return std::make_unique<Solver>(*design, tolerance, Purpose::direct_use); });
  }

  const Factorization& factorization() const { return solver->factorization(); }

  py::list solve(const Array& b, int threads) const {
    const View sides = view_of(b);
    const Results results(b, 0, design->columns);
    run(threads, [&] { results.solve(0, *solver, sides); });
    return results.arrays;
  }

  Array covariance_factor(bool is_basic, int threads) const {
    Array result({design->columns, factorization().rank()});
    const MutableView target = mutable_view_of(result);
    run(threads, [&] { solver->covariance_factor(target, is_basic); });
    return result;
  }

  Array search_vectors(int threads) const {
    Array result({design->rows, factorization().rank()});
    const MutableView target = mutable_view_of(result);
    run(threads, [&] { factorization().expand(target, nullptr); });
    return result;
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
    run(threads, [&] { factorization().expand({}, target); });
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
  module.def("least_squares", least_squares);
  py::class_<OwningSolver>(module, "Solver")
      .def(py::init<Array, Weights, double, bool, Weights, int>())
      .def("solve", &OwningSolver::solve)
      .def("covariance_factor", &OwningSolver::covariance_factor)
      .def("search_vectors", &OwningSolver::search_vectors)
      .def("leverages", &OwningSolver::leverages)
      .def("rank", [](const OwningSolver& self) { return self.factorization().rank(); })
      .def("lengths", &OwningSolver::lengths)
      .def("root", [](const OwningSolver& self) { return array_of(self.factorization().root()); })
      .def("dependencies", &OwningSolver::dependencies);
}

}  // namespace splinefast::bindings
