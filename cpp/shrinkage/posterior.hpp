// How probable a model is, with its chosen terms and with or without the shrunk lines.
#pragma once

#include "gcv/automatic_search.hpp"
#include "shrinkage/evidence.hpp"

namespace splinefast::shrinkage {

// A model is a list of terms, of any length, each drawn independently.
struct Prior {
  // By predictor: the log of the chance that a term is one of its knots, or one of its powers.
  Vector knot_chances;
  Vector power_chances;
  // By predictor: the spread of its line's coefficient at unit variance, up to a common factor.
  Vector spreads;
  // Those of Penalties that may be used. With none, the lines are left out.
  Vector exponents;
};

struct Candidate {
  Visit visit;
  Penalties penalties;
  double deviance = infinity;  // minus twice the log of the posterior, up to a constant

  bool beats(const Candidate& other) const { return deviance < other.deviance - least_gain; }
};

struct ShrunkModel {
  Model model;  // the chosen terms, with a rough fit
  // For the responses together, and then for each. Empty for plain least squares.
  std::vector<Penalties> penalties;
};

// Once it has judged a model, it is safe to call from several threads.
class Posterior {
 public:
  // Keeps references to both.
  Posterior(const TermPool& pool, const Prior& prior);

  const TermPool& pool() const { return pool_; }
  const Lines& lines() const { return lines_; }
  bool offers_lines() const { return !prior_.exponents.empty(); }
  Spectrum& spectrum() const;
  double log_chance(Index term) const;
  // Minus twice the log of the prior.
  double cost(const Indices& members) const;
  Evidence evidence(const Indices& members) const;

  Candidate without_lines(const Visit& visit) const;
  // With the lines, if they earn their place.
  Candidate judge(const Visit& visit) const;
  // Its penalties, and then each response's own, as responses differ in their noise.
  std::vector<Penalties> by_response(const Candidate& candidate) const;

 private:
  const TermPool& pool_;
  const Prior& prior_;
  Lines lines_;
  mutable std::unique_ptr<Spectrum> spectrum_;  // made when first needed
};

}  // namespace splinefast::shrinkage
