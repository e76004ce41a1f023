#include "core/simd.hpp"
#include "gcv/moment_kernels.hpp"

namespace splinefast {
namespace {

template <int size>
struct Short {
  // GCC drops the attribute from a dependent alias declaration.
  typedef double Type __attribute__((vector_size(size * sizeof(double))));  // NOLINT(*-use-using)
};

// Turns moments within bins into sums over whole columns, walking in from both ends. Moments about
// one edge move to the next by a Taylor shift. Offsets and gaps are never negative, so no digits
// cancel, and even adjacent cubic knots get cross-products that are accurate to the last places.
// Calls emit(column, sum), where column 0 is the intercept.
template <int order, class Value, class Emit>
SPLINEFAST_INLINE void fold(const BinnedAxis& axis, Index degree, const Value* moments,
                            Index bin_stride, const Emit& emit) {
  Value sums[2][order] = {};
  SPLINEFAST_UNROLL
  for (Index side = 0; side < 2; ++side) {
    Value(&sum)[order] = sums[side];
    const Index steps = side == 0 ? axis.left_knots : axis.knots - axis.left_knots;
    for (Index step = 0; step <= steps; ++step) {
      const Index bin = side == 0 ? step : axis.knots + 1 - step;
      const double gap = axis.gaps[bin];
      SPLINEFAST_UNROLL
      for (int round = 1; round < order; ++round) {
        SPLINEFAST_UNROLL
        for (int power = order - 1; power >= round; --power) sum[power] += gap * sum[power - 1];
      }
      SPLINEFAST_UNROLL
      for (int power = 0; power < order; ++power) sum[power] += moments[bin * bin_stride + power];
      const Index knot = side == 0 ? bin : bin - 2;
      if (step < steps) emit(1 + axis.powers + knot, degree == 0 ? sum[0] : sum[order - 1]);
    }
  }
  SPLINEFAST_UNROLL
  for (int power = 0; power < order; ++power) {
    if (power > axis.powers) break;
    emit(power, sums[1][power] + (power % 2 == 0 ? 1.0 : -1.0) * sums[0][power]);
  }
}

template <int order, bool weighted>
void add_products_of_order(const AxisPair& pair) {
  constexpr int width = padded_order(order);
  using Row = typename Short<width>::Type;
  const Index second_bins = pair.second.bin_count();
  auto* table = reinterpret_cast<Row*>(pair.scratch);  // (first bin, second bin, first power)
  Row* halfway = table + pair.table_size() / width;    // (first column, second bin)

  // Short runs keep the rounding errors of repeated values from piling up.
  const Index run = larger(2048, 16 * pair.first.bin_count() * second_bins);
  for (Index top = 0; top < pair.rows; top += run) {
    __builtin_memset(table, 0, pair.table_size() * sizeof(double));
    const Index end = smaller(top + run, pair.rows);
    for (Index row = top; row < end; ++row) {
      Row powers{1};
      SPLINEFAST_UNROLL
      for (int power = 1; power < order; ++power) {
        powers[power] = powers[power - 1] * pair.second.offsets[row];
      }
      if constexpr (weighted) powers *= pair.weights[row];
      Row* cell = table + (pair.first.bins[row] * second_bins + pair.second.bins[row]) * order;
      const double offset = pair.first.offsets[row];
      SPLINEFAST_UNROLL
      for (int power = 0; power < order; ++power, powers *= offset) cell[power] += powers;
    }

    for (Index bin = 0; bin < second_bins; ++bin) {
      fold<order>(pair.first, pair.degree, table + bin * order, second_bins * order,
                  [&](Index column, const Row& sum) { halfway[column * second_bins + bin] = sum; });
    }
    for (Index column = 0; column < pair.products.rows; ++column) {
      double* target = pair.products.row(column);
      fold<order>(pair.second, pair.degree,
                  reinterpret_cast<const double*>(halfway + column * second_bins), width,
                  [&](Index other, double sum) { target[other] += sum; });
    }
  }
}

template <int order = 2>
void add_products(const AxisPair& arguments) {
  if constexpr (order < 6) {
    if (arguments.order() > order) return add_products<order + 1>(arguments);
  }
  const AxisPair pair = arguments;
  if (pair.weights != nullptr) return add_products_of_order<order, true>(pair);
  add_products_of_order<order, false>(pair);
}

void find_bins(const double* edges, Index padded_edges, const double* x, Index size, Bin* bins) {
  // Independent binary searches overlap, and compile to no branches.
  constexpr Index group = 8;
  for (Index top = 0; top < size; top += group) {
    Index found[group] = {};
    for (Index step = padded_edges / 2; step > 0; step /= 2) {
      SPLINEFAST_UNROLL
      for (Index row = 0; row < group; ++row) {
        const bool is_past = edges[found[row] + step - 1] <= x[smaller(top + row, size - 1)];
        found[row] += step & -static_cast<Index>(is_past);
      }
    }
    SPLINEFAST_UNROLL
    for (Index row = 0; row < group; ++row) {
      if (top + row < size) bins[top + row] = static_cast<Bin>(found[row]);
    }
  }
}

}  // namespace

SPLINEFAST_EXPORT_KERNELS(MomentKernels, add_products<>, find_bins)

}  // namespace splinefast
