#include "basis/forms.hpp"

#include "basis/reach.hpp"
#include "core/parallel.hpp"

namespace splinefast {
namespace {

// A block's terms stay in the cache, and its rows fill whole tiles of a product.
constexpr Index block_rows = 96;
constexpr Index blocks_per_task = 4;
constexpr Index band_height = 16;  // of the factor's transpose, whose zeros are skipped by bands

// The factor's transpose, with the terms ordered so that its zeros gather on the right.
struct Staircase {
  Indices order;
  Indices starts;  // by position in that order: the term's first column that is not zero
  Matrix steps;

  explicit Staircase(View factor)
      : order(first_indices(factor.rows)), starts(factor.rows), steps(factor.columns, factor.rows) {
    for (Index term = 0; term < factor.rows; ++term) {
      while (starts[term] < factor.columns && factor(term, starts[term]) == 0) ++starts[term];
    }
    std::ranges::stable_sort(order, {}, [&](Index term) { return starts[term]; });
    std::ranges::sort(starts);
    for (Index position = 0; position < factor.rows; ++position) {
      for (Index row = 0; row < steps.rows; ++row)
        steps(row, position) = factor(order[position], row);
    }
  }

  View band(Index top) const {
    const Index height = smaller(band_height, steps.rows - top);
    return steps.block(top, 0, height,
                       std::ranges::lower_bound(starts, top + height) - starts.begin());
  }
};

}  // namespace

void evaluate_forms(View x, std::span<const Term> terms, View bounds, View reaches,
                    View coefficients, View factor, const double* scales, MutableView target) {
  const Index count = std::ssize(terms);
  const Staircase staircase(factor);
  std::vector<Continuation> continuations;
  const Matrix ordered_coefficients(count, coefficients.rows);
  Vector ordered_scales;
  static constexpr double one = 1;
  for (const Index term : staircase.order) {
    copy(coefficients.column_range(term, 1).transposed(),
         ordered_coefficients.row_range(std::ssize(continuations), 1));
    continuations.push_back(continuation_of(terms.subspan(term, 1), &one, bounds));
    if (scales != nullptr) ordered_scales.push_back(scales[term]);
  }
  Indices used;
  for_each_effect(terms,
                  [&](Index first, auto /*own*/) { used.push_back(terms[first].predictor); });
  const auto& kernel = kernels<BasisKernels>();

  const double cycles =
      2 * x.columns + count * (4 + (factor.columns / 2.0 + coefficients.rows) / products_per_cycle);
  for_row_runs(x.rows, block_rows * blocks_per_task, cycles, [&](Index start, Index height) {
    const Matrix work(x.columns + count + band_height, smaller(block_rows, x.rows));
    std::vector<bool> is_inside(x.columns);
    for (Index top = start; top < start + height; top += block_rows) {
      const Index size = smaller(block_rows, x.rows - top);
      const MutableView inputs = work.block(0, 0, x.columns, size);
      const MutableView values = work.block(x.columns, 0, count, size);
      const MutableView results = target.column_range(top, size);
      copy(x.row_range(top, size).transposed(), inputs);
      for (const Index predictor : used) {
        is_inside[predictor] =
            hold(x.row_range(top, size), predictor, bounds, reaches, inputs.row(predictor));
      }
      fill(results.row_range(0, first_value_row), 0);
      for (Index position = 0; position < count; ++position) {
        const Term& term = terms[staircase.order[position]];
        const double* own = inputs.row(term.predictor);
        if (is_inside[term.predictor]) {
          kernel.fill_term(term, own, size, 1, nullptr, values.row(position));
        } else {
          fill(values.row_range(position, 1), 0);
          kernel.add_effect(&term, &one, 1, continuations[position], own, size,
                            values.row(position));
        }
      }
      multiply(ordered_coefficients.transposed(), values,
               results.row_range(first_value_row, coefficients.rows));
      for (Index first = 0; first < factor.columns; first += band_height) {
        const View band = staircase.band(first);
        if (band.columns == 0) continue;
        const MutableView products = work.block(x.columns + count, 0, band.rows, size);
        multiply(band, values.row_range(0, band.columns), products);
        kernel.add_squares(products, results.row(variance_row));
      }
      if (scales == nullptr) continue;
      copy(values, values, {.row_scale = ordered_scales.data()});
      kernel.add_squares(values, results.row(length_row));
    }
  });
}

}  // namespace splinefast
