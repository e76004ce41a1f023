#include "abs/kernels.hpp"
#include "core/simd.hpp"

namespace splinefast {
namespace {

double take_pivot(const PivotStep& arguments) {
  const PivotStep step = arguments;
  const double inverse = 1 / step.pivot;
  const Pack growth = broadcast(step.growth);
  Pack best{};
  for (Index left = (step.position + 1) / lanes * lanes; left < step.pending.columns;
       left += lanes) {
    Pack explained{};
    const double* earlier = step.pending.data;
    for (Index above = 0; above < step.pending.rows; ++above, earlier += step.pending.row_stride) {
      explained = multiply_add(broadcast(earlier[step.position]), load(earlier + left), explained);
    }
    Pack value = load(step.row + left) - explained;
    const Mask taken = first_lanes(step.position + 1 - left);
    value = taken ? Pack{} : value * inverse;
    const Pack residual = multiply_add(-value, value, load(step.residual + left));
    store(step.row + left, value);
    store(step.residual + left, residual);
    store(step.probe + left, multiply_add(-value, growth, load(step.probe + left)));
    best = maximum(best, taken ? Pack{} : residual * load(step.importance + left));
  }
  return largest(best);
}

// A double-double sum. The low part collects rounding errors and is not renormalised.
struct Wide {
  Pack high{};
  Pack low{};

  // Knuth's two-sum.
  SPLINEFAST_INLINE void add(Pack value, Pack error) {
    const Pack total = high + value;
    const Pack part = total - high;
    low += ((high - (total - part)) + (value - part)) + error;
    high = total;
  }
  SPLINEFAST_INLINE void add_product(Pack a, Pack b_high, Pack b_low) {
    const Pack product = a * b_high;
    add(product, multiply_add(a, b_low, cancel_product(a, b_high, -product)));
  }
};

// The same sum for under half the work, given a bound on the sizes of all its terms together. The
// high part starts far above that, so each step is exact without comparing magnitudes.
struct BoundedSum {
  Pack offset;
  Pack high;
  Pack low;

