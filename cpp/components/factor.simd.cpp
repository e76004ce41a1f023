#include "components/factor_kernels.hpp"
#include "core/simd.hpp"

namespace splinefast {
namespace {

using components::block_height;
using components::make_reflector;
using components::Reflector;

void survey(View x, const double* shares, double* means, double* peaks) {
  for (Index top = 0; top < x.rows; top += block_height) {
    const Index bottom = smaller(top + block_height, x.rows);
    for (Index left = 0; left < x.columns; left += lanes) {
      const Index width = x.columns - left;
      Pack mean{};
      Pack peak{};
      for (Index row = top; row < bottom; ++row) {
        const Pack values = load_strided(&x(row, left), x.column_stride, width);
        __builtin_prefetch(&x(row, left) + block_height * x.row_stride);
        mean = multiply_add(broadcast(shares[row]), values, mean);
        peak = maximum(peak, magnitude(values));
      }
      store(means + left, load(means + left, width) + mean, width);
      store(peaks + left, maximum(load(peaks + left, width), peak), width);
    }
  }
}

void centre(MutableView columns, const double* units, const double* shifts, const double* roots) {
  for (Index column = 0; column < columns.rows; ++column) {
    double* values = columns.row(column);
    const double unit = units[column];
    const double shift = shifts[column];
    for (Index row = 0; row < columns.columns; ++row) {
      values[row] = (values[row] * unit - shift) * roots[row];
    }
  }
}

// One column of a block, held in registers as far as they go.
struct Column {
  static constexpr int size = block_height / lanes;
  Pack packs[size];

  SPLINEFAST_INLINE explicit Column(const double* values) {
    SPLINEFAST_UNROLL
    for (int pack = 0; pack < size; ++pack) packs[pack] = load(values + pack * lanes);
  }
  SPLINEFAST_INLINE double dot(const double* values) const {
    Pack sums[2] = {};
    SPLINEFAST_UNROLL
    for (int pack = 0; pack < size; ++pack) {
      sums[pack % 2] = multiply_add(packs[pack], load(values + pack * lanes), sums[pack % 2]);
    }
    return sum(sums[0] + sums[1]);
  }
  SPLINEFAST_INLINE void add_to(double* values, double factor) const {
    SPLINEFAST_UNROLL
    for (int pack = 0; pack < size; ++pack) {
      double* place = values + pack * lanes;
      store(place, multiply_add(broadcast(factor), packs[pack], load(place)));
    }
  }
};

void absorb(MutableView triangle, MutableView columns) {
  // Taking a group's products before its updates keeps their long sums in flight together.
  constexpr Index group = 16;
  for (Index pivot = 0; pivot < columns.rows; ++pivot) {
    double* heads = triangle.row(pivot);
    const double* values = columns.row(pivot);
    const Column tail(values);
    const Reflector reflector = make_reflector(heads[pivot], values, tail.dot(values));
    if (reflector.factor == 0) continue;
    for (Index first = pivot + 1; first < columns.rows; first += group) {
      const Index count = smaller(group, columns.rows - first);
      double steps[group];
      for (Index index = 0; index < count; ++index) {
        double& head = heads[first + index];
        const double product = reflector.head * head + tail.dot(columns.row(first + index));
        steps[index] = -reflector.factor * product;
        head += steps[index] * reflector.head;
      }
      for (Index index = 0; index < count; ++index) {
        tail.add_to(columns.row(first + index), steps[index]);
      }
    }
  }
}

template <int count>
SPLINEFAST_INLINE void reflect_group(const Reflector& reflector, double* heads,
                                     const MutableView& tails, double* squares) {
  Pack sums[count] = {};
  for (Index row = 0; row < tails.columns; row += lanes) {
    const Pack along = load(reflector.tail + row);
    SPLINEFAST_UNROLL
    for (int index = 0; index < count; ++index) {
      sums[index] = multiply_add(along, load(tails.row(index) + row), sums[index]);
    }
  }
  Pack steps[count];
  SPLINEFAST_UNROLL
  for (int index = 0; index < count; ++index) {
    const double step = -reflector.factor * (reflector.head * heads[index] + sum(sums[index]));
    heads[index] += step * reflector.head;
    steps[index] = broadcast(step);
    sums[index] = Pack{};
  }
  for (Index row = 0; row < tails.columns; row += lanes) {
    const Pack along = load(reflector.tail + row);
    SPLINEFAST_UNROLL
    for (int index = 0; index < count; ++index) {
      const Pack values = multiply_add(steps[index], along, load(tails.row(index) + row));
      store(tails.row(index) + row, values);
      sums[index] = multiply_add(values, values, sums[index]);
    }
  }
  SPLINEFAST_UNROLL
  for (int index = 0; index < count; ++index) squares[index] = sum(sums[index]);
}

void reflect(Reflector reflector, double* heads, MutableView tails, double* squares) {
  Index first = 0;
  for (; first + 4 <= tails.rows; first += 4) {
    reflect_group<4>(reflector, heads + first, tails.row_range(first, 4), squares + first);
  }
  for (; first < tails.rows; ++first) {
    reflect_group<1>(reflector, heads + first, tails.row_range(first, 1), squares + first);
  }
}

}  // namespace

SPLINEFAST_EXPORT_KERNELS(components::FactorKernels, survey, centre, absorb, reflect)

}  // namespace splinefast
