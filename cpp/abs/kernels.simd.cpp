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
    add(product, multiply_add(a, b_low, product_error(a, b_high, product)));
  }
};

// Leaves the weighted residuals in the scratch rows.
double weigh_residuals(const ResidualBlock& block) {
  Pack squares{};
  for (Index top = 0; top < block.a.columns; top += lanes) {
    const Index count = block.a.columns - top;
    Wide parts{-load(block.b + top, count), {}};
    for (Index column = 0; block.x_high != nullptr && column < block.a.rows; ++column) {
      parts.add_product(load(block.a.row(column) + top, count), broadcast(block.x_high[column]),
                        broadcast(block.x_low[column]));
    }
    Wide residual{-parts.high, {}};
    residual.add(-parts.low, Pack{});
    Wide weighted = residual;
    if (block.weights != nullptr) {
      weighted = {};
      weighted.add_product(load(block.weights + top, count), residual.high, residual.low);
    }
    squares = multiply_add(weighted.high, residual.high, squares);
    store(block.scratch_high + top, weighted.high);
    store(block.scratch_low + top, weighted.low);
  }
  return sum(squares);
}

// Sums down a pack of columns at once, so that one transposition finishes all their sums.
template <bool exact>
void project_residuals(const ResidualBlock& block) {
  for (Index left = 0; left < block.gradient_size; left += lanes) {
    const Index width = block.gradient_size - left;
    Wide sums[lanes];
    for (Index top = 0; top < block.a.columns; top += lanes) {
      const Pack high = load(block.scratch_high + top);
      const Pack low = load(block.scratch_low + top);
      SPLINEFAST_UNROLL
      for (Index lane = 0; lane < lanes; ++lane) {
        if (lane >= width) continue;
        const Pack values = load(block.a.row(left + lane) + top, block.a.columns - top);
        if constexpr (exact) {
          sums[lane].add_product(values, high, low);
        } else {
          sums[lane].high = multiply_add(values, high, sums[lane].high);
        }
      }
    }
    Pack highs[lanes];
    Pack lows[lanes];
    SPLINEFAST_UNROLL
    for (Index lane = 0; lane < lanes; ++lane) {
      highs[lane] = sums[lane].high;
      lows[lane] = sums[lane].low;
    }
    transpose(highs);
    if constexpr (exact) transpose(lows);
    Wide total{load(block.gradient_high + left, width), load(block.gradient_low + left, width)};
    SPLINEFAST_UNROLL
    for (Index lane = 0; lane < lanes; ++lane) total.add(highs[lane], lows[lane]);
    store(block.gradient_high + left, total.high, width);
    store(block.gradient_low + left, total.low, width);
  }
}

double add_gradient(const ResidualBlock& arguments) {
  const ResidualBlock block = arguments;
  const double squares = weigh_residuals(block);
  if (block.x_high != nullptr) {
    project_residuals<true>(block);
  } else {
    project_residuals<false>(block);
  }
  return squares;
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
    const Pack magnitude = maximum(entry, -entry);
    const Pack ratio = sizes * inverse_size;
    const Pack limit = magnitude * ratio * ratio > row.negligible.cancellation
                           ? broadcast(1 / row.negligible.cancellation)
                           : broadcast(row.negligible.noise);
    store(row.entries + left, magnitude > limit ? entry : Pack{}, row.count - left);
    best = maximum(best, magnitude > limit ? magnitude * sizes : Pack{});
  }
  const double target = largest(best);
  for (Index index = 0; target > largest_entry * row.size && index < row.count; ++index) {
    if (__builtin_fabs(row.entries[index]) * row.dependent_sizes[index] == target) return index;
  }
  return -1;
}

}  // namespace

SPLINEFAST_EXPORT_KERNELS(SolverKernels, take_pivot, add_gradient, clean_row)

}  // namespace splinefast
