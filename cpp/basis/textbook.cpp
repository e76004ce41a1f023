#include "basis/textbook.hpp"

namespace splinefast {

Terms textbook_terms(const std::vector<View>& knots, Index degree) {
  check_degree(degree);
  Terms terms{{0, 0, 0, 0, 1}};
  for (Index predictor = 0; predictor < std::ssize(knots); ++predictor) {
    for (Index power = 1; power <= degree; ++power) terms.push_back({predictor, power, 0, 0, 1});
    for (Index knot = 0; knot < knots[predictor].rows; ++knot) {
      terms.push_back({predictor, degree, 1, knots[predictor](knot, 0), 1});
    }
  }
  return terms;
}

std::vector<Vector> knots_in(std::span<const Term> terms, Index predictors) {
  std::vector<Vector> knots(predictors);
  for (const Term& term : terms) {
    if (term.side != 0) knots[term.predictor].push_back(term.origin);
  }
  for (Vector& own : knots) sort_distinct(own);
  return knots;
}

TextbookMap textbook_map(std::span<const Term> terms, Index predictors, Index degree,
                         double centre) {
  check_degree(degree);
  Indices powers(predictors, degree);
  for (const Term& term : terms) {
    require(term.side == 0 ? term.power <= larger(degree, 1) : term.power == degree,
            "a term does not have the spline's degree");
    powers[term.predictor] = larger(powers[term.predictor], term.power);
  }
  const std::vector<Vector> knots = knots_in(terms, predictors);
  TextbookMap map;
  Indices starts;
  for (Index predictor = 0; predictor < predictors; ++predictor) {
    starts.push_back(map.height);
    map.height += powers[predictor] + std::ssize(knots[predictor]);
  }

  for (Index index = 0; index < std::ssize(terms); ++index) {
    const Term& term = terms[index];
    const auto add = [&](Index row, double value) {
      map.rows.push_back(row);
      map.terms.push_back(index);
      map.values.push_back(value);
    };
    double factor = 1;
    for (Index power = 0; power < term.power; ++power) {
      factor *= term.side < 0 ? -term.scale : term.scale;
    }
    if (term.side != 0) {
      const Vector& own = knots[term.predictor];
      const Index knot = std::ranges::lower_bound(own, term.origin) - own.begin();
      add(starts[term.predictor] + powers[term.predictor] + knot, term.side * factor);
    }
    // A truncated power that faces left is the whole power less the one that faces right.
    double binomial = 1;
    for (Index power = term.power; power >= 0 && term.side <= 0; --power) {
      add(power > 0 ? starts[term.predictor] + power - 1 : 0, factor * binomial);
      factor *= centre - term.origin;
      binomial = binomial * power / (term.power - power + 1);
    }
  }
  return map;
}

}  // namespace splinefast
