// Cross-products of two axes' columns, from moments within pairs of bins.
#pragma once

#include <cstdint>

#include "core/dispatch.hpp"
#include "core/view.hpp"

namespace splinefast {

using Bin = std::uint16_t;

// An axis cut at its knots and at its centre. A value's bin is the number of edges not above it,
// and its offset is the scaled distance to the bin's edge on the side of the centre. Without knots
// all values are in bin 1, and their offsets are the first power itself.
struct BinnedAxis {
  const Bin* bins;        // one per row
  const double* offsets;  // one per row
  const double* gaps;     // gaps[b] is the scaled width of bin b, and 0 for the two outer bins
  Index knots;            // there are two more bins than this
  Index left_knots;       // those below the centre
  Index powers;

  SPLINEFAST_INLINE Index bin_count() const { return knots + 2; }
};

// Moments along the second axis are padded to a vector.
SPLINEFAST_INLINE constexpr Index padded_order(Index order) {
  return order <= 2 ? 2 : order <= 4 ? 4 : 8;
}

struct AxisPair {
  BinnedAxis first;
  BinnedAxis second;
  const double* weights;  // or null
  Index rows;
  Index degree;
  double* scratch;  // on a cache line, with room for scratch_size() values
  // Added to. Each side runs over the intercept, then the axis's columns.
  MutableView products;

  // Moments of order 1 are needed even at degree 0, for linear terms.
  SPLINEFAST_INLINE Index order() const { return larger(degree, 1) + 1; }
  SPLINEFAST_INLINE Index table_size() const {
    return first.bin_count() * second.bin_count() * order() * padded_order(order());
  }
  SPLINEFAST_INLINE Index scratch_size() const {
    return table_size() +
           (1 + first.powers + first.knots) * second.bin_count() * padded_order(order());
  }
};

// Vectors over the rows, whose products with one axis's columns are wanted.
struct AxisVectors {
  // Vectors taken in one pass over the rows, so that their moments stay in the first cache.
  static constexpr Index strip = 64;

  BinnedAxis axis;
  Index degree;
  View vectors;     // (rows, vectors). The rows of several are padded to cache lines, with numbers.
  double* scratch;  // on a cache line, with room for scratch_size() values
  // (1 + the axis's columns, vectors), from the intercept on, and padded likewise.
  MutableView products;

  SPLINEFAST_INLINE Index order() const { return larger(degree, 1) + 1; }
  SPLINEFAST_INLINE Index scratch_size() const { return axis.bin_count() * order() * strip; }
};

struct MomentKernels {
  void (*add_products)(const AxisPair& pair);
  void (*project)(const AxisVectors& work);
  // Counts the edges not above each value. `bins` has room for a multiple of 8.
  void (*find_bins)(const double* edges, Index count, const double* x, Index size, Bin* bins);
};

}  // namespace splinefast
