#include "gcv/automatic_search.hpp"

namespace splinefast {

Vector costs_of(const TermPool& pool, const AutomaticSearch& options) {
  const Index predictors = pool.dictionary().predictors();
  require(std::ssize(options.knot_penalties) == predictors &&
              std::ssize(options.power_penalties) == predictors,
          "there must be penalties for each predictor");
  Vector costs(pool.size(), 1);
  for (Index term = 1; term < pool.size(); ++term) {
    const Vector& penalties = pool.is_knot(term) ? options.knot_penalties : options.power_penalties;
    costs[term] += pool.axis(term) < predictors ? penalties[pool.axis(term)] : infinity;
  }
  for (const Index term : pool.held()) costs[term] = 1;
  return costs;
}

Model model_of(const TermPool& pool, Visit visit) {
  std::ranges::sort(visit.members, {}, [&](Index term) { return pool.column(term); });
  Model model{{}, {visit.rss, std::ssize(visit.members)}, visit.df};
  for (const Index term : visit.members) model.terms.push_back(pool.term(term));
  return model;
}

std::vector<Visit> search_plain(const TermPool& pool, const Vector& costs, const Lines& lines,
                                const std::function<bool(const Visit&)>& gives_up) {
  constexpr std::size_t long_model = 48;
  const Metric metric(pool);
  ActiveSet active(metric, costs, pool.held());
  Stepwise search(pool, active);
  if (!search.run(long_model)) {
    if (gives_up && gives_up(search.best())) return {search.best()};
    search.run();
  }
  search.try_pairs(lines.neighbours());
  std::vector<Visit> visits;
  for (const auto& [size, visit] : search.best_by_size()) {
    if (size != std::ssize(search.best().members)) visits.push_back(visit);
  }
  std::ranges::stable_sort(visits, {}, &Visit::score);
  visits.insert(visits.begin(), search.best());
  return visits;
}

std::vector<Model> search_automatic(Sample& sample, const AutomaticSearch& options, Index keep) {
  const TermPool pool(sample, options.min_segment, options.held);
  const std::vector<Visit> visits = search_plain(pool, costs_of(pool, options), Lines(sample));
  std::vector<Model> models;
  for (Index index = 0; index < smaller(keep, std::ssize(visits)); ++index) {
    Model& model = models.emplace_back(model_of(pool, visits[index]));
    model.df -= model.fit.rank;
    model.fit = sample.fit(model.terms);
    model.df += model.fit.rank;
  }
  return models;
}

}  // namespace splinefast
