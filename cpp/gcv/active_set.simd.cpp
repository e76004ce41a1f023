#include "core/simd.hpp"
#include "gcv/active_set_kernels.hpp"

namespace splinefast {
namespace {

double score_entries(const EntryScan& arguments) {
  const EntryScan scan = arguments;
  const Pack never = broadcast(__builtin_inf());
  Pack best = never;
  for (Index left = 0; left < scan.products.columns; left += lanes) {
    const Pack loading = scan.loadings != nullptr ? load(scan.loadings + left) : Pack{};
    const Pack residual = multiply_add(loading, loading, load(scan.residuals + left));
    Pack gain{};
    for (Index response = 0; response < scan.products.rows; ++response) {
      Pack product = load(scan.products.row(response) + left);
      if (scan.loadings != nullptr) product += loading * scan.response_loadings[response];
      gain = multiply_add(product, product, gain);
    }
    const Pack room = scan.room - load(scan.costs + left);
    const Pack scaled_rss = maximum(scan.rss * residual - gain, scan.least_rss * residual);
    const Pack score = minimum(room, residual - load(scan.floors + left)) > 0
                           ? scaled_rss / (residual * room * room)
                           : never;
    store(scan.scores + left, score);
    best = minimum(best, score);
  }
  return -largest(-best);
}

double weigh_entries(const EntryScan& arguments, const double* odds, double least, Index freedom) {
  const EntryScan scan = arguments;
  // Smaller ratios give weights under 1e-100, which would only slow the arithmetic.
  const double least_ratio = __builtin_pow(1e-200, 1.0 / freedom);
  const int top_bit = 63 - __builtin_clzll(freedom);
  Pack total{};
  for (Index left = 0; left < scan.products.columns; left += lanes) {
    const Pack loading = scan.loadings != nullptr ? load(scan.loadings + left) : Pack{};
    const Pack residual = multiply_add(loading, loading, load(scan.residuals + left));
    const Pack ratio = least / load(scan.scores + left);
    const Pack base = maximum(ratio, broadcast(least_ratio));
    Pack power = base;
    for (int bit = top_bit - 1; bit >= 0; --bit) {
      power *= (freedom >> bit) % 2 == 1 ? power * base : power;
    }
    const Pack weight =
        ratio > least_ratio ? load(odds + left) * square_root(power / residual) : Pack{};
    store(scan.scores + left, weight);
    total += weight;
  }
  return sum(total);
}

void reflect(View factors, double intercept, const double* values, double* target) {
  const Index degree = factors.rows - 2;
  for (Index left = 0; left < factors.columns; left += lanes) {
    const Index count = factors.columns - left;
    Pack total = load(factors.row(0) + left, count) * load(values + degree + left, count);
    for (Index power = degree; power >= 0; --power) {
      const Pack value = broadcast(power > 0 ? values[power - 1] : intercept);
      total = multiply_add(load(factors.row(1 + degree - power) + left, count), value, total);
    }
    store(target + left, total, count);
  }
}

}  // namespace

SPLINEFAST_EXPORT_KERNELS(ActiveSetKernels, score_entries, weigh_entries, reflect)

}  // namespace splinefast