  SPLINEFAST_INLINE void start(Pack bound) {
    offset = high = 4 * bound;
    low = Pack{};
  }
  SPLINEFAST_INLINE void add_product(Pack a, Pack b_high, Pack b_low) {
    const Pack total = multiply_add(a, b_high, high);
    low += multiply_add(a, b_low, cancel_product(a, b_high, high - total));
    high = total;
  }
  SPLINEFAST_INLINE void add_product(Pack a, Pack b) {
    const Pack total = multiply_add(a, b, high);
    low += cancel_product(a, b, high - total);
    high = total;
  }
  SPLINEFAST_INLINE Wide result() const { return {high - offset, low}; }
};

// Leaves the weighted residuals of some packs of rows in the scratch rows, and adds their squares.
template <int packs>
SPLINEFAST_INLINE void weigh_strip(const ResidualBlock& block, Index side, Index top) {
  if constexpr (packs > 1) {
    if (block.a.columns - top <= (packs - 1) * lanes)
      return weigh_strip<packs - 1>(block, side, top);
  }
  const Index used = block.x.data != nullptr ? block.a.rows : 0;
  Pack bounds[packs] = {};
  for (Index column = 0; column < used; ++column) {
    const Pack x = magnitude(broadcast(block.x(2 * side, column)));
    SPLINEFAST_UNROLL
    for (int pack = 0; pack < packs; ++pack) {
      const Pack values = load(block.a.row(column) + top + pack * lanes);
      bounds[pack] = multiply_add(magnitude(values), x, bounds[pack]);
    }
  }
  BoundedSum fits[packs];
  SPLINEFAST_UNROLL
  for (int pack = 0; pack < packs; ++pack) fits[pack].start(bounds[pack]);
  for (Index column = 0; column < used; ++column) {
    const Pack x_high = broadcast(block.x(2 * side, column));
    const Pack x_low = broadcast(block.x(2 * side + 1, column));
    SPLINEFAST_UNROLL
    for (int pack = 0; pack < packs; ++pack) {
      fits[pack].add_product(load(block.a.row(column) + top + pack * lanes), x_high, x_low);
    }
  }
  Pack squares{};
  SPLINEFAST_UNROLL
  for (int pack = 0; pack < packs; ++pack, top += lanes) {
    Wide excess = fits[pack].result();
    excess.add(-load(block.b.row(side) + top), Pack{});
    Wide residual{-excess.high, {}};
    residual.add(-excess.low, Pack{});
    Wide weighted = residual;
    if (block.weights != nullptr) {
      weighted = {};
      weighted.add_product(load(block.weights + top, block.a.columns - top), residual.high,
                           residual.low);
    }
    squares = multiply_add(weighted.high, residual.high, squares);
    store(block.scratch.row(2 * side) + top, weighted.high);
    store(block.scratch.row(2 * side + 1) + top, weighted.low);
  }
  block.sums(2 * side, block.gradient_size) += sum(squares);
}

// Adds all the lanes of highs[i] and lows[i] to the double-double in column i of the two rows. One
// transposition finishes the sums of a whole pack of columns.
SPLINEFAST_INLINE void add_lanes(Pack (&highs)[lanes], Pack (&lows)[lanes],
                                 const MutableView& sums) {
  transpose(highs);
  transpose(lows);
  Wide total{load(sums.row(0), sums.columns), load(sums.row(1), sums.columns)};
  SPLINEFAST_UNROLL
  for (Index lane = 0; lane < lanes; ++lane) total.add(highs[lane], lows[lane]);
  store(sums.row(0), total.high, sums.columns);
  store(sums.row(1), total.low, sums.columns);
}

// Adds the products of up to a pack of contiguous vectors, the rows of `a`, with the factors. Each
// lane of a bound covers the terms in that lane.
template <bool has_low>
SPLINEFAST_INLINE void add_dot_products(const View& a, const View& factors,
                                        const Pack (&bounds)[lanes], const MutableView& target) {
  BoundedSum sums[lanes];
  SPLINEFAST_UNROLL
  for (Index lane = 0; lane < lanes; ++lane) sums[lane].start(bounds[lane]);
  const auto add_pack = [&](Index top, Index count) __attribute__((always_inline)) {
    const Pack high = load(factors.row(0) + top, count);
    const Pack low = has_low ? load(factors.row(1) + top, count) : Pack{};
    SPLINEFAST_UNROLL
    for (Index lane = 0; lane < lanes; ++lane) {
      if (lane >= a.rows) continue;
      const Pack values = held(load(a.row(lane) + top, count));
      if constexpr (has_low) {
        sums[lane].add_product(values, high, low);
      } else {
        sums[lane].add_product(values, high);
      }
    }
  };
  Index top = 0;
  for (; top + lanes <= a.columns; top += lanes) add_pack(top, lanes);
  if (top < a.columns) add_pack(top, a.columns - top);
  Pack highs[lanes];
  Pack lows[lanes];
  SPLINEFAST_UNROLL
  for (Index lane = 0; lane < lanes; ++lane) {
    highs[lane] = sums[lane].result().high;
    lows[lane] = sums[lane].low;
  }
  add_lanes(highs, lows, target);
}

// Adds the products of up to a pack of columns with a side's weighted residuals.
template <bool exact>
SPLINEFAST_INLINE void project_strip(const ResidualBlock& block, Index side, Index left,
                                     Index width) {
  const View a = block.a.block(left, 0, width, round_up(block.a.columns, lanes));
  const View residuals = block.scratch.row_range(2 * side, 2);
  const MutableView target = block.sums.block(2 * side, left, 2, width);
  // The plain sums, or for the exact ones their bounds.
  Pack sums[lanes] = {};
  for (Index top = 0; top < a.columns; top += lanes) {
    const Pack high = load(residuals.row(0) + top);
    SPLINEFAST_UNROLL
    for (Index lane = 0; lane < lanes; ++lane) {
      if (lane >= width) continue;
      const Pack values = load(a.row(lane) + top);
      sums[lane] = exact ? multiply_add(magnitude(values), magnitude(high), sums[lane])
                         : multiply_add(values, high, sums[lane]);
    }
  }
  if constexpr (exact) return add_dot_products<true>(a, residuals, sums, target);
  Pack none[lanes] = {};
  add_lanes(sums, none, target);
}

template <bool exact>
void project_residuals(const ResidualBlock& arguments) {
  const ResidualBlock block = arguments;
  for (Index left = 0; left < block.gradient_size; left += lanes) {
    const Index width = block.gradient_size - left;
    for (Index side = 0; side < block.b.rows; ++side) {
      // A literal width lets the compiler drop its tests from whole strips.
      if (width >= lanes) {
        project_strip<exact>(block, side, left, lanes);
      } else {
        project_strip<exact>(block, side, left, width);
      }
    }
  }
}

// Each strip of a serves every side while it is in the first-level cache.
void add_gradients(const ResidualBlock& arguments) {
  constexpr int packs = registers / 8;
  const ResidualBlock block = arguments;
  for (Index top = 0; top < block.a.columns; top += packs * lanes) {
    for (Index side = 0; side < block.b.rows; ++side) weigh_strip<packs>(block, side, top);
  }
  (block.x.data != nullptr ? project_residuals<true> : project_residuals<false>)(arguments);
}

// Rows are read in order, a few at a time, so the sums wait in memory between them.
template <int height, bool has_low>
SPLINEFAST_INLINE void add_row_products(const ExactProduct& product, Index top, BoundedSum* sums) {
  const View rows = product.a.row_range(top, height);
  Pack highs[height];
  Pack lows[height];
  SPLINEFAST_UNROLL
  for (int row = 0; row < height; ++row) {
    highs[row] = broadcast(product.factors(0, top + row));
    if constexpr (has_low) lows[row] = broadcast(product.factors(1, top + row));
  }
  const auto add_pack = [&](Index left, Index width) __attribute__((always_inline)) {
    BoundedSum sum = sums[left / lanes];
    SPLINEFAST_UNROLL
    for (int row = 0; row < height; ++row) {
      // One request for each cache line of eight doubles, two bands of rows ahead.
      if (row % (8 / lanes) == 0)
        __builtin_prefetch(rows.row(Index{2} * height) + left * height + row * lanes);
      const Pack values = held(load(rows.row(row) + left, width));
      if constexpr (has_low) {
        sum.add_product(values, highs[row], lows[row]);
      } else {
        sum.add_product(values, highs[row]);
      }
    }
    sums[left / lanes].high = sum.high;
    sums[left / lanes].low = sum.low;
  };
  Index left = 0;
  for (; left + lanes <= rows.columns; left += lanes) add_pack(left, lanes);
  if (left < rows.columns) add_pack(left, rows.columns - left);
}

template <bool has_low>
void add_strip_products(const ExactProduct& arguments, BoundedSum* sums) {
  constexpr int height = 4;
  const ExactProduct product = arguments;
  Index top = 0;
  for (; top + height <= product.a.rows; top += height) {
    add_row_products<height, has_low>(product, top, sums);
  }
  for (; top < product.a.rows; ++top) add_row_products<1, has_low>(product, top, sums);
}

void add_products_by_rows(const ExactProduct& product) {
  constexpr Index widest = 256;  // columns, whose sums are kept on the stack
  BoundedSum sums[widest / lanes];
  for (Index first = 0; first < product.a.columns; first += widest) {
    ExactProduct strip = product;
    strip.a = product.a.column_range(first, smaller(widest, product.a.columns - first));
    const Index width = strip.a.columns;
    for (Index left = 0; left < width; left += lanes) {
      sums[left / lanes].start(product.size * load(product.lengths + first + left, width - left));
    }
    (product.factors.rows > 1 ? add_strip_products<true> : add_strip_products<false>)(strip, sums);
    for (Index left = 0; left < width; left += lanes) {
      double* high = product.sums.row(0) + first + left;
      double* low = product.sums.row(1) + first + left;
      Wide total{load(high, width - left), load(low, width - left)};
      total.add(sums[left / lanes].result().high, sums[left / lanes].low);
      store(high, total.high, width - left);
      store(low, total.low, width - left);
    }
  }
}

template <bool has_low>
void add_products_by_columns(const ExactProduct& arguments) {
  const ExactProduct product = arguments;
  const auto add_strip = [&](Index left, Index width) __attribute__((always_inline)) {
    Pack bounds[lanes];
    SPLINEFAST_UNROLL
    for (Index lane = 0; lane < lanes; ++lane) {
      bounds[lane] = broadcast(lane < width ? product.size * product.lengths[left + lane] : 0);
    }
    add_dot_products<has_low>(product.a.column_range(left, width).transposed(), product.factors,
                              bounds, product.sums.column_range(left, width));
  };
  Index left = 0;
  for (; left + lanes <= product.a.columns; left += lanes) add_strip(left, lanes);
  if (left < product.a.columns) add_strip(left, product.a.columns - left);
}

void add_products(const ExactProduct& product) {
  if (product.a.row_stride != 1) return add_products_by_rows(product);
  (product.factors.rows > 1 ? add_products_by_columns<true>
                            : add_products_by_columns<false>)(product);
}

double weigh(MutableView rows, const double* weights, MutableView sum) {
  Wide squares;
  for (Index left = 0; left < rows.columns; left += lanes) {
    Pack values = load(rows.row(0) + left, rows.columns - left);
    Wide weighted{values, {}};
    if (weights != nullptr) {
      const Pack factors = load(weights + left, rows.columns - left);
      // A value of weight zero may have overflowed when it was scaled.
      values = factors > 0 ? values : Pack{};
      weighted = {};
      weighted.add_product(factors, values, Pack{});
      store(rows.row(1) + left, weighted.high);
      store(rows.row(2) + left, weighted.low);
    }
    squares.add_product(values, weighted.high, weighted.low);
  }
  for (Index lane = 0; lane < lanes; ++lane) {
    add_exactly(sum(0, 0), sum(1, 0), squares.high[lane]);
    sum(1, 0) += squares.low[lane];
  }
  return __builtin_sqrt(splinefast::sum(squares.high));
}

// Using an entry makes the columns' contributions min(entry * ratio², 1 / entry) times larger than
// the fit, where ratio is the dependent column's size over the other's.
Index clean_row(const DependencyRow& arguments) {
  const DependencyRow row = arguments;
  const double inverse_size = 1 / row.size;
  Pack best{};
  for (Index left = 0; left < row.count; left += lanes) {
    const Pack entry = load(row.entries + left, row.count - left);
    const Pack sizes = load(row.dependent_sizes + left, row.count - left);
    const Pack size = magnitude(entry);
    const Pack ratio = sizes * inverse_size;
    const Pack limit = size * ratio * ratio > row.negligible.cancellation
                           ? broadcast(1 / row.negligible.cancellation)
                           : broadcast(row.negligible.noise);
    store(row.entries + left, size > limit ? entry : Pack{}, row.count - left);
    best = maximum(best, size > limit ? size * sizes : Pack{});
  }
  const double target = largest(best);
  for (Index index = 0; target > largest_entry * row.size && index < row.count; ++index) {
    if (__builtin_fabs(row.entries[index]) * row.dependent_sizes[index] == target) return index;
  }
  return -1;
}

}  // namespace

SPLINEFAST_EXPORT_KERNELS(SolverKernels, take_pivot, add_gradients, add_products, weigh, clean_row)

}  // namespace splinefast
