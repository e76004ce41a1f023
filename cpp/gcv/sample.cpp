#include "gcv/sample.hpp"

#include "abs/solver.hpp"
#include "core/errors.hpp"

namespace splinefast {
namespace {

// Below this many products the rows cost a millisecond or so, and are always preferred.
constexpr double cheap_products = 2e7;
constexpr double products_per_reading = 200;  // what reading a row costs besides
// The relative error of the residuals of a fit on the rows.
constexpr double solver_error = 1e-13;
// Rows are their own root if few would be saved, but never with more values than this.
constexpr Index least_rows_saved = 16;
constexpr double most_own_values = 1e6;

}  // namespace

Sample::Sample(Dictionary dictionary, const Rows& rows)
    : dictionary_(std::move(dictionary)), rows_(rows), count_(rows.x.rows) {
  require(count_ > 0 && rows.y.rows == count_ && rows.x.columns == dictionary_.predictors() &&
              rows.y.columns == dictionary_.responses(),
          "the rows do not match the dictionary");
}

Sample::Sample(Dictionary dictionary, const SummedProducts& sums, Index rows)
    : dictionary_(std::move(dictionary)), count_(rows) {
  require(rows > 0 && rows < Index{1} << 53, "the moments have an impossible number of rows");
  products_.emplace(dictionary_, sums);
}

CrossProducts& Sample::products() {
  if (!products_) products_.emplace(dictionary_, *rows_);
  return *products_;
}

Criterion Sample::criterion(double extra_df) {
  // Rounding is that of the fit, on the centred responses, and that of the values themselves.
  const double fit_error = has_rows() ? square(solver_error) : 10 * CrossProducts::error;
  double rounding = 0;
  for (Index axis = dictionary_.predictors(); axis < dictionary_.axes(); ++axis) {
    const Index column = dictionary_.first_column(axis);
    const double centre = dictionary_.axis(axis).centre * dictionary_.axis(axis).scale;
    rounding += fit_error * products().within_axis(column, column) +
                square(4 * epsilon * centre) * products().within_axis(0, 0);
  }
  return {static_cast<double>(count_), rounding, extra_df};
}

bool Sample::should_try_products(const Terms& terms) const {
  if (!has_rows()) return true;
  if (!products_ || count_ * (square(std::ssize(terms)) + products_per_reading) < cheap_products)
    return false;
  return count_ > std::ssize(terms) && std::ranges::all_of(terms, [&](const Term& term) {
           return (term.power == 0 && term.side == 0) ||
                  (products_->is_prepared(term.predictor) && dictionary_.holds(term));
         });
}

// The growth is infinite if any column was left unresolved.
Matrix Sample::root_from_products(const Terms& terms, double& growth) const {
  std::vector<Combination> parts;
  for (const Term& term : terms) parts.push_back(dictionary_.combination(term));
  for (Index column = dictionary_.first_response_column(); column < dictionary_.columns();
       ++column) {
    parts.emplace_back().add(column, 1);
  }
  const Index size = std::ssize(parts);
  const Matrix gram = Matrix::zeros(size, size);
  // A reflected term has the errors of its parts, which can be far longer than it is.
  double cancellation = 1;
  for (Index row = 0; row < size; ++row) {
    double squares = 0;
    for (Index part = 0; part < parts[row].size; ++part) {
      const double* values = products_->row(parts[row].columns[part]);
      squares += square(parts[row].factors[part]) * values[parts[row].columns[part]];
      for (Index column = row; column < size; ++column) {
        gram(row, column) += parts[row].factors[part] * parts[column].of(values);
      }
    }
    if (gram(row, row) > 0) cancellation = std::max(cancellation, squares / gram(row, row));
  }
  const GramFactor factor = factor_all(gram, true);
  growth = factor.taken == size ? std::max(factor.growth, std::sqrt(cancellation)) : infinity;
  Matrix root = Matrix::zeros(larger(factor.taken, 1), size);
  for (Index row = 0; row < factor.taken; ++row) {
    for (Index position = row; position < size; ++position) {
      root(row, factor.order[position]) = factor.rows(row, position);
    }
  }
  return root;
}

Root Sample::root(const Terms& terms, RootUse use) const {
  if (should_try_products(terms) && (use.growth_limit > 0 || !has_rows())) {
    double growth = 0;
    Matrix root = root_from_products(terms, growth);
    if (growth <= use.growth_limit) return {std::move(root), Root::Source::products};
    if (!has_rows()) return {std::move(root), Root::Source::products_alone};
  }
  const SplineDesign design(*rows_, dictionary_, terms, true);
  const double values = static_cast<double>(design.rows) * design.columns;
  const double surplus = design.rows - design.columns - least_rows_saved;
  const bool pays = surplus * use.row_cycles > values * design.columns / 4;
  if (surplus > 0 && (values > most_own_values || pays)) {
    // Well under the solver's tolerance, so that ranks are still decided on the root.
    const Factorization factorization(design, default_tolerance / 10, Purpose::direct_use);
    return {factorization.root(), Root::Source::rows};
  }
  Vector roots(design.rows, 1);
  for (Index row = 0; design.weights != nullptr && row < design.rows; ++row) {
    roots[row] = std::sqrt(design.weights[row]);
  }
  const Matrix transposed(design.columns, design.rows);
  design.read(0, transposed, {nullptr, nullptr, roots.data()});
  return {copy_of(transposed.transposed()), Root::Source::rows};
}

std::optional<Fit> Sample::fit_from_products(const Terms& terms) const {
  double growth = 0;
  const Matrix root = root_from_products(terms, growth);
  if (has_rows() && growth > screening_growth) return std::nullopt;
  const Index size = std::ssize(terms);
  const View responses = root.column_range(size, dictionary_.responses());
  const DenseDesign design(root.column_range(0, size));
  const Solver solver(design, products_tolerance);
  const Matrix x(size, responses.columns);
  Vector rss(responses.columns);
  solver.solve(responses, {x, rss.data(), nullptr});

  // The errors in the cross-products reach the RSS through the columns' contributions.
  Fit fit{0, solver.factorization().rank()};
  double contributions = 0;
  for (Index response = 0; response < responses.columns; ++response) {
    fit.rss += rss[response];
    for (Index column = 0; column < size; ++column) {
      contributions += square(x(column, response) * solver.factorization().length(column));
    }
  }
  const bool is_accurate = CrossProducts::error * contributions <= tie_tolerance / 10 * fit.rss;
  return is_accurate || !has_rows() ? std::optional(fit) : std::nullopt;
}

Fit Sample::fit(const Terms& terms) const {
  if (should_try_products(terms)) {
    if (const std::optional<Fit> fit = fit_from_products(terms)) return *fit;
  }
  const SplineDesign design(*rows_, dictionary_, terms, false);
  const Solver solver(design);
  const Matrix x(design.columns, dictionary_.responses());
  Vector scales;
  for (Index axis = dictionary_.predictors(); axis < dictionary_.axes(); ++axis) {
    scales.push_back(dictionary_.axis(axis).scale);
  }
  Vector rss(x.columns);
  solver.solve(rows_->y, {x, rss.data(), nullptr, scales.data()});
  Fit fit{0, solver.factorization().rank()};
  for (const double part : rss) fit.rss += part;
  return fit;
}

}  // namespace splinefast
