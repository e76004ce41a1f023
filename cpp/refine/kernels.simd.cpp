#include "refine/kernels.hpp"
#include "core/simd.hpp"

namespace splinefast {
namespace {

using namespace refine;

// A quadratic form in a hinge and the step at its knot.
struct Form {
  Pack hinge{};
  Pack mixed{};
  Pack step{};

  SPLINEFAST_INLINE void add(double sign, Pack of_hinge, Pack of_step) {
    hinge += sign * of_hinge * of_hinge;
    mixed += sign * of_hinge * of_step;
    step += sign * of_step * of_step;
  }
  SPLINEFAST_INLINE Pack at(Pack shift) const { return hinge + shift * (2 * mixed + shift * step); }
};

template <int... lane>
SPLINEFAST_INLINE Pack gather(const double* source, const Index* places, Index stride,
                              std::integer_sequence<int, lane...> /*lanes*/) {
  return Pack{source[places[lane] * stride]...};
}

// Between two neighbouring values, a hinge is that at the upper one plus a multiple of the step
// there. So its gain is a ratio of quadratics, whose maximum has a closed form (Hudson, JASA 1966).
SPLINEFAST_INLINE Pack best_shift(const Form& explained, const Form& novelty) {
  const Pack a = explained.step * novelty.mixed - explained.mixed * novelty.step;
  const Pack b = explained.step * novelty.hinge - explained.hinge * novelty.step;
  const Pack c = explained.mixed * novelty.hinge - explained.hinge * novelty.mixed;
  const Pack root = square_root(maximum(b * b - 4 * a * c, Pack{}));
  return (b < 0 ? 2 * c : -b - root) / (b < 0 ? root - b : 2 * a);
}

template <Index degree>
SPLINEFAST_INLINE void try_pack(const Trials& trials, Index top, Gains gains) {
  constexpr bool has_step = degree == 1;
  Index cuts[lanes];
  for (Index lane = 0; lane < lanes; ++lane)
    cuts[lane] = trials.cuts[smaller(top + lane, trials.count - 1)];
  const auto tail = [&](Index entry) {
    return gather(trials.tails.data + entry, cuts, trials.tails.row_stride, LaneSequence{});
  };
  const Pack origin = gather(trials.values, cuts, 1, LaneSequence{});
  Pack inside[most_moments] = {};
  for (Index order = 0; order <= 2 * degree; ++order) inside[order] = tail(order);

  // The coordinates of the hinge, and of the step, in the curve's span.
  const auto hinges = [&](Index column) { return trials.scratch + 2 * column * lanes; };
  const auto steps = [&](Index column) { return hinges(column) + lanes; };
  const Form length{inside[2 * degree], inside[1], inside[0]};
  Form novelty = length;
  for (Index index = 0; index < trials.factor.rows; ++index) {
    const Column& column = trials.columns[index];
    const Pack distance = (origin - column.origin) * trials.scale;
    const bool is_right = distance[0] > 0;
    Pack hinge = inner_product(column, degree, trials.side, inside, distance, is_right);
    Pack step =
        has_step ? inner_product(column, 0, trials.side, inside, distance, is_right) : Pack{};
    const double* row = trials.factor.row(index);
    for (Index before = 0; before < index; ++before) {
      hinge -= row[before] * load(hinges(before));
      if (has_step) step -= row[before] * load(steps(before));
    }
    const double inverse = 1 / row[index];
    store(hinges(index), hinge * inverse);
    store(steps(index), step * inverse);
    novelty.add(-1, hinge * inverse, step * inverse);
  }

  Form explained;
  for (Index response = 0; response < trials.coordinates.columns; ++response) {
    const Index first = 2 * degree + 1 + response * (degree + 1);
    Pack hinge = tail(first + degree);
    Pack step = has_step ? tail(first) : Pack{};
    for (Index index = 0; index < trials.factor.rows; ++index) {
      hinge -= trials.coordinates(index, response) * load(hinges(index));
      if (has_step) step -= trials.coordinates(index, response) * load(steps(index));
    }
    explained.add(1, hinge, step);
  }
  const Mask is_new = novelty.hinge > least_novelty * length.hinge;
  store(gains.on_value + top, is_new ? explained.hinge / novelty.hinge : Pack{});
  store(gains.in_gap + top, Pack{});
  if (!has_step) return;

  const Pack shift = best_shift(explained, novelty);
  const Pack gap = (origin - gather(trials.values - 1, cuts, 1, LaneSequence{})) * trials.scale;
  // If the hinge and the step add only one direction, the data cannot tell the places apart.
  const Mask is_placed = is_new & (novelty.step - novelty.mixed * novelty.mixed / novelty.hinge >
                                   100 * least_novelty * length.step);
  const Mask is_inside = (shift > 0) & (shift < gap);
  const Pack room = novelty.at(shift);
  store(gains.in_gap + top, (is_placed & is_inside & (room > least_novelty * length.at(shift)))
                                ? explained.at(shift) / room
                                : Pack{});
  store(gains.retreats + top, shift / trials.scale);
}

template <Index degree = 0>
void try_knots(const Trials& trials, Gains gains) {
  if (trials.degree == degree) {
    for (Index top = 0; top < trials.count; top += lanes) try_pack<degree>(trials, top, gains);
  } else if constexpr (degree < highest_degree) {
    try_knots<degree + 1>(trials, gains);
  }
}

// Binary searches in step, which have no branches to mispredict and overlap their loads.
void find_cells(const double* edges, Index count, const double* x, Index size, Index* cells) {
  constexpr Index group = 8;
  for (Index top = 0; top < size; top += group) {
    double values[group];
    Index found[group] = {};
    for (Index lane = 0; lane < group; ++lane) values[lane] = x[smaller(top + lane, size - 1)];
    for (Index left = count; left > 1; left -= left / 2) {
      SPLINEFAST_UNROLL
      for (Index lane = 0; lane < group; ++lane) {
        const Index probe = found[lane] + left / 2;
        found[lane] = edges[probe] <= values[lane] ? probe : found[lane];
      }
    }
    for (Index lane = 0; lane < smaller(group, size - top); ++lane) cells[top + lane] = found[lane];
  }
}

}  // namespace

SPLINEFAST_EXPORT_KERNELS(RefineKernels, try_knots<>, find_cells)

}  // namespace splinefast
