// Serial dense kernels. Most callers want the threaded forms in dense.hpp.
#pragma once

#include "core/dispatch.hpp"
#include "core/view.hpp"

namespace splinefast {

enum class Update : std::uint8_t { assign, add, subtract };

// Applied during a copy: row i goes to row destination[i], times row_scale[i] and column_scale[j].
// A null pointer leaves that part out.
struct CopyOptions {
  const Index* destination = nullptr;
  const double* row_scale = nullptr;
  const double* column_scale = nullptr;
};

struct DenseKernels {
  // c (=, +=, -=) a b. Rows of b and c are contiguous. Entries of c whose column is less than their
  // row plus `first_diagonal` may or may not be updated.
  void (*multiply)(View a, View b, MutableView c, Update update, Index first_diagonal);
  // Overwrites the top of b with l⁻¹ b, for the lower triangle atop the tall l, and subtracts the
  // rest of l times that from the rest of b. Rows of b are contiguous.
  void (*eliminate)(View l, MutableView b);
  // Rows of the target are contiguous.
  void (*copy)(View source, MutableView target, CopyOptions options);
  double (*dot)(const double* a, const double* b, Index size);
  // target += factor * source
  void (*add_scaled)(double factor, const double* source, double* target, Index size);
  // x = u⁻ᵀ x and x = u⁻¹ x, for the upper triangle of a square u with contiguous rows.
  void (*solve_transposed)(View u, double* x);
  void (*solve_upper)(View u, double* x);
  bool (*all_finite)(View values);
  // Ignores NaN.
  double (*largest_magnitude)(const double* values, Index size);
};

}  // namespace splinefast
