#include "refine/cells.hpp"

#include <cmath>
#include <numeric>

#include "core/parallel.hpp"
#include "refine/kernels.hpp"

namespace splinefast::refine {
namespace {

constexpr Index block_rows = 256;
// A step must find its very row. A bend is smooth, and is placed well within a cell.
constexpr Index parts_beside_step = 128;
constexpr Index parts_beside_bend = 4;

// Equal buckets leave most values in place or next to it, several times faster than comparisons.
Vector sorted(const Vector& values) {
  constexpr Index crowd = 16;  // more in one bucket would slow the last pass, by insertion
  const Index size = std::ssize(values);
  const auto [lower, upper] = kernels<BasisKernels>().extremes(values.data(), size);
  const double density = (2 * size - 1) / (upper - lower);
  const double scale = std::isnormal(density) ? density : 0;
  const auto bucket_of = [=](double value) {
    return static_cast<Index>(value * scale - lower * scale > 0 ? (value - lower) * scale : 0);
  };
  Indices starts(2 * size + 1);
  for (const double value : values) ++starts[bucket_of(value)];
  const bool is_crowded = std::ranges::max(starts) > crowd;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Vector result(size);
  for (const double value : values) result[--starts[bucket_of(value)]] = value;
  for (Index bucket = 0; is_crowded && bucket < 2 * size; ++bucket) {
    if (starts[bucket + 1] - starts[bucket] > crowd)
      std::sort(result.begin() + starts[bucket], result.begin() + starts[bucket + 1]);
  }
  for (Index next = 1; next < size; ++next) {
    for (Index place = next; place > 0 && result[place] < result[place - 1]; --place)
      std::swap(result[place], result[place - 1]);
  }
  return result;
}

Vector distinct(const Vector& values) {
  Vector result = sorted(values);
  result.erase(std::ranges::unique(result).begin(), result.end());
  return result;
}

void divide(double lower, double upper, Index parts, Vector& edges) {
  for (Index part = 0; part < parts; ++part)
    edges.push_back(lower + (upper - lower) / parts * part);
}

}  // namespace

Vector edges_at_values(View column) {
  Vector values(column.rows);
  copy(column.transposed(), as_row(values.data(), column.rows));
  return distinct(values);
}

Vector edges_between(const Vector& grid, std::span<const Term> terms, Index count) {
  Vector edges{grid.back()};
  for (Index step = 1; step < std::ssize(grid); ++step) {
    const double lower = grid[step - 1];
    const Index parts = divide_up(count, std::ssize(grid));
    divide(lower, grid[step], parts, edges);
    for (const Term& term : terms) {
      if (term.side == 0 || term.origin < lower || term.origin > grid[step]) continue;
      const double width = (grid[step] - lower) / parts;
      const Index finer = term.power == 0 ? parts_beside_step : parts_beside_bend;
      divide(term.origin, std::max(term.origin - width, lower), finer, edges);
      divide(term.origin, std::min(term.origin + width, grid[step]), finer, edges);
    }
  }
  return distinct(edges);
}

void tally_cells(View column, Residuals residuals, std::span<const Term> terms, View coefficients,
                 const Vector& edges, MutableView cells) {
  fill(cells, 0);
  for (Index cell = 0; cell < cells.rows; ++cell) cells(cell, lowest_entry) = infinity;
  const double scale = terms.back().scale;
  const Index responses = coefficients.rows;
  const Matrix targets(responses, block_rows);
  double values[block_rows];
  Index places[block_rows];
  for (Index top = 0; top < column.rows; top += block_rows) {
    if (top % (256 * block_rows) == block_rows) checkpoint();
    const Index height = smaller(block_rows, column.rows - top);
    copy(column.row_range(top, height).transposed(), as_row(values, height));
    copy(residuals.values.column_range(top, height), targets.column_range(0, height));
    for (Index response = 0; response < responses; ++response) {
      kernels<BasisKernels>().add_effect(terms.data(), coefficients.row(response),
                                         std::ssize(terms), {-infinity, infinity, 0, 0}, values,
                                         height, targets.row(response));
    }
    kernels<RefineKernels>().find_cells(edges.data(), std::ssize(edges), values, height, places);
    with_degree(terms.back().power, [&](auto degree) {
      for (Index row = 0; row < height; ++row) {
        double* cell = cells.row(places[row]);
        cell[lowest_entry] = std::min(cell[lowest_entry], values[row]);
        cell[count_entry] += 1;
        const double offset = (values[row] - edges[places[row]]) * scale;
        double powers[2 * degree + 1] = {residuals.weights ? residuals.weights[top + row] : 1};
        for (Index order = 1; order <= 2 * degree; ++order)
          powers[order] = powers[order - 1] * offset;
        double* sums = cell + first_moment_entry;
        for (const double power : powers) *sums++ += power;
        for (Index response = 0; response < responses; ++response) {
          const double target = targets(response, row);
          for (Index order = 0; order <= degree; ++order) *sums++ += target * powers[order];
        }
      }
    });
  }
}

}  // namespace splinefast::refine
