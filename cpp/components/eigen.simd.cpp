#include "components/eigen_kernels.hpp"
#include "components/implicit_ql.hpp"
#include "components/reflector.hpp"
#include "core/parallel.hpp"
#include "core/simd.hpp"

namespace splinefast {
namespace {

using components::Rotation;

// The first `size` entries of a padded row, then zeros.
SPLINEFAST_INLINE Pack load_first(const double* row, Index left, Index size) {
  return first_lanes(size - left) ? load(row + left) : Pack{};
}

SPLINEFAST_INLINE double dot_first(const double* a, const double* b, Index size) {
  Pack sums{};
  Index left = 0;
  for (; left + lanes <= size; left += lanes) {
    sums = multiply_add(load(a + left), load(b + left), sums);
  }
  if (left < size) sums = multiply_add(load_first(a, left, size), load(b + left), sums);
  return sum(sums);
}

// The update A -= v wᵀ + w vᵀ of one step is made while the next step forms product = A next.
struct Step {
  double* v;
  double* w;
  double* next;
  double* product;
};

template <int packs>
SPLINEFAST_INLINE void sweep_strip(const MutableView& matrix, Index size, Index left,
                                   const Step& step) {
  if constexpr (packs > 1) {
    if (size - left <= (packs - 1) * lanes) return sweep_strip<packs - 1>(matrix, size, left, step);
  }
  Pack v[packs];
  Pack w[packs];
  Pack sums[packs] = {};
  SPLINEFAST_UNROLL
  for (int pack = 0; pack < packs; ++pack) {
    v[pack] = -load(step.v + left + pack * lanes);
    w[pack] = -load(step.w + left + pack * lanes);
  }
  for (Index row = 0; row < size; ++row) {
    const Pack row_v = broadcast(step.v[row]);
    const Pack row_w = broadcast(step.w[row]);
    const Pack row_next = broadcast(step.next[row]);
    SPLINEFAST_UNROLL
    for (int pack = 0; pack < packs; ++pack) {
      double* place = matrix.row(row) + left + pack * lanes;
      const Pack values = multiply_add(row_v, w[pack], multiply_add(row_w, v[pack], load(place)));
      store(place, values);
      sums[pack] = multiply_add(row_next, values, sums[pack]);
    }
  }
  SPLINEFAST_UNROLL
  for (int pack = 0; pack < packs; ++pack) store(step.product + left + pack * lanes, sums[pack]);
}

void tridiagonalise(MutableView matrix, double* diagonal, double* beside, MutableView workspace) {
  constexpr int strip_packs = registers == 32 ? 8 : 4;
  Step step{workspace.row(0), workspace.row(1), nullptr, workspace.row(2)};
  for (Index left = 0; left < matrix.rows; left += lanes) {
    store(step.v + left, Pack{});
    store(step.w + left, Pack{});
  }
  for (Index last = matrix.rows - 1; last >= 0; --last) {
    double* row = step.next = matrix.row(last);
    const double row_v = step.v[last];
    const double row_w = step.w[last];
    diagonal[last] = row[last] - 2 * row_v * row_w;
    if (last == 0) break;
    for (Index left = 0; left < last; left += lanes) {
      const Pack change = row_v * load(step.w + left) + row_w * load(step.v + left);
      store(row + left, load(row + left) - change);
    }

    beside[last - 1] = row[last - 1];
    const auto reflector =
        components::make_reflector(beside[last - 1], row, dot_first(row, row, last - 1));
    row[last - 1] = reflector.head;
    const double root = __builtin_sqrt(reflector.factor);
    for (Index left = 0; left < last; left += lanes) {
      store(row + left, root * load_first(row, left, last));
    }

    for (Index left = 0; left < last; left += strip_packs * lanes) {
      sweep_strip<strip_packs>(matrix, last, left, step);
    }
    const double overlap = dot_first(row, step.product, last) / 2;
    for (Index left = 0; left < last; left += lanes) {
      store(step.w + left, load_first(step.product, left, last) - overlap * load(row + left));
    }
    step.v = row;
    if (last > components::quick_size) checkpoint();
  }
}

void reflect(View reflectors, MutableView vectors, bool back) {
  for (Index count = 2; count < reflectors.rows; ++count) {
    const Index size = back ? count : reflectors.rows + 1 - count;
    const double* v = reflectors.row(size);
    for (Index index = 0; index < vectors.rows; ++index) {
      double* vector = vectors.row(index);
      const Pack step = broadcast(-dot_first(v, vector, size));
      for (Index left = 0; left < size; left += lanes) {
        store(vector + left, multiply_add(step, load(v + left), load(vector + left)));
      }
    }
  }
}

SPLINEFAST_INLINE void rotate_pair(Pack& first, Pack& second, Pack cosine, Pack sine) {
  const Pack turned = multiply_add(cosine, first, -sine * second);
  second = multiply_add(cosine, second, sine * first);
  first = turned;
}

void rotate(const Rotation* rotations, Index count, MutableView rows) {
  for (Index index = 0; index < count; ++index) {
    const Rotation rotation = rotations[index];
    double* first = rows.row(rotation.first);
    double* second = rows.row(rotation.second);
    for (Index left = 0; left < rows.columns; left += lanes) {
      Pack a = load(first + left);
      Pack b = load(second + left);
      rotate_pair(a, b, broadcast(rotation.cosine), broadcast(rotation.sine));
      store(first + left, a);
      store(second + left, b);
    }
  }
}

void diagonalise(MutableView diagonal, View beside, MutableView vectors, double* workspace) {
  const Index size = diagonal.rows;
  const Index run = vectors.rows / size;
  Pack* values = reinterpret_cast<Pack*>(workspace);
  Pack* couplings = values + size;
  Pack* entries = couplings + size;
  for (Index left = 0; left < diagonal.columns; left += lanes) {
    const Index width = diagonal.columns - left;
    for (Index row = 0; row < size; ++row) {
      values[row] = load(&diagonal(row, left), width);
      couplings[row] = load(&beside(row, left), width);
    }
    for (Index row = 0; row < vectors.rows; ++row) entries[row] = load(&vectors(row, left), width);
    components::implicit_ql(values, couplings, size, [&](Index row, Pack cosine, Pack sine) {
      for (Pack *entry = entries + row * run, *end = entry + run; entry < end; ++entry) {
        rotate_pair(entry[0], entry[run], cosine, sine);
      }
    });
    for (Index row = 0; row < size; ++row) store(&diagonal(row, left), values[row], width);
    for (Index row = 0; row < vectors.rows; ++row) store(&vectors(row, left), entries[row], width);
  }
}

}  // namespace

SPLINEFAST_EXPORT_KERNELS(components::EigenKernels, tridiagonalise, reflect, rotate, diagonalise)

}  // namespace splinefast
