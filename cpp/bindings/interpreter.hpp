// Letting go of the GIL and taking it back, in a way that survives the end of the program.
//
// Before 3.14, Python ends a thread that asks for the GIL while the interpreter is finalising, by
// unwinding its stack. In C++ frames that aborts the process. Such a thread waits here instead
// until the process ends, as it does in later versions of Python.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>

namespace splinefast::bindings {

// Makes calls to Python's C API, which throw nothing, so only the end of the thread can unwind
// them. It is not inlined, as in a noexcept caller the process could abort before the guard is
// reached.
template <class Calls>
[[gnu::noinline]] void call_or_wait(const Calls& calls) {
  struct Guard {
    bool has_returned = false;
    ~Guard() {
      while (!has_returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  calls();
  guard.has_returned = true;
}

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  ~WithoutGil() {
    call_or_wait([&] { PyEval_RestoreThread(state_); });
  }
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  // Answers signals, and calls progress(done) if there is one. Throws what either raises.
  void report(pybind11::handle progress, double done) {
    bool has_failed = false;
    call_or_wait([&] {
      PyEval_RestoreThread(state_);
      has_failed = PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
      if (!has_failed && progress && !progress.is_none()) {
        PyObject* result = PyObject_CallFunction(progress.ptr(), "d", done);
        has_failed = result == nullptr;
        Py_XDECREF(result);
      }
      state_ = PyEval_SaveThread();
    });
    if (has_failed) throw PythonError();
  }

  // The error itself stays set in the thread's Python state.
  struct PythonError : std::exception {};

 private:
  PyThreadState* state_;
};

}  // namespace splinefast::bindings
