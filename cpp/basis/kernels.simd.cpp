#include "basis/kernels.hpp"
#include "core/simd.hpp"

namespace splinefast {
namespace {

// Several packs share each branch on the term.
constexpr Index packs = 4;
using Values = Pack[packs];

SPLINEFAST_INLINE void evaluate(const Term& term, const Values& x, Values& values) {
  const double scale = term.side < 0 ? -term.scale : term.scale;
  Values u;
  SPLINEFAST_UNROLL
  for (Index pack = 0; pack < packs; ++pack) {
    u[pack] = (x[pack] - term.origin) * scale;
    if (term.side != 0) u[pack] = maximum(u[pack], Pack{});
    values[pack] = u[pack];
  }
  for (Index power = 1; power < term.power; ++power) {
    SPLINEFAST_UNROLL
    for (Index pack = 0; pack < packs; ++pack) values[pack] *= u[pack];
  }
  if (term.power > 0) return;
  const Pack below = broadcast(term.side <= 0 ? 1 : 0);
  const Pack above = broadcast(term.side >= 0 ? 1 : 0);
  SPLINEFAST_UNROLL
  for (Index pack = 0; pack < packs; ++pack) values[pack] = x[pack] < term.origin ? below : above;
}

SPLINEFAST_INLINE void load_values(const double* source, Index size, Values& values) {
  SPLINEFAST_UNROLL
  for (Index pack = 0; pack < packs; ++pack) {
    const Index left = size - pack * lanes;
    if (size >= packs * lanes) {
      values[pack] = load(source + pack * lanes);
    } else {
      values[pack] = left > 0 ? load(source + pack * lanes, left) : Pack{};
    }
  }
}

SPLINEFAST_INLINE void store_values(double* target, Index size, const Values& values) {
  SPLINEFAST_UNROLL
  for (Index pack = 0; pack < packs; ++pack) {
    if (size > pack * lanes) store(target + pack * lanes, values[pack], size - pack * lanes);
  }
}

Extremes extremes(const double* x, Index size) {
  Pack lower = broadcast(x[0]);
  Pack upper = lower;
  for (Index top = 0; top < size; top += lanes) {
    const Pack values = first_lanes(size - top) ? load(x + top, size - top) : broadcast(x[0]);
    lower = minimum(lower, values);
    upper = maximum(upper, values);
  }
  return {-largest(-lower), largest(upper)};
}

double least_from(double floor, const double* x, Index size) {
  const Pack none = broadcast(__builtin_inf());
  Pack least = none;
  for (Index top = 0; top < size; top += lanes) {
    const Pack values = first_lanes(size - top) ? load(x + top, size - top) : none;
    least = minimum(least, values >= floor ? values : none);
  }
  return -largest(-least);
}

void fill_term(const Term& argument, const double* x, Index size, double factor,
               const double* row_factors, double* target) {
  const Term term = argument;
  for (Index top = 0; top < size; top += packs * lanes) {
    Values inputs;
    Values values;
    load_values(x + top, size - top, inputs);
    evaluate(term, inputs, values);
    if (row_factors != nullptr) load_values(row_factors + top, size - top, inputs);
    SPLINEFAST_UNROLL
    for (Index pack = 0; pack < packs; ++pack) {
      values[pack] *= row_factors != nullptr ? inputs[pack] * factor : broadcast(factor);
    }
    store_values(target + top, size - top, values);
  }
}

void add_effect(const Term* terms, const double* coefficients, Index count,
                const Continuation& argument, const double* x, Index size, double* sums) {
  const Continuation ends = argument;
  for (Index top = 0; top < size; top += packs * lanes) {
    Values inside;
    Values totals;
    load_values(x + top, size - top, inside);
    load_values(sums + top, size - top, totals);
    SPLINEFAST_UNROLL
    for (Index pack = 0; pack < packs; ++pack) {
      const Pack value = inside[pack];
      inside[pack] = minimum(maximum(value, broadcast(ends.lower)), broadcast(ends.upper));
      const Pack beyond = value - inside[pack];
      const Pack slope = beyond < 0 ? broadcast(ends.lower_slope) : broadcast(ends.upper_slope);
      totals[pack] = multiply_add(beyond, slope, totals[pack]);
    }
    for (Index index = 0; index < count; ++index) {
      Values values;
      evaluate(terms[index], inside, values);
      SPLINEFAST_UNROLL
      for (Index pack = 0; pack < packs; ++pack) {
        totals[pack] = multiply_add(values[pack], broadcast(coefficients[index]), totals[pack]);
      }
    }
    store_values(sums + top, size - top, totals);
  }
}

void add_squares(View values, double* sums) {
  for (Index left = 0; left < values.columns; left += packs * lanes) {
    Values totals;
    load_values(sums + left, values.columns - left, totals);
    for (Index row = 0; row < values.rows; ++row) {
      Values own;
      load_values(values.row(row) + left, values.columns - left, own);
      SPLINEFAST_UNROLL
      for (Index pack = 0; pack < packs; ++pack) {
        totals[pack] = multiply_add(own[pack], own[pack], totals[pack]);
      }
    }
    store_values(sums + left, values.columns - left, totals);
  }
}

}  // namespace

SPLINEFAST_EXPORT_KERNELS(BasisKernels, extremes, least_from, fill_term, add_effect, add_squares)

}  // namespace splinefast
