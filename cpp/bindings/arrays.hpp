// What every binding shares: NumPy arrays as views, and running a kernel without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "bindings/interpreter.hpp"
#include "core/dense.hpp"
#include "core/errors.hpp"
#include "core/parallel.hpp"

namespace splinefast::bindings {

namespace py = pybind11;

// NPY_ARRAY_ALIGNED. An array that is not, as after some deserialisers, is copied.
inline constexpr int aligned = 0x0100;
// Any layout of float64. Other dtypes are the Python layer's to convert.
using Array = py::array_t<double, aligned>;
template <class Value>
using Contiguous = py::array_t<Value, py::array::c_style | aligned>;

using Weights = std::optional<Contiguous<double>>;

// Null if there are none.
inline const double* weights_for(const Weights& weights, Index rows) {
  require(!weights || weights->size() == rows, "there must be one weight for each row");
  return weights ? weights->data() : nullptr;
}

// Null if there are none.
inline const double* column_values(const Weights& values, Index columns) {
  require(!values || values->size() == columns, "there must be one value for each column");
  return values ? values->data() : nullptr;
}

// In elements. NumPy leaves the stride of an axis of length one unspecified.
inline Index stride_of(const Array& array, Index axis) {
  return array.shape(axis) > 1 ? array.strides(axis) / static_cast<Index>(sizeof(double)) : 1;
}

// The axes from `first_axis` on. A single axis is a column.
inline View view_of(const Array& array, Index first_axis = 0) {
  const Index axes = array.ndim() - first_axis;
  require(axes == 1 || axes == 2, "an array has the wrong number of dimensions");
  return {array.data(), array.shape(first_axis), axes == 2 ? array.shape(first_axis + 1) : 1,
          stride_of(array, first_axis), axes == 2 ? stride_of(array, first_axis + 1) : 1};
}

inline MutableView mutable_view_of(Array& array, Index first_axis = 0) {
  const View view = view_of(array, first_axis);
  return {array.mutable_data(), view.rows, view.columns, view.row_stride, view.column_stride};
}

template <class Value>
std::vector<Value> vector_of(const Contiguous<Value>& array) {
  return {array.data(), array.data() + array.size()};
}

// One row, without the NaNs that pad it.
inline Vector numbers_in(View padded, Index row) {
  Vector numbers;
  numbers.reserve(padded.columns);
  for (Index column = 0; column < padded.columns; ++column) {
    if (!std::isnan(padded(row, column))) numbers.push_back(padded(row, column));
  }
  return numbers;
}

template <class Value>
Contiguous<Value> array_of(const std::vector<Value>& values) {
  Contiguous<Value> result(std::ssize(values));
  std::copy(values.begin(), values.end(), result.mutable_data());
  return result;
}

inline Array array_of(View values) {
  Array result({values.rows, values.columns});
  copy(values, mutable_view_of(result));
  return result;
}

// The lists as rows, filled out with NaN.
inline Array padded(const std::vector<Vector>& lists) {
  Index width = 0;
  for (const Vector& list : lists) width = larger(width, std::ssize(list));
  Array result({std::ssize(lists), width});
  double* row = result.mutable_data();
  for (const Vector& list : lists) {
    row = std::fill_n(std::ranges::copy(list, row).out, width - std::ssize(list), not_a_number);
  }
  return result;
}

// Runs the kernel without the GIL, answering Ctrl-C and passing the share done to `progress`.
template <class Kernel>
auto run(int threads, const Kernel& kernel, py::handle progress = {}) {
  try {
    WithoutGil released;
    const Job job(threads, [&](double done) { released.report(progress, done); });
    return kernel();
  } catch (...) {
    // A helper's exception may have come first, but Python's own is the one to raise.
    if (PyErr_Occurred() != nullptr) throw py::error_already_set();
    throw;
  }
}

}  // namespace splinefast::bindings
