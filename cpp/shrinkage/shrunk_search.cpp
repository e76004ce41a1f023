#include "shrinkage/shrunk_search.hpp"

#include "shrinkage/penalised_metric.hpp"

namespace splinefast::shrinkage {
namespace {

constexpr int most_climbs = 3;
// Within a factor of two in the penalty, a search finds much the same. This lies between two steps
// of the penalties' lattice, so that rounding cannot decide.
constexpr double settled_doublings = 1.25;
// Shrinking fewer coefficients than this gains nothing (Stein's phenomenon).
constexpr Index least_shrunk = 3;
// A model that GCV charges under this share of the rows has little overfitting to lose.
constexpr double small_share = 1.0 / 8;

Index lines_left_out(const Posterior& posterior, const Visit& visit) {
  Vector scales = posterior.lines().scales();
  for (const Index term : std::span(visit.members).subspan(1))
    scales[posterior.pool().axis(term)] = 0;
  return std::ssize(scales) - std::ranges::count(scales, 0);
}

}  // namespace

Candidate climb(const Posterior& posterior, const Vector& costs, Candidate best) {
  for (int round = 0; round < most_climbs && best.penalties.has_lines(); ++round) {
    Penalties penalties = best.penalties;
    // Nothing is yet known of the chosen terms' size.
    if (best.visit.members == posterior.pool().held()) penalties.chosen = 0;
    const PenalisedMetric metric(posterior.pool(), posterior.spectrum(), penalties);
    ActiveSet active(metric, costs, best.visit.members);
    Stepwise search(posterior.pool(), active);
    search.run();
    const Visit& found = search.best();
    if (found.members == best.visit.members) break;
    Candidate next = posterior.judge(found);
    if (!next.beats(best)) break;
    best = std::move(next);
    if (std::abs(std::log2(best.penalties.lines / penalties.lines)) < settled_doublings) break;
  }
  return best;
}

Visit search_sparse(const Posterior& posterior, const Vector& costs) {
  // With as many predictors left again, it could go on to choose hundreds of small effects.
  const auto gives_up = [&](const Visit& visit) {
    return posterior.offers_lines() &&
           lines_left_out(posterior, visit) > std::ssize(visit.members) &&
           posterior.judge(visit).penalties.has_lines();
  };
  return search_plain(posterior.pool(), costs, posterior.lines(), gives_up)[0];
}

ShrunkModel search_shrunk(Sample& sample, const AutomaticSearch& options, const Prior& prior) {
  const TermPool pool(sample, options.min_segment, options.held);
  const Posterior posterior(pool, prior);
  const Vector costs = costs_of(pool, options);
  const Visit sparse = search_sparse(posterior, costs);
  const double rows = sample.rows();
  // With nearly every predictor in it, and rows to spare, the model has nothing to gain.
  const bool is_settled =
      lines_left_out(posterior, sparse) < least_shrunk &&
      (posterior.lines().size() < least_shrunk || sparse.df < small_share * rows);
  if (is_settled || !posterior.offers_lines()) return {model_of(pool, sparse), {}};

  const Candidate first = posterior.judge(sparse);
  Candidate best = climb(posterior, costs, first);
  // A few terms can stand in for many small effects, and leave the lines nothing to show. So the
  // search starts again from ridge regression, unless that is behind by all that the terms cost to
  // choose, and by a factor √e in the errors' variance besides.
  const Candidate ridge = posterior.judge(empty_visit(pool));
  const double reach = posterior.cost(sparse.members) + rows / 2;
  if (first.penalties.has_lines() || ridge.deviance < first.deviance + reach) {
    const Candidate other = climb(posterior, costs, ridge);
    if (other.beats(best)) best = other;
  }
  if (!best.penalties.has_lines()) return {model_of(pool, best.visit), {}};
  return {model_of(pool, best.visit), posterior.by_response(best)};
}

}  // namespace splinefast::shrinkage
