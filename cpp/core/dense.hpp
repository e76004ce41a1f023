// Dense building blocks, threaded when the work is large. Outputs, and the right operand of a
// product, have contiguous rows.
#pragma once

#include "core/dense_kernels.hpp"
#include "core/matrix.hpp"

namespace splinefast {

// About what multiply() reaches.
inline constexpr double products_per_cycle = 12;

// c (=, +=, -=) a b
void multiply(View a, View b, MutableView c, Update update = Update::assign);
// The same, where only the upper trapezoid of c matters.
void multiply_upper(View a, View b, MutableView c, Update update = Update::assign);

// aᵀa, for any layout of a. Only its upper triangle is sure to be filled in.
Matrix cross_products_of(View a);

// See DenseKernels::eliminate. For a square l this is b = l⁻¹ b.
void eliminate(View l, MutableView b);
// b = u⁻¹ b, for the upper triangle of the square u.
void back_substitute(View u, MutableView b);

// The same two solves for one vector, given an upper triangle with contiguous rows.
inline void solve_transposed(View u, double* x) { kernels<DenseKernels>().solve_transposed(u, x); }
inline void solve_upper(View u, double* x) { kernels<DenseKernels>().solve_upper(u, x); }

inline void copy(View source, MutableView target, CopyOptions options = {}) {
  kernels<DenseKernels>().copy(source, target, options);
}
Matrix copy_of(View source);

inline double dot(const double* a, const double* b, Index size) {
  return kernels<DenseKernels>().dot(a, b, size);
}
inline void add_scaled(double factor, const double* source, double* target, Index size) {
  kernels<DenseKernels>().add_scaled(factor, source, target, size);
}

inline double largest_magnitude(const double* values, Index size) {
  return kernels<DenseKernels>().largest_magnitude(values, size);
}
// The power of two that brings a size to between 1 and 2, or 1 for a size of zero.
double unit_scale(double size);
// The Euclidean length, even where its square is out of range.
double safe_length(const double* values, Index size);

bool all_finite(View values);

}  // namespace splinefast
