#include "basis/spread.hpp"

#include <cmath>

#include "basis/kernels.hpp"
#include "core/dense.hpp"

namespace splinefast {

double Spread::scale() const {
  const double size = std::abs(mean);
  if (deviation > 4 * epsilon * size) return 1 / deviation;
  return size > 0 ? 1 / size : 1;
}

Spread Spread::merged(Spread other, double own, double others) const {
  const double own_share = own / (own + others);
  const double share = others / (own + others);
  const double gap = other.mean - mean;
  return {mean + share * gap,
          std::hypot(deviation * std::sqrt(own_share), other.deviation * std::sqrt(share),
                     gap * std::sqrt(share * own_share))};
}

// Each block is scaled to about 1 and centred on its own mean, and then merged with those before.
Spread spread_of(View column, const double* weights) {
  constexpr Index block = 512;
  double ones[block];
  double values[block];
  double weighted[block];
  std::fill_n(ones, smaller(block, column.rows), 1.0);
  const double origin = column(0, 0);
  Spread total{0, 0};
  double total_weight = 0;
  for (Index top = 0; top < column.rows; top += block) {
    const Index size = smaller(block, column.rows - top);
    const double* shares = weights != nullptr ? weights + top : ones;
    const double weight = dot(shares, ones, size);
    if (!(weight > 0)) continue;
    copy(column.row_range(top, size).transposed(), as_row(values, size));
    add_scaled(-origin, ones, values, size);
    const auto [lower, upper] = kernels<BasisKernels>().extremes(values, size);
    const double unit = std::max({-lower, upper, 1e-300});
    const double inverse = 1 / unit;
    copy(as_row(values, size), as_row(values, size), {.row_scale = &inverse});
    const double mean = dot(shares, values, size) / weight;
    add_scaled(-mean, ones, values, size);
    copy(as_row(values, size), as_row(weighted, size), {.column_scale = shares});
    const double deviation = unit * std::sqrt(dot(weighted, values, size) / weight);

    total = total.merged({mean * unit, deviation}, total_weight, weight);
    total_weight += weight;
  }
  return {origin + total.mean, total.deviation};
}

}  // namespace splinefast
