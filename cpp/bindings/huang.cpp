#include "abs/huang_solver.hpp"
#include "bindings/arrays.hpp"
#include "linear/least_norm.hpp"

namespace splinefast::bindings {
namespace {

Contiguous<std::uint8_t> add(HuangSolver& solver, const Array& a, const Contiguous<double>& b,
                             double tolerance, double precision, int threads) {
  const View rows = view_of(a);
  require(b.size() == rows.rows, "b needs one value for each equation");
  Contiguous<std::uint8_t> verdicts(rows.rows);
  auto* target = reinterpret_cast<Verdict*>(verdicts.mutable_data());
  const double* values = b.data();
  run(threads, [&] { solver.add(rows, values, tolerance, precision, target); });
  return verdicts;
}

HuangSolver with_unknowns(Index unknowns) {
  constexpr Index too_many = Index{1} << 40;  // for any memory, yet far from overflowing an Index
  require(unknowns > 0 && unknowns < too_many, "the number of unknowns is out of range");
  return HuangSolver(unknowns);
}

HuangSolver from_parts(const Array& search_vectors, const Array& triangle,
                       const Contiguous<double>& uncertainties, const Array& x) {
  return {view_of(search_vectors), view_of(triangle), vector_of(uncertainties),
          view_of(x).transposed()};
}

py::tuple least_norm(const Array& g, const Contiguous<double>& h, double tolerance, int threads) {
  const Inequalities inequalities{view_of(g), h.data(), tolerance};
  require(h.size() == inequalities.g.rows, "h needs one value for each row of g");
  const LeastNorm found = run(threads, [&] { return solve_least_norm(inequalities); });
  return py::make_tuple(found.feasible, array_of(found.x), array_of(found.multipliers));
}

}  // namespace

void bind_huang(py::module_& module) {
  module.def("least_norm", least_norm);
  py::class_<HuangSolver>(module, "HuangSolver")
      .def(py::init(&with_unknowns))
      .def(py::init(&from_parts))
      .def("add", add)
      .def("rank", [](const HuangSolver& self) { return self.huang().rank(); })
      .def("x", [](const HuangSolver& self) { return Array(self.x().columns, self.x().data); })
      .def("search_vectors",
           [](const HuangSolver& self) { return array_of(self.huang().search_vectors()); })
      .def("triangle", [](const HuangSolver& self) { return array_of(self.huang().triangle()); })
      .def("uncertainties",
           [](const HuangSolver& self) { return array_of(self.huang().uncertainties()); });
}

}  // namespace splinefast::bindings
