#include "linear/wide.hpp"

#include "abs/equilibrate.hpp"

namespace splinefast {
namespace {

// The error of x is about epsilon times the rows' condition number.
constexpr double largest_inverse_norm = 1e3;

// (aaᵀ)⁻¹ values, for the factorisation of aᵀ.
void solve_products(const Factorization& rows, MutableView values) {
  const Indices& order = rows.order();
  Vector side(values.rows);
  for (Index column = 0; column < values.columns; ++column) {
    for (Index row = 0; row < values.rows; ++row) side[row] = values(order[row], column);
    solve_transposed(rows.triangle(), side.data());
    solve_upper(rows.triangle(), side.data());
    for (Index row = 0; row < values.rows; ++row) values(order[row], column) = side[row];
  }
}

}  // namespace

std::optional<ColumnFacts> find_spanning_columns(const DenseDesign& design, Settings settings) {
  const Index count = design.rows + smaller(spare_columns, design.rows / 2);
  const Index spacing = design.columns / larger(count, 1);
  if (spacing < 2 || design.has_intercept) return std::nullopt;
  View few = design.stored().column_range(0, count);
  few.column_stride *= spacing;
  Vector rounding_scales(count);
  for (Index index = 0; index < count; ++index) {
    rounding_scales[index] = design.rounding_scale(index * spacing);
  }
  const DenseDesign part(few, design.weights, false, rounding_scales.data());
  const Factorization factorization(part, settings.tolerance, Purpose::rank, settings.method);
  // Past this, other columns would probably be a far better choice.
  if (factorization.rank() < design.rows ||
      factorization.inverse_norm() > 10 * largest_inverse_norm) {
    return std::nullopt;
  }

  ColumnFacts facts(factorization);
  facts.order.resize(facts.rank);
  std::vector<bool> is_taken(design.columns);
  for (Index& column : facts.order) is_taken[column *= spacing] = true;
  facts.order.reserve(design.columns);
  for (Index column = 0; column < design.columns; ++column) {
    if (!is_taken[column]) facts.order.push_back(column);
  }
  facts.pivots.resize(design.columns);
  return facts;
}

bool solve_by_rows(View a, View b, Method method, Solution solution) {
  const DenseDesign transposed(a.transposed());
  const Factorization rows(transposed, default_tolerance, Purpose::rank, method);
  if (rows.rank() < a.rows || rows.inverse_norm() > largest_inverse_norm || rows.is_rescaled()) {
    return false;
  }
  const Matrix sides = weighted_sides(DenseDesign(a), b);
  Vector scales(b.columns);
  equilibrate(sides, scales.data());

  // The first step has the error of the cross-products, and the second mends it.
  const Matrix residuals(b.rows, b.columns);
  for (const Update update : {Update::assign, Update::add}) {
    copy(sides.transposed(), residuals);
    if (update == Update::add) multiply(a, solution.x, residuals, Update::subtract);
    solve_products(rows, residuals);
    multiply(a.transposed(), residuals, solution.x, update);
  }
  for (Index side = 0; side < b.columns; ++side) {
    scales[side] = 1 / scales[side];
    solution.rss[side] = 0;
    solution.compatible[side] = true;
  }
  copy(solution.x, solution.x, {.column_scale = scales.data()});
  return true;
}

}  // namespace splinefast
