#include "gcv/stepwise.hpp"

namespace splinefast {
namespace {

// Entries in a row that may fail to help. A bend often takes two or three terms, of which the first
// alone gains little.
constexpr Index patience = 4;
constexpr int most_rounds = 8;  // only a bound on the time, as rounds end once they gain nothing

bool has(const Indices& list, Index term) { return std::ranges::count(list, term) > 0; }

}  // namespace

bool Stepwise::run(std::size_t most_terms) {
  for (int round = 0; round < most_rounds; ++round) {
    const double before = best_.score;
    grow(most_terms);
    if (best_.members.size() > most_terms) return false;
    prune();
    restore(best_.members);
    polish();
    if (!improves(best_.score, before)) break;
  }
  return true;
}

void Stepwise::try_pairs(std::span<const Neighbours> neighbours) {
  const double before = best_.score;
  // Far values at both ends swamp all of a predictor's terms, so that none gains anything alone.
  // The rest of its values show once two terms have taken up those ends.
  for (const auto& ends : pool_.swamping_ends()) {
    restore(best_.members);
    if (model_.is_promising(ends)) grow_from(ends);
  }
  // The difference of two correlated predictors can matter, and neither of them alone.
  for (double last = infinity; improves(best_.score, last);) {
    last = best_.score;
    restore(best_.members);
    if (const Neighbours* pair = model_.best_pair(neighbours)) grow_from(pair->columns);
  }
  if (!improves(best_.score, before)) return;
  restore(best_.members);
  run();
}

// Enters two terms, whatever they gain, and goes on from there.
void Stepwise::grow_from(std::array<Index, 2> terms) {
  const std::size_t size = model_.members().size();
  for (const Index term : terms) {
    if (model_.may_enter(term)) model_.enter(term);
  }
  if (model_.members().size() == size) return;
  record();
  grow();
  prune();
}

// Returns whether this is the best model so far.
bool Stepwise::record() {
  Visit& visit = by_size_[std::ssize(model_.members())];
  if (!visit.members.empty() && !improves(model_.score(), visit.score)) return false;
  visit = {model_.members(), model_.score(), model_.rss(), model_.df()};
  if (!best_.members.empty() && !improves(visit.score, best_.score)) return false;
  best_ = visit;
  return true;
}

// Adds the best terms until several in a row have not helped.
void Stepwise::grow(std::size_t most_terms) {
  for (Index failures = 0; failures < patience && best_.members.size() <= most_terms;) {
    checkpoint();
    const Move move = model_.best_entry();
    if (move.term < 0) return;
    if (model_.enter(move.term)) failures = record() ? 0 : failures + 1;
  }
}

// Removes the least useful terms, down to the size of the best model or while that helps.
void Stepwise::prune() {
  for (Move move = model_.best_departure(); move.member >= 0; move = model_.best_departure()) {
    const bool is_small = model_.members().size() <= best_.members.size();
    if (is_small && !improves(move.score, model_.score())) return;
    model_.leave(move.member);
    record();
  }
}

void Stepwise::restore(const Indices& members) {
  for (const Index member : Indices(model_.members())) {
    if (!has(members, member)) model_.leave(member);
  }
  for (const Index term : members) {
    if (!has(model_.members(), term)) model_.enter(term);
  }
}

// Exchanges and departures, until none helps.
void Stepwise::polish() {
  while (true) {
    checkpoint();
    const double before = best_.score;
    for (const Index member : model_.promising_members()) {
      checkpoint();
      const Move move = model_.best_exchange(member);
      if (!improves(move.score, model_.score())) continue;
      model_.leave(member);
      if (!model_.enter(move.term)) model_.enter(member);
      record();
    }
    prune();
    if (!improves(best_.score, before)) return;
  }
}

}  // namespace splinefast
