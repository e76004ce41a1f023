#include "gcv/metric.hpp"

namespace splinefast {

void Metric::find_products(Index term, double* target) const {
  const CrossProducts& products = pool_.products();
  if (term > 0 && !products.is_prepared(pool_.axis(term))) {
    Vector values = values_of(pool_.sample(), pool_.term(term));
    weigh(pool_.sample().data(), values.data());
    products.project(values.data(), target);
    return;
  }
  const Index columns = pool_.dictionary().columns();
  const Combination parts = pool_.combination(term);
  std::fill_n(target, columns, 0.0);
  for (Index part = 0; part < parts.size; ++part) {
    add_scaled(parts.factors[part], products.row(parts.columns[part]), target, columns);
  }
}

Vector values_of(const Sample& sample, Term term) {
  const Rows& rows = sample.data();
  const bool is_response = term.predictor >= rows.x.columns;
  if (is_response) term.predictor -= rows.x.columns;
  Vector values(sample.rows());
  fill_transposed(is_response ? rows.y : rows.x, {&term, 1}, as_row(values.data(), sample.rows()));
  return values;
}

void weigh(const Rows& rows, double* vector) {
  for (Index row = 0; rows.weights != nullptr && row < rows.x.rows; ++row) {
    vector[row] *= rows.weights[row];
  }
}

}  // namespace splinefast
