#include "core/dense_kernels.hpp"
#include "core/simd.hpp"

namespace splinefast {
namespace {

// A tile of sums, one row of b and one entry of a together fill the registers.
constexpr int tile_rows = registers == 32 ? 8 : 4;
constexpr int tile_packs = 3;
constexpr Index tile_columns = tile_packs * lanes;
// A strip of b this deep stays in the first-level cache, and this many rows of a in the second.
constexpr Index strip_depth = 160;
constexpr Index band_rows = 240;

// With `ragged`, the last pack may reach past the last column.
template <int height, int packs, bool ragged>
struct Tile {
  Pack sums[height][packs] = {};
  Index tail;

  SPLINEFAST_INLINE explicit Tile(Index columns) : tail(columns - (packs - 1) * lanes) {}

  SPLINEFAST_INLINE Pack read(const double* row, int pack) const {
    return ragged && pack == packs - 1 ? load(row + pack * lanes, tail) : load(row + pack * lanes);
  }
  SPLINEFAST_INLINE void write(double* row, int pack, Pack value) const {
    if (ragged && pack == packs - 1) {
      store(row + pack * lanes, value, tail);
    } else {
      store(row + pack * lanes, value);
    }
  }

  SPLINEFAST_INLINE void accumulate(const View& a, const View& b, Index depth) {
    const double* left = a.data;
    const double* right = b.data;
    for (Index step = 0; step < depth; ++step, left += a.column_stride, right += b.row_stride) {
      Pack values[packs];
      SPLINEFAST_UNROLL
      for (int pack = 0; pack < packs; ++pack) values[pack] = read(right, pack);
      SPLINEFAST_UNROLL
      for (int row = 0; row < height; ++row) {
        const Pack factor = broadcast(left[row * a.row_stride]);
        SPLINEFAST_UNROLL
        for (int pack = 0; pack < packs; ++pack) {
          sums[row][pack] = multiply_add(factor, values[pack], sums[row][pack]);
        }
      }
    }
  }
};

template <int height, int packs, bool ragged>
struct Product {
  static void run(const View& a, const View& b, const MutableView& c, Update update) {
    Tile<height, packs, ragged> tile(c.columns);
    tile.accumulate(a, b, a.columns);
    const Pack sign = broadcast(update == Update::subtract ? -1 : 1);
    const MutableView target = c;
    SPLINEFAST_UNROLL
    for (int row = 0; row < height; ++row) {
      SPLINEFAST_UNROLL
      for (int pack = 0; pack < packs; ++pack) {
        const Pack old = update == Update::assign ? Pack{} : tile.read(target.row(row), pack);
        tile.write(target.row(row), pack, multiply_add(sign, tile.sums[row][pack], old));
      }
    }
  }
};

// Solves for the rows c, given the solved rows b above them. l ends with their diagonal block.
template <int height, int packs, bool ragged>
struct Substitution {
  static void run(const View& l, const View& b, const MutableView& c, Update /*update*/) {
    Tile<height, packs, ragged> tile(c.columns);
    tile.accumulate(l, b, b.rows);
    const View diagonal = l.column_range(b.rows, height);
    const MutableView target = c;
    SPLINEFAST_UNROLL
    for (int row = 0; row < height; ++row) {
      const double inverse = 1 / diagonal(row, row);
      SPLINEFAST_UNROLL
      for (int pack = 0; pack < packs; ++pack) {
        const Pack solved = (tile.read(target.row(row), pack) - tile.sums[row][pack]) * inverse;
        tile.write(target.row(row), pack, solved);
        SPLINEFAST_UNROLL
        for (int below = row + 1; below < height; ++below) {
          tile.sums[below][pack] =
              multiply_add(broadcast(diagonal(below, row)), solved, tile.sums[below][pack]);
        }
      }
    }
  }
};

// Runs the instance of Operation that has the shape of c.
template <template <int, int, bool> class Operation, int height = tile_rows, int packs = tile_packs>
SPLINEFAST_INLINE void run_tile(const View& a, const View& b, const MutableView& c, Update update) {
  if constexpr (height > 1) {
    if (c.rows < height) return run_tile<Operation, height / 2, packs>(a, b, c, update);
  }
  if constexpr (packs > 1) {
    if (c.columns <= (packs - 1) * lanes) {
      return run_tile<Operation, height, packs - 1>(a, b, c, update);
    }
  }
  if (c.columns == packs * lanes) return Operation<height, packs, false>::run(a, b, c, update);
  Operation<height, packs, true>::run(a, b, c, update);
}

// Tiles are a power of two high.
SPLINEFAST_INLINE Index tile_height(Index rows_left) {
  Index height = tile_rows;
  while (height > rows_left) height /= 2;
  return height;
}

void multiply_band(View a, View b, MutableView c, Update update, Index first_diagonal) {
  for (Index left = 0; left < c.columns; left += tile_columns) {
    const Index right = smaller(left + tile_columns, c.columns);
    for (Index top = 0, height = 0; top < c.rows && top + first_diagonal < right; top += height) {
      height = tile_height(c.rows - top);
      const Index start = larger(left, (top + first_diagonal) / lanes * lanes);
      run_tile<Product>(a.row_range(top, height), b.column_range(start, right - start),
                        c.block(top, start, height, right - start), update);
    }
  }
}

void multiply(View a, View b, MutableView c, Update update, Index first_diagonal) {
  const Index strips = larger(1, divide_up(a.columns, strip_depth));
  for (Index strip = 0; strip < strips; ++strip) {
    const Index start = a.columns * strip / strips;
    const Index depth = a.columns * (strip + 1) / strips - start;
    for (Index top = 0; top < c.rows; top += band_rows) {
      const Index height = smaller(band_rows, c.rows - top);
      multiply_band(a.block(top, start, height, depth), b.row_range(start, depth),
                    c.row_range(top, height), update, first_diagonal + top);
    }
    if (update == Update::assign) update = Update::add;
  }
}

void eliminate(View l, MutableView b) {
  for (Index start = 0; start < l.columns; start += strip_depth) {
    const Index end = smaller(start + strip_depth, l.columns);
    for (Index left = 0; left < b.columns; left += tile_columns) {
      const MutableView strip = b.column_range(left, smaller(tile_columns, b.columns - left));
      for (Index top = start, height = 0; top < end; top += height) {
        height = tile_height(end - top);
        run_tile<Substitution>(l.block(top, start, height, top + height - start),
                               strip.row_range(start, top - start), strip.row_range(top, height),
                               Update::subtract);
      }
    }
    if (end == l.rows) break;
    multiply(l.block(end, start, l.rows - end, end - start), b.row_range(start, end - start),
             b.row_range(end, l.rows - end), Update::subtract, -l.rows);
  }
}

// Stores up to a pack of one row, from column `left` on.
SPLINEFAST_INLINE void place(Pack values, const MutableView& target, const CopyOptions& options,
                             Index row, Index left, Index width) {
  if (options.column_scale != nullptr) values *= load(options.column_scale + left, width);
  if (options.row_scale != nullptr) values *= options.row_scale[row];
  store(target.row(options.destination != nullptr ? options.destination[row] : row) + left, values,
        width);
}

SPLINEFAST_INLINE void copy_transposing(const View& source, const MutableView& target,
                                        const CopyOptions& options, Index top, Index left,
                                        Index height, Index width) {
  Pack tile[lanes];
  SPLINEFAST_UNROLL
  for (Index column = 0; column < lanes; ++column) {
    tile[column] = column < width ? load(&source(top, left + column), height) : Pack{};
  }
  transpose(tile);
  SPLINEFAST_UNROLL
  for (Index row = 0; row < lanes; ++row) {
    if (row < height) place(tile[row], target, options, top + row, left, width);
  }
}

void copy(View source, MutableView target, CopyOptions options) {
  if (source.row_stride == 1 && source.column_stride != 1 && source.rows > 1) {
    // Reading the source in its own order keeps the prefetcher ahead.
    for (Index left = 0; left < source.columns; left += lanes) {
      const Index width = source.columns - left;
      Index top = 0;
      for (; width >= lanes && top + lanes <= source.rows; top += lanes) {
        copy_transposing(source, target, options, top, left, lanes, lanes);
      }
      for (; top < source.rows; top += lanes) {
        copy_transposing(source, target, options, top, left, source.rows - top, width);
      }
    }
    return;
  }
  for (Index row = 0; row < source.rows; ++row) {
    for (Index left = 0; left < source.columns; left += lanes) {
      const Index width = source.columns - left;
      place(load_strided(&source(row, left), source.column_stride, width), target, options, row,
            left, width);
    }
  }
}

double dot(const double* a, const double* b, Index size) {
  Pack even{};
  Pack odd{};
  Index index = 0;
  for (; index + 2 * lanes <= size; index += 2 * lanes) {
    even = multiply_add(load(a + index), load(b + index), even);
    odd = multiply_add(load(a + index + lanes), load(b + index + lanes), odd);
  }
  for (; index < size; index += lanes) {
    even = multiply_add(load(a + index, size - index), load(b + index, size - index), even);
  }
  return sum(even + odd);
}

void add_scaled(double factor, const double* source, double* target, Index size) {
  const Pack scale = broadcast(factor);
  Index index = 0;
  for (; index + lanes <= size; index += lanes) {
    store(target + index, multiply_add(scale, load(source + index), load(target + index)));
  }
  for (; index < size; ++index) target[index] += factor * source[index];
}

bool all_finite(View values) {
  if (values.row_stride == 1 || values.columns == 1) values = values.transposed();
  if (values.column_stride == 1 && values.row_stride == values.columns) {
    values = {values.data, 1, values.rows * values.columns, 0, 1};
  }
  // Zero times a value is zero, unless the value is NaN or infinite.
  Pack poison{};
  for (Index row = 0; row < values.rows; ++row) {
    for (Index left = 0; left < values.columns; left += lanes) {
      poison += 0 * load_strided(&values(row, left), values.column_stride, values.columns - left);
    }
  }
  return sum(poison) == 0;
}

}  // namespace

SPLINEFAST_EXPORT_KERNELS(DenseKernels, multiply, eliminate, copy, dot, add_scaled, all_finite)

}  // namespace splinefast
