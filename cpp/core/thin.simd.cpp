#include "core/simd.hpp"
#include "core/thin_kernels.hpp"

namespace splinefast {
namespace {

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
      const Pack values = held(load(rows.row(step) + left + pack * lanes));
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
SPLINEFAST_INLINE void combine_band(double sign, const View& factors, const View& rows,
                                    const MutableView& result) {
  constexpr int packs = smaller(13, (registers - 1 - height) / height);
  for (Index left = 0; left < rows.columns; left += packs * lanes) {
    combine_strip<height, packs>(sign, factors, rows, result, left);
  }
}

void combine(double sign, View factors, View rows, MutableView result) {
  Index top = 0;
  for (; top + 3 <= factors.rows; top += 3) {
    combine_band<3>(sign, factors.row_range(top, 3), rows, result.row_range(top, 3));
  }
  const Index rest = factors.rows - top;
  if (rest == 2) combine_band<2>(sign, factors.row_range(top, 2), rows, result.row_range(top, 2));
  if (rest == 1) combine_band<1>(sign, factors.row_range(top, 1), rows, result.row_range(top, 1));
}

// For `height` rows of a from `first` on, and up to a pack of rows of b from `top` on.
template <int height, int count>
SPLINEFAST_INLINE void overlap_tile(const View& a, const View& b, const MutableView& result,
                                    Index first, Index top) {
  // GCC would clear an initialised array in memory, which takes as long as a short tile.
  Pack sums[height][lanes];
  SPLINEFAST_UNROLL
  for (int row = 0; row < height; ++row) {
    SPLINEFAST_UNROLL
    for (Pack& sum : sums[row]) sum = Pack{};
  }
  for (Index left = 0; left < a.columns; left += lanes) {
    Pack values[height];
    SPLINEFAST_UNROLL
    for (int row = 0; row < height; ++row) values[row] = load(a.row(first + row) + left);
    SPLINEFAST_UNROLL
    for (int other = 0; other < count; ++other) {
      const Pack factor = held(load(b.row(top + other) + left));
      SPLINEFAST_UNROLL
      for (int row = 0; row < height; ++row) {
        sums[row][other] = multiply_add(values[row], factor, sums[row][other]);
      }
    }
  }
  SPLINEFAST_UNROLL
  for (int row = 0; row < height; ++row) {
    store(result.row(first + row) + top, sum_each(sums[row]), count);
  }
}

template <int count>
SPLINEFAST_INLINE void overlap_group(const View& a, const View& b, const MutableView& result,
                                     Index top) {
  if constexpr (count > 1) {
    if (b.rows - top < count) return overlap_group<count - 1>(a, b, result, top);
  }
  Index first = 0;
  for (; first + 3 <= a.rows; first += 3) overlap_tile<3, count>(a, b, result, first, top);
  if (a.rows - first == 2) overlap_tile<2, count>(a, b, result, first, top);
  if (a.rows - first == 1) overlap_tile<1, count>(a, b, result, first, top);
}

void overlaps(View a, View b, MutableView result) {
  for (Index top = 0; top < b.rows; top += lanes) overlap_group<lanes>(a, b, result, top);
}

double project_twice(View search, const double* vector, double* target, double* coefficients) {
  constexpr Index group = 32;
  const Index size = search.columns;
  const MutableView result{target, 1, size, 0, 1};
  for (Index left = 0; left < size; left += lanes) store(target + left, load(vector + left));
  for (int turn = 0; turn < 2; ++turn) {
    for (Index first = 0; first < search.rows; first += group) {
      const View rows = search.row_range(first, smaller(group, search.rows - first));
      double parts[group];
      const MutableView removed{parts, 1, rows.rows, 0, 1};
      for (Index top = 0; top < rows.rows; top += lanes) {
        overlap_group<lanes>(result, rows, removed, top);
      }
      combine_band<1>(-1, removed, rows, result);
      for (Index row = 0; row < rows.rows; ++row) {
        coefficients[first + row] = parts[row] + (turn > 0 ? coefficients[first + row] : 0);
      }
    }
  }
  Pack squares{};
  for (Index left = 0; left < size; left += lanes) {
    squares = multiply_add(load(target + left), load(target + left), squares);
  }
  return sum(squares);
}

}  // namespace

SPLINEFAST_EXPORT_KERNELS(ThinKernels, combine, overlaps, project_twice)

}  // namespace splinefast
