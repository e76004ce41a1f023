#include "linear/least_squares.hpp"

#include "linear/constrained.hpp"
#include "linear/penalised.hpp"
#include "linear/thin_product.hpp"
#include "linear/wide.hpp"

namespace splinefast {
namespace {

ColumnFacts facts_of(const DenseDesign& design, Settings settings) {
  if (std::optional<ColumnFacts> facts = find_spanning_columns(design, settings)) return *facts;
  return ColumnFacts(Factorization(design, settings.tolerance, Purpose::rank, settings.method));
}

ColumnFacts solve_without_penalties(const DenseDesign& design, View b, Inequalities constraints,
                                    Settings settings, MutableView x) {
  const Factorization factorization(design, settings.tolerance, Purpose::direct_use,
                                    settings.method);
  solve_constrained(factorization, design, b, constraints, x);
  return ColumnFacts(factorization);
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
    const Factorization factorization(whole, settings.tolerance, Purpose::direct_use,
                                      settings.method);
    solve_constrained(factorization, design, b, constraints, solution.x);
  } else {
    solve_penalised(design, b, penalties, settings, solution);
  }
  return facts;
}

// Fills in the rest of a solution from its x.
void measure_fit(const DenseDesign& design, View b, Solution solution) {
  const Matrix residuals(b.columns, b.rows);
  multiply_thin(copy_of(solution.x.transposed()), design.stored().transposed(), residuals);
  const Matrix sides = weighted_sides(design, b);
  for (Index side = 0; side < b.columns; ++side) {
    double* values = residuals.row(side);
    for (Index row = 0; row < b.rows; ++row) values[row] -= b(row, side);
    for (Index row = 0; design.weights != nullptr && row < b.rows; ++row) {
      // The fit may have overflowed in a row of weight zero.
      values[row] = design.weights[row] > 0 ? values[row] * std::sqrt(design.weights[row]) : 0;
    }
    if (!all_finite(as_row(values, b.rows))) throw NotFiniteError();
    const double length = safe_length(values, b.rows);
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
                   : solve_without_penalties(design, b, constraints, settings, solution.x);
  measure_fit(design, b, solution);
  return facts;
}

}  // namespace splinefast
