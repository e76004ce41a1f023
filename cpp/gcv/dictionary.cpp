#include "gcv/dictionary.hpp"

#include <cmath>
#include <functional>

#include "core/errors.hpp"

namespace splinefast {

Dictionary::Dictionary(std::vector<Axis> axes, Index responses, Index degree)
    : axes_(std::move(axes)), responses_(responses), degree_(degree), base_{0} {
  check_degree(degree);
  require(responses > 0 && predictors() > 0, "there must be predictors and responses");
  terms_.push_back({0, 0, 0, 0, 1});
  for (Index index = 0; index < this->axes(); ++index) {
    const Axis& axis = axes_[index];
    require(std::isfinite(axis.centre) && std::isfinite(axis.scale) && axis.scale > 0,
            "a column's range is too large or too small for floating point: rescale it");
    require(axis.powers >= 0 && axis.powers <= larger(degree, 1) &&
                (axis.knots.empty() || axis.powers == degree) &&
                (index < predictors() || (axis.powers == 1 && axis.knots.empty())),
            "an axis has the wrong number of powers");
    require(all_finite(as_row(axis.knots.data(), std::ssize(axis.knots))) &&
                std::ranges::adjacent_find(axis.knots, std::greater_equal{}) == axis.knots.end(),
            "knots must be finite and increasing");
    offsets_.push_back(columns());
    for (Index power = 1; power <= axis.powers; ++power) {
      if (index < predictors()) base_.push_back(columns());
      terms_.push_back({index, power, 0, axis.centre, axis.scale});
    }
    for (const double knot : axis.knots) {
      terms_.push_back({index, degree, knot < axis.centre ? -1 : 1, knot, axis.scale});
    }
  }
}

Terms Dictionary::terms(const Indices& columns) const {
  Terms result;
  result.reserve(columns.size());
  for (const Index column : columns) result.push_back(terms_[column]);
  return result;
}

double Dictionary::rounding_scale(const Term& term) const {
  // Linear relations among predictors, such as totals, involve only their first powers.
  const bool is_linear = term.side == 0 && term.power == 1 && term.predictor < predictors();
  return is_linear ? axes_[term.predictor].rounding_scale() : 1;
}

// The two truncated powers at a knot differ by the whole power, which the binomial theorem expands.
Combination Dictionary::reflected(Index column) const {
  const Term& term = terms_[column];
  const double parity = degree_ % 2 == 0 ? 1 : -1;
  const double shift = (axes_[term.predictor].centre - term.origin) * term.scale;
  Combination result;
  result.add(column, -parity);
  double factor = term.side > 0 ? parity : 1;
  for (Index power = degree_; power >= 0; --power) {
    result.add(power > 0 ? offsets_[term.predictor] + power - 1 : 0, factor);
    factor *= shift * power / (degree_ - power + 1);
  }
  return result;
}

bool Dictionary::holds(const Term& term) const {
  const Axis& axis = axes_[term.predictor];
  if (term.side == 0) return term.power <= axis.powers;
  return term.power == degree_ && std::ranges::binary_search(axis.knots, term.origin);
}

Combination Dictionary::combination(const Term& term) const {
  require(holds(term), "a term is not in the dictionary");
  const Vector& knots = axes_[term.predictor].knots;
  Index column = term.power > 0 ? offsets_[term.predictor] + term.power - 1 : 0;
  if (term.side != 0) {
    column = first_knot_column(term.predictor) +
             (std::ranges::lower_bound(knots, term.origin) - knots.begin());
  }
  if (term.side != terms_[column].side) return reflected(column);
  Combination result;
  result.add(column, 1);
  return result;
}

}  // namespace splinefast
