#include "components/thin_kernels.hpp"
#include "core/simd.hpp"

namespace splinefast {
namespace {

// How far ahead to ask for rows that are streamed from memory, in doubles.
constexpr Index lookahead = 512;

template <int height, int packs>
SPLINEFAST_INLINE void combine_strip(double sign, const View& factors, const View& rows,
                                     const MutableView& result, Index left) {
  if constexpr (packs > 1) {
    if (rows.columns - left <= (packs - 1) * lanes) {
      return combine_strip<height, packs - 1>(sign, factors, rows, result, left);
    }
  }
  Pack sums[height][packs] = {};
  for (Index step = 0; step < rows.rows; ++step) {
    Pack factor[height];
    SPLINEFAST_UNROLL
    for (int row = 0; row < height; ++row) factor[row] = broadcast(factors(row, step));
    SPLINEFAST_UNROLL
    for (int pack = 0; pack < packs; ++pack) {
      const Pack values = load(rows.row(step) + left + pack * lanes);
      SPLINEFAST_UNROLL
      for (int row = 0; row < height; ++row) {
        sums[row][pack] = multiply_add(factor[row], values, sums[row][pack]);
      }
    }
  }
  SPLINEFAST_UNROLL
  for (int row = 0; row < height; ++row) {
    SPLINEFAST_UNROLL
    for (int pack = 0; pack < packs; ++pack) {
      double* place = result.row(row) + left + pack * lanes;
      store(place, multiply_add(broadcast(sign), sums[row][pack], load(place)));
    }
  }
}

template <int height>
void combine_band(double sign, View factors, View rows, MutableView result) {
  constexpr int packs = smaller(13, (registers - 2 - height) / height);
  for (Index left = 0; left < rows.columns; left += packs * lanes) {
    combine_strip<height, packs>(sign, factors, rows, result, left);
  }
}

void combine(double sign, View factors, View rows, MutableView result) {
  constexpr decltype(&combine_band<1>) bands[] = {combine_band<1>, combine_band<2>,
                                                  combine_band<3>};
  for (Index top = 0; top < factors.rows; top += 3) {
    const Index height = smaller(3, factors.rows - top);
    bands[height - 1](sign, factors.row_range(top, height), rows, result.row_range(top, height));
  }
}

// Lane i is the sum of sums[i], for far fewer shuffles than summing them in turn.
SPLINEFAST_INLINE Pack sum_each(Pack (&sums)[lanes]) {
  SPLINEFAST_UNROLL
  for (Index count = lanes / 2; count > 0; count /= 2) {
    SPLINEFAST_UNROLL
    for (Index index = 0; index < count; ++index) {
      sums[index] = interleave<0>(sums[index], sums[index + count], LaneSequence{}) +
                    interleave<lanes / 2>(sums[index], sums[index + count], LaneSequence{});
    }
  }
  return sums[0];
}

// For up to a pack of rows of b, from `top` on.
template <int count>
SPLINEFAST_INLINE void overlap_group(const View& a, const View& b, const MutableView& result,
                                     Index top) {
  if constexpr (count > 1) {
    if (b.rows - top < count) return overlap_group<count - 1>(a, b, result, top);
  }
  for (Index index = 0; index < a.rows; ++index) {
    Pack sums[lanes] = {};
    for (Index left = 0; left < a.columns; left += lanes) {
      const Pack values = load(a.row(index) + left);
      SPLINEFAST_UNROLL
      for (int row = 0; row < count; ++row) {
        sums[row] = multiply_add(values, load(b.row(top + row) + left), sums[row]);
      }
    }
    store(result.row(index) + top, sum_each(sums));
  }
}

void overlaps(View a, View b, MutableView result) {
  for (Index top = 0; top < b.rows; top += lanes) overlap_group<lanes>(a, b, result, top);
}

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
  constexpr Index band = 2048;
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

SPLINEFAST_EXPORT_KERNELS(components::ThinKernels, combine, overlaps, predict, subtract)

}  // namespace splinefast
