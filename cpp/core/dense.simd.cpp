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

// The target of a copy. Missing scales become ones, which is cheaper than testing for them.
struct Placement {
  static constexpr double one = 1;
  MutableView target;
  const Index* destination;
  const double* row_scale;
  Index row_scale_step;
  const double* column_scale;

  SPLINEFAST_INLINE Placement(MutableView view, CopyOptions options)
      : target(view),
        destination(options.destination),
        row_scale(options.row_scale != nullptr ? options.row_scale : &one),
        row_scale_step(options.row_scale != nullptr ? 1 : 0),
        column_scale(options.column_scale) {}

  SPLINEFAST_INLINE double* row(Index index) const {
    return target.row(destination != nullptr ? destination[index] : index);
  }
  SPLINEFAST_INLINE Pack scaled(Pack values, Index index, Index left, Index width) const {
    if (column_scale != nullptr) values *= load(column_scale + left, width);
    return values * row_scale[index * row_scale_step];
  }
};

SPLINEFAST_INLINE void copy_transposing(const View& source, const Placement& placement, Index top,
                                        Index left, Index height, Index width) {
  Pack tile[lanes];
  SPLINEFAST_UNROLL
  for (Index column = 0; column < lanes; ++column) {
    tile[column] = column < width ? load(&source(top, left + column), height) : Pack{};
  }
  transpose(tile);
  SPLINEFAST_UNROLL
  for (Index row = 0; row < lanes; ++row) {
    if (row == height) break;
    store(placement.row(top + row) + left, placement.scaled(tile[row], top + row, left, width),
          width);
  }
}

// Literal sizes let the compiler drop the masks from whole tiles.
SPLINEFAST_INLINE void copy_strip(const View& source, const Placement& placement, Index left,
                                  Index width) {
  Index top = 0;
  for (; top + lanes <= source.rows; top += lanes) {
    copy_transposing(source, placement, top, left, lanes, width);
  }
  if (top < source.rows) copy_transposing(source, placement, top, left, source.rows - top, width);
}

void copy(View from, MutableView target, CopyOptions options) {
  const View source = from;
  const Placement placement(target, options);
  const Index whole = source.columns / lanes * lanes;
  const Index rest = source.columns - whole;
  if (source.row_stride == 1 && source.column_stride != 1 && source.rows > lanes / 2) {
    // Reading the source in its own order keeps the prefetcher ahead.
    for (Index left = 0; left < whole; left += lanes) copy_strip(source, placement, left, lanes);
    if (rest > 0) copy_strip(source, placement, whole, rest);
    return;
  }
  for (Index row = 0; row < source.rows; ++row) {
    double* values = placement.row(row);
    for (Index left = 0; left < whole; left += lanes) {
      const Pack pack = load_strided(&source(row, left), source.column_stride, lanes);
      store(values + left, placement.scaled(pack, row, left, lanes));
    }
    if (rest == 0) continue;
    const Pack pack = load_strided(&source(row, whole), source.column_stride, rest);
    store(values + whole, placement.scaled(pack, row, whole, rest), rest);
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
  if (const Index rest = size - index; rest > 0) {
    const Pack total = multiply_add(scale, load(source + index, rest), load(target + index, rest));
    store(target + index, total, rest);
  }
}

// Left-looking in packs: the earlier rows are summed in a register, so no store is reloaded.
void solve_transposed(View u, double* x) {
  for (Index top = 0; top < u.rows; top += lanes) {
    const Index height = smaller(lanes, u.rows - top);
    Pack sums[2] = {load(x + top, height), {}};
    for (Index above = 0; above < top; above += 2) {
      SPLINEFAST_UNROLL
      for (Index odd = 0; odd < 2; ++odd) {
        sums[odd] =
            multiply_add(broadcast(-x[above + odd]), load(&u(above + odd, top), height), sums[odd]);
      }
    }
    Pack rest = sums[0] + sums[1];
    SPLINEFAST_UNROLL
    for (Index lane = 0; lane < lanes; ++lane) {
      if (lane == height) break;
      const double* row = &u(top + lane, top);
      x[top + lane] = rest[lane] * (1 / row[lane]);
      rest = multiply_add(broadcast(-x[top + lane]), load(row, height), rest);
    }
  }
}

void solve_upper(View u, double* x) {
  for (Index top = (u.rows - 1) / lanes * lanes; top >= 0 && u.rows > 0; top -= lanes) {
    const Index height = smaller(lanes, u.rows - top);
    Pack tile[lanes] = {};
    for (Index left = top + lanes; left < u.rows; left += lanes) {
      const Pack solved = load(x + left, u.rows - left);
      SPLINEFAST_UNROLL
      for (Index lane = 0; lane < lanes; ++lane) {
        tile[lane] = multiply_add(load(&u(top + lane, left), u.rows - left), solved, tile[lane]);
      }
    }
    transpose(tile);
    Pack rest = load(x + top, height);
    SPLINEFAST_UNROLL
    for (Index lane = 0; lane < lanes; ++lane) {
      rest -= tile[lane];
      tile[lane] = lane < height ? load(&u(top + lane, top), height) : Pack{};
    }
    transpose(tile);
    Pack solved{};
    SPLINEFAST_UNROLL
    for (Index lane = lanes - 1; lane >= 0; --lane) {
      if (lane >= height) continue;
      const Pack value = broadcast(rest[lane] * (1 / u(top + lane, top + lane)));
      solved = first_lanes(lane + 1) ? value : solved;
      rest = multiply_add(-value, tile[lane], rest);
    }
    store(x + top, solved, height);
  }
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

double largest_magnitude(const double* values, Index size) {
  Pack even{};
  Pack odd{};
  Index index = 0;
  for (; index + 2 * lanes <= size; index += 2 * lanes) {
    even = maximum(magnitude(load(values + index)), even);
    odd = maximum(magnitude(load(values + index + lanes)), odd);
  }
  for (; index < size; index += lanes) {
    even = maximum(magnitude(load(values + index, size - index)), even);
  }
  return largest(maximum(even, odd));
}

}  // namespace

SPLINEFAST_EXPORT_KERNELS(DenseKernels, multiply, eliminate, copy, dot, add_scaled,
                          solve_transposed, solve_upper, all_finite, largest_magnitude)

}  // namespace splinefast
