// Serial kernels for symmetric eigenproblems. Matrices are padded to whole cache lines with finite
// values, which the kernels may change.
#pragma once

#include "core/dispatch.hpp"
#include "core/view.hpp"

namespace splinefast::components {

// first, second = cosine first - sine second, sine first + cosine second
struct Rotation {
  Index first;
  Index second;
  double cosine;
  double sine;
};

// Problems that are diagonalised together: one for each lane of the widest vector.
inline constexpr Index batch_size = 8;

// Up to this size a step on a matrix is soon done, and needs no checkpoint.
inline constexpr Index quick_size = 256;

struct EigenKernels {
  // Reduces a symmetric matrix from its last row up. Row i is left holding a v of i entries, and
  // the reflection is I - v vᵀ. The workspace has three rows as wide as the matrix.
  void (*tridiagonalise)(MutableView matrix, double* diagonal, double* beside,
                         MutableView workspace);
  // Takes each row of `vectors` to the tridiagonal basis, or back from it.
  void (*reflect)(View reflectors, MutableView vectors, bool back);
  void (*rotate)(const Rotation* rotations, Index count, MutableView rows);
  // Each column is one tridiagonal problem. `vectors` has a run of rows for each row of `diagonal`,
  // and is taken to the basis of the eigenvectors. The workspace is aligned, and has the shape of
  // the other three stacked.
  void (*diagonalise)(MutableView diagonal, View beside, MutableView vectors, double* workspace);
};

}  // namespace splinefast::components
