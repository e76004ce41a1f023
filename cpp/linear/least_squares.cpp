#include "linear/least_squares.hpp"

#include "linear/constrained.hpp"
#include "linear/penalised.hpp"
#include "linear/wide.hpp"

namespace splinefast {
namespace {

ColumnFacts facts_of(const DenseDesign& design, Settings settings) {
  if (std::optional<ColumnFacts> facts = find_spanning_columns(design, settings)) return *facts;
  return ColumnFacts(Factorization(design, settings.tolerance, Purpose::rank, settings.method));
}

Factorization factor_and_solve(const Design& design, View b, Inequalities constraints,
                               Settings settings, MutableView x) {
  Factorization factorization(design, settings.tolerance, Purpose::direct_use, settings.method);
  solve_constrained(factorization, b, constraints, x);
  return factorization;
}

ColumnFacts solve_with_penalties(DenseDesign design, View b, const double* penalties,
                                 Inequalities constraints, Settings settings, Solution solution) {
  // The design is factored with and without the penalties. If it is tall, its cross-products are
  // most of that work and take little memory, so they are formed once.
  Matrix products;
  if (settings.method != Method::huang && design.rows >= 4 * design.columns) {
    products = Matrix::zeros(design.columns, design.columns);
    add_cross_products(design, products);
    design.cross_products = products;
  }
  ColumnFacts facts = facts_of(design, settings);
  if (constraints.g.rows > 0) {
    const PenalisedDesign whole(design, penalties);
    factor_and_solve(whole, whole.extended(b), constraints, settings, solution.x);
  } else {
    solve_penalised(design, b, penalties, settings, solution);
  }
  return facts;
}

// Fills in the rest of a solution from its x.
void measure_fit(const DenseDesign& design, View b, Solution solution) {
  Matrix residuals = copy_of(b);
  multiply(design.stored(), solution.x, residuals, Update::subtract);
  for (Index row = 0; design.weights != nullptr && row < b.rows; ++row) {
    if (design.weights[row] == 0) fill(residuals.row_range(row, 1), 0);
  }
  const Matrix sides = weighted_sides(design, b);
  residuals = weighted_sides(design, residuals);
  for (Index side = 0; side < b.columns; ++side) {
    const double length = safe_length(residuals.row(side), b.rows);
    solution.rss[side] = square(length);
    solution.compatible[side] = length <= rounding_level * safe_length(sides.row(side), b.rows);
  }
}

}  // namespace

ColumnFacts::ColumnFacts(const Factorization& factorization)
    : method(factorization.method()),
      rank(factorization.rank()),
      condition(factorization.condition()),
      order(factorization.order()),
      pivots(order.size()) {
  for (Index position = 0; position < std::ssize(order); ++position) {
    pivots[position] = factorization.pivot(position);
  }
}

ColumnFacts solve_least_squares(const DenseDesign& design, View b, Settings settings,
                                Solution solution) {
  require(b.rows == design.rows, "b needs one row for each row of the matrix");
  if (std::optional<ColumnFacts> facts = find_spanning_columns(design, settings)) {
    if (solve_by_rows(design.stored(), b, settings.method, solution)) return std::move(*facts);
  }
  const Solver solver(design, settings.tolerance, Purpose::refinement, settings.method);
  solver.solve(b, solution);
  return ColumnFacts(solver.factorization());
}

ColumnFacts solve_restricted(const DenseDesign& design, View b, const double* penalties,
                             Inequalities constraints, Settings settings, Solution solution) {
  const bool is_penalised =
      penalties != nullptr &&
      std::any_of(penalties, penalties + design.columns, [](double value) { return value > 0; });
  if (!is_penalised && constraints.g.rows == 0) {
    return solve_least_squares(design, b, settings, solution);
  }
  require(b.rows == design.rows, "b needs one row for each row of the matrix");
  require(!design.has_intercept, "an intercept must be a column of the matrix here");
  ColumnFacts facts =
      is_penalised ? solve_with_penalties(design, b, penalties, constraints, settings, solution)
                   : ColumnFacts(factor_and_solve(design, b, constraints, settings, solution.x));
  measure_fit(design, b, solution);
  return facts;
}

}  // namespace splinefast
