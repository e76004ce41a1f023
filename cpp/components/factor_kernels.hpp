// Serial kernels behind Factor. They hold each column of the data as a contiguous row.
#pragma once

#include "components/reflector.hpp"
#include "core/dispatch.hpp"

namespace splinefast::components {

// Rows of data that are absorbed at a time. One column of them fills eight of the widest registers.
inline constexpr Index block_height = 64;

struct FactorKernels {
  // Adds Σ shares[i] x(i, j) to means[j], and raises peaks[j] to the largest |x(i, j)|.
  void (*survey)(View x, const double* shares, double* means, double* peaks);
  // columns(j, i) = (columns(j, i) units[j] - shifts[j]) roots[i]
  void (*centre)(MutableView columns, const double* units, const double* shifts,
                 const double* roots);
  // Updates the triangle of a QR factorisation with `block_height` more rows, which it destroys.
  void (*absorb)(MutableView triangle, MutableView columns);
  // Reflects each (heads[j], row j of tails), and stores the new tail's sum of squares. All tails
  // are padded with zeros to whole cache lines.
  void (*reflect)(Reflector reflector, double* heads, MutableView tails, double* squares);
};

}  // namespace splinefast::components
