#include "blocks/kernels.hpp"
#include "core/simd.hpp"

namespace splinefast {
namespace {

void locate(const double* nodes, Index size, const double* values, Index rows, std::int32_t* cells,
            double* weights) {
  for (Index top = 0; top < rows; top += lanes) {
    const Pack value = load(values + top, rows - top);
    Pack below = broadcast(nodes[0]);
    Pack above = broadcast(nodes[1]);
    Mask cell{};
    for (Index node = 1; node < size - 1; ++node) {
      const Mask is_past = value >= nodes[node];
      below = is_past ? broadcast(nodes[node]) : below;
      above = is_past ? broadcast(nodes[node + 1]) : above;
      cell -= is_past;
    }
    const Pack share = minimum(maximum((value - below) / (above - below), Pack{}), broadcast(1));
    const Pack rest = magnitude(value) >= 0 ? 1 - share : Pack{};
    for (Index lane = 0; lane < smaller(lanes, rows - top); ++lane) {
      const Index entry = 2 * (top + lane);
      cells[entry] = cell[lane];
      cells[entry + 1] = cell[lane] + 1;
      weights[entry] = rest[lane];
      weights[entry + 1] = share[lane];
    }
  }
}

void scatter(View source, const std::int32_t* cells, const double* weights, Index count,
             MutableView target) {
  for (Index row = 0; row < source.rows; ++row) {
    const double* values = source.row(row);
    for (Index entry = row * count; entry < (row + 1) * count; ++entry) {
      const Pack weight = broadcast(weights[entry]);
      double* sums = target.row(cells[entry]);
      for (Index left = 0; left < source.columns; left += lanes) {
        store(sums + left, multiply_add(weight, load(values + left), load(sums + left)));
      }
    }
  }
}

}  // namespace

SPLINEFAST_EXPORT_KERNELS(BlockKernels, locate, scatter)

}  // namespace splinefast
