// The solver's inner loops.
#pragma once

#include "core/dispatch.hpp"
#include "core/view.hpp"

namespace splinefast {

// One step of a pivoted factorisation. Every row starts on a cache line and is padded to one.
struct PivotStep {
  View pending;  // earlier rows of the factor that `row` has not been updated for
  double* row;
  Index position;
  double pivot;
  double growth;  // this pivot's entry in the solution of the probe system
  double* residual;
  double* probe;
  const double* importance;
};

// One block of rows of the equations, transposed, with a and b padded by zeros to a cache line.
// The last three views hold double-doubles: a high and then a low row for each side.
struct ResidualBlock {
  View a;                 // (columns, rows)
  Index gradient_size;    // the leading columns for which that is wanted
  View b;                 // (sides, rows)
  const double* weights;  // (rows), or null
  View x;                 // of the columns, or empty for x = 0 and plain double precision
  MutableView sums;       // of the gradient, and then the RSS
  MutableView scratch;    // of the rows, padded likewise
};

// A product in double-double. The sums are a high and a low row, and so are the factors unless
// they have only one.
struct ExactProduct {
  View a;                 // with contiguous rows or columns
  View factors;           // one for each row of a
  double size;            // times a column's length, a bound on Σ |factor × entry|
  const double* lengths;  // one for each column of a
  MutableView sums;       // likewise
};

// A dependency larger than this, in the caller's units, is exchanged for its reciprocal.
inline constexpr double largest_entry = 32;

// Which dependencies are left unused.
struct Negligible {
  double noise;
  double cancellation;  // the most, among the columns' contributions, that a smaller norm may cost
};

// How the dependent columns depend on one independent column, all at unit length.
struct DependencyRow {
  double* entries;
  const double* dependent_sizes;  // their lengths in the caller's units
  Index count;
  double size;
  Negligible negligible;
};

struct SolverKernels {
  // Turns a row of cross-products into a row of the factor, and returns the largest
  // residual * importance that is left.
  double (*take_pivot)(const PivotStep& step);
  // Adds aᵀW(b − ax), and the weighted sum of squares of b − ax, to the sums.
  void (*add_gradients)(const ResidualBlock& block);
  // Adds factorsᵀ a to the sums.
  void (*add_products)(const ExactProduct& product);
  // Given b in the first of three padded rows, adds bᵀWb to the double-double in the (2, 1) `sum`,
  // and returns its root. If there are weights, leaves Wb as a double-double in the other rows.
  double (*weigh)(MutableView rows, const double* weights, MutableView sum);
  // Clears negligible entries. Returns the index of the largest that is too large, or -1.
  Index (*clean_row)(const DependencyRow& row);
};

// Adds to a double-double by Knuth's two-sum.
SPLINEFAST_INLINE void add_exactly(double& high, double& low, double value) {
  const double total = high + value;
  const double part = total - high;
  low += (high - (total - part)) + (value - part);
  high = total;
}

// Adds each later run of `height` rows to the first. Rows are high and low parts in turn.
SPLINEFAST_INLINE void gather_sums(MutableView sums, Index height) {
  for (Index row = height; row < sums.rows; row += 2) {
    const Index target = row % height;
    for (Index column = 0; column < sums.columns; ++column) {
      add_exactly(sums(target, column), sums(target + 1, column), sums(row, column));
      sums(target + 1, column) += sums(row + 1, column);
    }
  }
}

}  // namespace splinefast
