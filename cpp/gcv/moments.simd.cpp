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

template <int order, bool weighted, class Row>
SPLINEFAST_INLINE void add_row(const AxisPair& pair, Index row, Row* cell) {
  const double first = pair.first.offsets[row];
  const double second = pair.second.offsets[row];
  if constexpr (order == 2 && lanes >= 4) {
    // The whole cell is one vector, which halves the loads and stores of the commonest case.
    using Cell = Short<2 * order>::Type;
    using Choice = decltype(Cell{} < Cell{});
    const Cell ones{1, 1, 1, 1};
    Cell left = Choice{0, 0, -1, -1} ? first - Cell{} : ones;
    if constexpr (weighted) left *= pair.weights[row];
    *reinterpret_cast<Cell*>(cell) += left * (Choice{0, -1, 0, -1} ? second - Cell{} : ones);
  } else {
    Row powers{1};
    SPLINEFAST_UNROLL
    for (int power = 1; power < order; ++power) powers[power] = powers[power - 1] * second;
    if constexpr (weighted) powers *= pair.weights[row];
    SPLINEFAST_UNROLL
    for (int power = 0; power < order; ++power, powers *= first) cell[power] += powers;
  }
}

template <int order, bool weighted>
void add_products_of_order(const AxisPair& pair) {
  constexpr int width = padded_order(order);
  using Row = Short<width>::Type;
  const Index second_bins = pair.second.bin_count();
  auto* table = reinterpret_cast<Row*>(pair.scratch);  // (first bin, second bin, first power)
  Row* halfway = table + pair.table_size() / width;    // (first column, second bin)

  constexpr Index batch = 512;
  const auto stride = static_cast<std::uint32_t>(second_bins);

  // Short runs keep the rounding errors of repeated values from piling up.
  const Index run = larger(2048, 16 * pair.first.bin_count() * second_bins);
  for (Index top = 0; top < pair.rows; top += run) {
    __builtin_memset(table, 0, pair.table_size() * sizeof(double));
    const Index end = smaller(top + run, pair.rows);
    // Finding a batch of cells first lets their updates overlap, which is twice as fast.
    for (Index start = top; start < end; start += batch) {
      const Index count = smaller(batch, end - start);
      std::uint32_t cells[batch];
      for (Index row = 0; row < count; ++row) {
        cells[row] =
            (pair.first.bins[start + row] * stride + pair.second.bins[start + row]) * order;
      }
      for (Index row = 0; row < count; ++row)
        add_row<order, weighted>(pair, start + row, table + cells[row]);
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

// `Value` is a pack of vectors, or a double for one alone.
template <int order, class Value>
void project_as(const AxisVectors& work) {
  constexpr Index width = std::is_same_v<Value, double> ? 1 : lanes;
  auto* table = reinterpret_cast<Value*>(work.scratch);  // (bin, pack, power)
  for (Index left = 0; left < work.vectors.columns; left += AxisVectors::strip) {
    const Index packs =
        width == 1 ? 1 : divide_up(smaller(work.vectors.columns - left, AxisVectors::strip), width);
    __builtin_memset(table, 0, work.axis.bin_count() * packs * order * sizeof(Value));
    for (Index row = 0; row < work.vectors.rows; ++row) {
      const auto* values = reinterpret_cast<const Value*>(work.vectors.row(row) + left);
      const double offset = work.axis.offsets[row];
      Value* cell = table + work.axis.bins[row] * packs * order;
      for (Index pack = 0; pack < packs; ++pack, cell += order) {
        Value moment = values[pack];
        SPLINEFAST_UNROLL
        for (int power = 0; power < order; ++power, moment *= offset) cell[power] += moment;
      }
    }
    for (Index pack = 0; pack < packs; ++pack) {
      fold<order>(work.axis, work.degree, table + pack * order, packs * order,
                  [&](Index column, const Value& sum) {
                    reinterpret_cast<Value*>(work.products.row(column) + left)[pack] = sum;
                  });
    }
  }
}

template <int order = 2>
void project(const AxisVectors& arguments) {
  if constexpr (order < 6) {
    if (arguments.order() > order) return project<order + 1>(arguments);
  }
  const AxisVectors work = arguments;
  if (work.vectors.columns == 1) return project_as<order, double>(work);
  project_as<order, Pack>(work);
}

// On grids of the usual size, comparing with every edge in vectors beats a binary search.
void find_bins(const double* edges, Index count, const double* x, Index size, Bin* bins) {
  constexpr Index packs = 4;
  using Narrow = Bin __attribute__((vector_size(lanes * sizeof(Bin))));
  for (Index top = 0; top < size; top += packs * lanes) {
    Pack values[packs];
    Mask found[packs] = {};
    SPLINEFAST_UNROLL
    for (Index pack = 0; pack < packs; ++pack) {
      const Index start = smaller(top + pack * lanes, size - 1);
      values[pack] = load(x + start, size - start);
    }
    for (Index edge = 0; edge < count; ++edge) {
      SPLINEFAST_UNROLL
      for (Index pack = 0; pack < packs; ++pack) {
        found[pack] = values[pack] >= edges[edge] ? found[pack] + 1 : found[pack];
      }
    }
    SPLINEFAST_UNROLL
    for (Index pack = 0; pack < packs; ++pack) {
      const Narrow narrow = __builtin_convertvector(found[pack], Narrow);
      if (top + pack * lanes < size)
        __builtin_memcpy(bins + top + pack * lanes, &narrow, sizeof narrow);
    }
  }
}

}  // namespace

SPLINEFAST_EXPORT_KERNELS(MomentKernels, add_products<>, project<>, find_bins)

}  // namespace splinefast
