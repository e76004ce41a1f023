#include "shrinkage/posterior.hpp"

namespace splinefast::shrinkage {
namespace {

// What the lines must gain in deviance. Useless ones do so in about one sample in fifty.
constexpr double lines_cost = 4;

Estimate best_with_lines(Evidence& evidence, const Vector& exponents) {
  Estimate best;
  for (const double exponent : exponents) {
    const Estimate estimate = evidence.best(exponent);
    if (estimate.deviance < best.deviance - least_gain) best = estimate;
  }
  return best;
}

}  // namespace

Posterior::Posterior(const TermPool& pool, const Prior& prior)
    : pool_(pool), prior_(prior), lines_(pool.sample()) {
  for (const Vector* each : {&prior.knot_chances, &prior.power_chances, &prior.spreads}) {
    require(std::ssize(*each) == lines_.size(), "the prior must have an entry for each predictor");
  }
}

Spectrum& Posterior::spectrum() const {
  if (!spectrum_) spectrum_ = Spectrum::of(lines_, prior_.spreads);
  return *spectrum_;
}

double Posterior::log_chance(Index term) const {
  const Index predictor = pool_.axis(term);
  const Axis& axis = pool_.dictionary().axis(predictor);
  if (!pool_.is_knot(term)) return prior_.power_chances[predictor] - std::log(axis.powers);
  const Index facings = pool_.dictionary().degree() > 0 ? 2 : 1;
  return prior_.knot_chances[predictor] - std::log(facings * std::ssize(axis.knots));
}

double Posterior::cost(const Indices& members) const {
  double total = 0;
  // The same terms can be drawn in any order.
  Index drawn = 0;
  for (const Index term : members) {
    if (!pool_.is_held(term)) total -= 2 * (log_chance(term) + std::log(++drawn));
  }
  return total;
}

Evidence Posterior::evidence(const Indices& members) const {
  Terms terms;
  for (const Index term : std::span(members).subspan(1)) terms.push_back(pool_.term(term));
  return {spectrum().values(), spectrum().products(terms),
          static_cast<double>(pool_.sample().rows())};
}

Candidate Posterior::without_lines(const Visit& visit) const {
  const Estimate estimate = evidence(visit.members).best_given({});
  return {visit, estimate.penalties, estimate.deviance + cost(visit.members)};
}

Candidate Posterior::judge(const Visit& visit) const {
  Evidence own = evidence(visit.members);
  Estimate best = own.best_given({});
  Estimate shrunk = best_with_lines(own, prior_.exponents);
  shrunk.deviance += lines_cost;
  if (shrunk.deviance < best.deviance) best = shrunk;
  return {visit, best.penalties, best.deviance + cost(visit.members)};
}

std::vector<Penalties> Posterior::by_response(const Candidate& candidate) const {
  const Index responses = pool_.dictionary().responses();
  std::vector<Penalties> result(1 + responses, candidate.penalties);
  if (responses == 1 || !candidate.penalties.has_lines()) return result;
  const Evidence all = evidence(candidate.visit.members);
  const double cycles = 100.0 * responses * spectrum().size() *
                        (20 + square(std::ssize(candidate.visit.members)) / 8);
  parallel_for(responses, worker_count(responses, cycles), [&](Index response, int /*worker*/) {
    Evidence own = all.of_response(response);
    result[1 + response] = best_with_lines(own, prior_.exponents).penalties;
  });
  return result;
}

}  // namespace splinefast::shrinkage
