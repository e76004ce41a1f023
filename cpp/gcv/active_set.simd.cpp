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

}  // namespace

SPLINEFAST_EXPORT_KERNELS(ActiveSetKernels, score_entries)

}  // namespace splinefast
