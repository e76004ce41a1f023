#include "gcv/automatic_search.hpp"

#include <random>

#include "gcv/stepwise.hpp"

namespace splinefast {
namespace {

// An average gains nothing from more than one.
constexpr int most_rounds = 8;
// In a randomised search, half the terms cost this many times more. Barring them outright would
// keep out features that the data plainly show.
constexpr double handicap = 3;
// A model with every line must bring GCV down to this share, which chance and overfitting seldom
// do.
constexpr double dense_share = 0.5;

Vector costs_of(const TermPool& pool, const AutomaticSearch& options) {
  Vector costs(pool.size(), 1);
  for (Index term = 1; term < pool.size(); ++term) {
    costs[term] += pool.is_knot(term) ? options.knot_penalty : options.power_penalty;
    if (pool.axis(term) >= options.predictors) costs[term] = infinity;
  }
  return costs;
}

Model model_of(const TermPool& pool, Visit visit) {
  std::ranges::sort(visit.members, {}, [&](Index term) { return pool.column(term); });
  Model model{{}, {visit.rss, std::ssize(visit.members)}, visit.df};
  for (const Index term : visit.members) model.terms.push_back(pool.term(term));
  return model;
}

// Where the searches of one sample begin.
struct Start {
  Vector costs;
  Indices held;

  ActiveSet model(const TermPool& pool, const Criterion& criterion, Vector own_costs) const {
    ActiveSet active(pool, criterion, std::move(own_costs));
    for (const Index term : held) active.enter(term);
    active.hold_members();
    return active;
  }
};

// Many small effects can each be too weak to pay for being chosen. Taking every predictor's line
// involves no choice, and so no penalty. Returns that start if it is far better than the best
// found.
std::optional<Start> dense_start(Sample& sample, const TermPool& pool,
                                 const AutomaticSearch& options, const Visit& best) {
  const Dictionary& dictionary = sample.dictionary();
  Start start{costs_of(pool, options), {}};
  for (Index axis = 0; axis < smaller(options.predictors, dictionary.predictors()); ++axis) {
    if (dictionary.axis(axis).powers == 0) continue;
    start.held.push_back(dictionary.first_column(axis));
    start.costs[start.held.back()] = 1;
  }
  Visit joint{best.members};
  for (const Index term : start.held) {
    if (std::ranges::count(joint.members, term) == 0) joint.members.push_back(term);
  }
  for (const Index term : joint.members) joint.df += start.costs[term];
  const Criterion criterion = sample.criterion(0);
  // Each line that was passed over would explain less than about 2 cost / rows of the RSS.
  const double most_gain =
      2 * (1 + options.power_penalty) * (joint.members.size() - best.members.size());
  const double room = criterion.rows - joint.df;
  if (most_gain < criterion.rows * (1 - dense_share) / 2 ||
      room < std::max(criterion.rows / 4, 10.0))
    return std::nullopt;
  const double score =
      std::max(sample.fit(model_of(pool, joint).terms).rss, criterion.rounding_rss) / square(room);
  const bool is_perfect =
      best.rss <= 1e-10 * pool.squared_lengths()[dictionary.first_response_column()];
  return score < dense_share * best.score && !is_perfect ? std::optional(start) : std::nullopt;
}

struct Outcome {
  Start start;
  std::vector<Visit> visits;  // the best, and then the best of each other size
};

Outcome search_from(const TermPool& pool, const Criterion& criterion, Start start) {
  ActiveSet active = start.model(pool, criterion, start.costs);
  Stepwise search(pool, active);
  search.run(most_rounds);
  std::vector<Visit> visits;
  for (const auto& [size, visit] : search.best_by_size()) {
    if (size != std::ssize(search.best().members)) visits.push_back(visit);
  }
  std::ranges::stable_sort(visits, {}, &Visit::score);
  visits.insert(visits.begin(), search.best());
  return {std::move(start), std::move(visits)};
}

Outcome search(Sample& sample, const TermPool& pool, const AutomaticSearch& options) {
  Outcome sparse = search_from(pool, sample.criterion(0), {costs_of(pool, options), {}});
  std::optional<Start> start = dense_start(sample, pool, options, sparse.visits[0]);
  if (!start) return sparse;
  Outcome dense = search_from(pool, sample.criterion(0), std::move(*start));
  return dense.visits[0].score < dense_share * sparse.visits[0].score ? std::move(dense)
                                                                      : std::move(sparse);
}

}  // namespace

std::vector<Model> search_automatic(Sample& sample, const AutomaticSearch& options, Index keep) {
  const TermPool pool(sample, options.min_segment);
  const std::vector<Visit> visits = search(sample, pool, options).visits;
  std::vector<Model> models;
  for (Index index = 0; index < smaller(keep, std::ssize(visits)); ++index) {
    Model& model = models.emplace_back(model_of(pool, visits[index]));
    model.df -= model.fit.rank;
    model.fit = sample.fit(model.terms);
    model.df += model.fit.rank;
  }
  return models;
}

std::vector<Model> search_randomised(Sample& sample, const AutomaticSearch& options, Index count) {
  const TermPool pool(sample, options.min_segment);
  const Criterion criterion = sample.criterion(0);
  // This also prepares most of the cross-products, which it can do in parallel.
  const Start start = search(sample, pool, options).start;
  std::vector<Model> models(count);
  const auto search_member = [&](Index index) {
    // The standard fixes this engine's output, so the models are the same everywhere.
    std::mt19937_64 random(index);
    Vector costs = start.costs;
    for (Index term = 1; term < pool.size(); ++term) {
      if (pool.column(term) == term && random() % 2 == 0) costs[term] *= handicap;
    }
    for (const Index term : start.held) costs[term] = start.costs[term];
    ActiveSet active = start.model(pool, criterion, std::move(costs));
    Stepwise stepwise(pool, active);
    stepwise.run(1);
    Visit best = stepwise.best();
    best.df = 0;
    for (const Index term : best.members) best.df += start.costs[term];
    models[index] = model_of(pool, std::move(best));
    checkpoint(1.0 / count);
  };
  parallel_for(count, worker_count(count, 2e3 * count * pool.size()),
               [&](Index index, int /*worker*/) { search_member(index); });
  return models;
}

}  // namespace splinefast
