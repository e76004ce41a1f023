#include "bindings/arrays.hpp"
#include "core/cores.hpp"
#include "core/dispatch.hpp"

namespace splinefast::bindings {

void bind_basis(py::module_& module);
void bind_blocks(py::module_& module);
void bind_components(py::module_& module);
void bind_grids(py::module_& module);
void bind_huang(py::module_& module);
void bind_least_squares(py::module_& module);
void bind_refine(py::module_& module);
void bind_search(py::module_& module);

namespace {

// A context manager, within which this thread's kernels share one team of helpers. Starting and
// ending a team for each kernel takes long on a busy machine, where the end must wait its turn.
// The code within must not fork.
struct SharedTeam {
  std::optional<Job> job;
};

void bind_core(py::module_& module) {
  py::register_exception<NotFiniteError>(module, "NotFiniteError", PyExc_ValueError);
  module.def("best_instruction_set", [] { return static_cast<int>(best_instruction_set()); });
  module.def("instruction_set", [] { return static_cast<int>(instruction_set()); });
  module.def("use_instruction_set",
             [](std::uint8_t set) { use_instruction_set(static_cast<InstructionSet>(set)); });
  module.def("default_threads", default_threads);
  module.def("quota_cores", quota_cores);
  module.def("share_threads", share_threads);
  module.def("set_thread_limit", set_thread_limit);
  py::class_<SharedTeam>(module, "SharedTeam")
      .def(py::init())
      .def("__enter__", [](SharedTeam& self) { self.job.emplace(0); })
      .def("__exit__", [](SharedTeam& self, const py::args& /*error*/) { self.job.reset(); });
  module.def("all_finite", [](const Array& array, int threads) {
    const View values = view_of(array);
    return run(threads, [&] { return all_finite(values); });
  });
  module.attr("compiler") = __VERSION__;
}

}  // namespace
}  // namespace splinefast::bindings

PYBIND11_MODULE(_splinefast, module) {
  using namespace splinefast::bindings;
  bind_core(module);
  bind_basis(module);
  bind_blocks(module);
  bind_components(module);
  bind_grids(module);
  bind_huang(module);
  bind_least_squares(module);
  bind_refine(module);
  bind_search(module);
}
