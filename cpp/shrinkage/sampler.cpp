#include "shrinkage/sampler.hpp"

#include <random>

#include "shrinkage/penalised_metric.hpp"
#include "shrinkage/shrunk_search.hpp"

namespace splinefast::shrinkage {
namespace {

// A chain seldom leaves the peak that it starts on, so there are several.
constexpr Index most_chains = 6;
constexpr int moves_per_draw = 60;

// Where chains begin, with what they share.
struct Start {
  Candidate candidate;
  std::vector<Penalties> by_response;
  std::optional<PenalisedMetric> metric;
};

// Each start gets chains in inverse proportion to the squared error variance that its deviance
// stands for. The posterior itself would put them all on one, as it trusts the model's assumptions
// fully.
Indices starts_of_chains(const std::vector<Start>& starts, Index chains, double rows) {
  Vector weights;
  for (const Start& start : starts) {
    const double gap = start.candidate.deviance - starts[0].candidate.deviance;
    weights.push_back(gap > least_gain ? std::exp(-2 * gap / rows) : 1);
  }
  // Sainte-Laguë's rule, which gives nothing to a start of negligible weight.
  Vector quotients = weights, seats(starts.size());
  Indices result;
  for (Index chain = 0; chain < chains; ++chain) {
    const Index place = std::ranges::max_element(quotients) - quotients.begin();
    quotients[place] = weights[place] / (2 * ++seats[place] + 1);
    result.push_back(place);
  }
  return result;
}

// A Gibbs sampler. Half of its moves draw one more term, and half draw a member again.
class Chain {
 public:
  Chain(const Posterior& posterior, const Start& start, Index seed)
      : posterior_(posterior),
        start_(start),
        metric_(*start.metric),
        members_(start.candidate.visit.members),
        random_(seed) {}

  ShrunkModel draw(const Vector& chances, const Vector& costs) {
    move(chances);
    Visit visit{members_};
    for (const Index term : members_) visit.df += costs[term];
    ShrunkModel result{model_of(metric_.pool(), std::move(visit)), start_.by_response};
    Evidence evidence = posterior_.evidence(members_);
    std::vector<Penalties>& each = result.penalties;
    if (members_.size() > 1) {
      metric_.set_chosen_penalty(evidence.best_given(each[0]).penalties.chosen);
    }
    each[0] = each[1] = metric_.penalties();
    for (Index at = 1; each.size() > 2 && at < std::ssize(each); ++at) {
      each[at] = evidence.of_response(at - 1).best_given(start_.by_response[at]).penalties;
    }
    return result;
  }

 private:
  // The standard fixes the engine's output, but not that of its distributions.
  double uniform() { return std::ldexp(random_() >> 11, -53); }

  void move(Vector odds) {
    const TermPool& pool = metric_.pool();
    for (Index term = 0; term < pool.size(); ++term) {
      odds[term] *= std::sqrt(metric_.penalties().chosen * metric_.variations()[term]);
    }
    // The odds hold all that a term costs.
    ActiveSet active(metric_, Vector(pool.size()), members_);
    for (int step = 0; step < moves_per_draw; ++step) {
      checkpoint();
      const Index size = std::ssize(active.members()) - 1;
      const double choice = 2 * uniform();
      if (choice < 1 && size == 0) continue;
      const Index member =
          choice < 1 ? active.members()[1 + static_cast<Index>(choice * size)] : -1;
      const Index term = active.draw(member, odds.data(), uniform());
      if (term == member) continue;
      if (member >= 0) active.leave(member);
      if (term >= 0) active.enter(term);
    }
    members_ = active.members();
  }

  const Posterior& posterior_;
  const Start& start_;
  PenalisedMetric metric_;
  Indices members_;
  std::mt19937_64 random_;
};

}  // namespace

std::vector<ShrunkModel> sample_models(Sample& sample, const AutomaticSearch& options,
                                       const Prior& prior, Index count) {
  const TermPool pool(sample, options.min_segment, options.held);
  const Posterior posterior(pool, prior);
  const Vector costs = costs_of(pool, options);
  const Visit sparse = search_sparse(posterior, costs);
  std::vector candidates{posterior.without_lines(sparse),
                         climb(posterior, costs, posterior.judge(sparse)),
                         climb(posterior, costs, posterior.judge(empty_visit(pool)))};
  // Not a sort, as near ties must keep their order.
  for (Candidate& other : candidates) {
    if (other.beats(candidates[0])) std::swap(other, candidates[0]);
  }
  std::vector<Start> starts;
  starts.reserve(candidates.size());
  for (const Candidate& candidate : candidates) starts.push_back({candidate, {}, {}});

  const Index chains = smaller(count, most_chains);
  const Indices places = starts_of_chains(starts, chains, sample.rows());
  for (const Index place : places) {
    Start& start = starts[place];
    if (start.metric) continue;
    start.by_response = posterior.by_response(start.candidate);
    start.metric.emplace(pool, posterior.spectrum(), start.candidate.penalties);
  }
  // Padded, as the kernels read whole cache lines.
  Vector chances(round_up(pool.size(), line_size));
  for (Index term = 1; term < pool.size(); ++term) {
    if (costs[term] < infinity) chances[term] = std::exp(posterior.log_chance(term));
  }

  std::vector<ShrunkModel> models(count);
  const int workers = worker_count(chains, 20.0 * moves_per_draw * count * pool.size());
  parallel_for(chains, workers, [&](Index seed, int /*worker*/) {
    Chain chain(posterior, starts[places[seed]], seed);
    for (Index index = seed; index < count; index += chains) {
      models[index] = chain.draw(chances, costs);
      checkpoint(1.0 / count);
    }
  });
  return models;
}

}  // namespace splinefast::shrinkage
