#include "components/centred_kernels.hpp"
#include "core/simd.hpp"

namespace splinefast {
namespace {

// How far ahead to ask for rows that are streamed from memory, in doubles.
constexpr Index lookahead = 512;

SPLINEFAST_INLINE void predict_by_rows(const View& x, const double* means,
                                       const double* coefficients, const MutableView& result) {
  for (Index row = 0; row < x.rows; ++row) {
    const double* values = x.row(row);
    Pack sums{};
    Index left = 0;
    for (; left + lanes <= x.columns; left += lanes) {
      __builtin_prefetch(values + left + lookahead);
      sums =
          multiply_add(load(values + left) - load(means + left), load(coefficients + left), sums);
    }
    if (const Index width = x.columns - left; width > 0) {
      const Pack centred = load(values + left, width) - load(means + left, width);
      sums = multiply_add(centred, load(coefficients + left, width), sums);
    }
    result(row, 0) = sum(sums);
  }
}

SPLINEFAST_INLINE void predict_by_columns(const View& x, const double* means,
                                          const double* coefficients, const MutableView& result) {
  constexpr Index band = 2048;  // rows, whose sums stay in the first-level cache
  Pack sums[band / lanes];
  for (Index top = 0; top < x.rows; top += band) {
    const Index height = smaller(band, x.rows - top);
    for (Index row = 0; row < height; row += lanes) sums[row / lanes] = Pack{};
    for (Index column = 0; column < x.columns; ++column) {
      const Pack mean = broadcast(means[column]);
      const Pack coefficient = broadcast(coefficients[column]);
      for (Index row = 0; row < height; row += lanes) {
        __builtin_prefetch(&x(top + row, column) + x.column_stride);
        const Pack values = load_strided(&x(top + row, column), x.row_stride, height - row);
        sums[row / lanes] = multiply_add(values - mean, coefficient, sums[row / lanes]);
      }
    }
    for (Index row = 0; row < height; ++row) result(top + row, 0) = sums[row / lanes][row % lanes];
  }
}

void predict(View x, const double* means, const double* coefficients, MutableView result) {
  if (x.column_stride == 1) {
    predict_by_rows(x, means, coefficients, result);
  } else {
    predict_by_columns(x, means, coefficients, result);
  }
}

void subtract(View x, const double* means, MutableView result) {
  for (Index row = 0; row < x.rows; ++row) {
    const double* values = x.row(row);
    double* target = result.row(row);
    for (Index left = 0; left < x.columns; left += lanes) {
      const Index width = x.columns - left;
      __builtin_prefetch(values + left + lookahead);
      store(target + left, load(values + left, width) - load(means + left, width));
    }
  }
}

}  // namespace

SPLINEFAST_EXPORT_KERNELS(components::CentredKernels, predict, subtract)

}  // namespace splinefast
