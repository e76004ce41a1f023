#include "refine/effect.hpp"

#include <cmath>

#include "refine/placement.hpp"

namespace splinefast::refine {
namespace {

// The rounding of a difference of two fits, as a share of the targets' sum of squares.
constexpr double rounding_share = 1e-12;
// In error variances. A knot that could gain only this is a small part of a standard error away.
constexpr double automatic_tolerance = 0.1;
constexpr double thorough_tolerance = 1e-7;

// A proposal may seem this much worse, by rounding alone.
constexpr double tolerated_loss = 1e-6;

class Refiner {
 public:
  Refiner(const Tails& tails, const Curve& start, double centre, const Rules& rules,
          Standing standing)
      : degree_(tails.degree()),
        centre_(centre),
        rules_(rules),
        total_(standing.rss + start.explained()),
        room_(standing.room + df(start)),
        placement_(tails, {rules.min_segment, !rules.is_automatic(), rounding_share * total_,
                           rounding_share * total_ +
                               (rules.is_automatic() ? automatic_tolerance : thorough_tolerance) *
                                   standing.rss / standing.room}) {}

  double penalty(const Curve& curve) const {
    return curve.powers() * rules_.power_penalty + std::ssize(curve.knots()) * rules_.knot_penalty;
  }

  // Proportional to the whole model's GCV. All perfect fits have the same RSS.
  double score(const Curve& curve) const {
    const double room = room_ - df(curve);
    const double rss = std::max(total_ - curve.explained(), 10 * rounding_share * total_);
    return room > 0 ? rss / square(room) : infinity;
  }

  double unexplained(const Curve& curve) const { return 1 - curve.explained() / total_; }

  void run(Curve& curve) {
    // Spare knots go first. Left to settle, they would find enough noise to pay for themselves.
    if (rules_.is_automatic()) prune(curve);
    do {
      placement_.settle(curve);
    } while (rules_.is_automatic() && prune(curve));
  }

 private:
  double df(const Curve& curve) const {
    return curve.powers() + std::ssize(curve.knots()) + penalty(curve);
  }

  // Knots on both sides of a bend also stand in for the powers, so those may take its place.
  Curve without_knot(const Curve& curve, Index index, bool adds_powers) {
    Curve trial = curve;
    trial.remove_knot(index);
    while (adds_powers && trial.powers() < degree_ && trial.add_power(centre_)) {
    }
    for (const Index neighbour : {index - 1, index}) {
      if (neighbour >= 0 && neighbour < std::ssize(trial.knots()))
        placement_.place(trial, neighbour);
    }
    return trial;
  }

  // Drops each term that the others can move to cover. Returns whether there was any.
  bool prune(Curve& curve) {
    const double before = df(curve);
    const auto consider = [&](Curve trial) {
      const bool is_better = df(trial) < df(curve) && score(trial) < score(curve);
      if (is_better) curve = std::move(trial);
      return is_better;
    };
    for (Index index = 0; index < std::ssize(curve.knots());) {
      const bool is_dropped =
          consider(without_knot(curve, index, false)) ||
          (curve.powers() < degree_ && consider(without_knot(curve, index, true)));
      index = is_dropped ? larger(index - 1, 0) : index + 1;
    }
    while (curve.powers() > (rules_.freedom == Freedom::all ? 0 : 1)) {
      Curve trial = curve;
      trial.remove_power();
      if (!consider(std::move(trial))) break;
    }
    return df(curve) < before;
  }

  Index degree_;
  double centre_;
  Rules rules_;
  double total_;  // the RSS without this effect
  double room_;   // likewise
  Placement placement_;
};

// The last digits of a least-squares place depend on the order of the sums. On a lattice between
// the values on either side, it is the same for any order of the rows and on any processor. The
// lattice is finer for a closer fit, so that the RSS changes by under 1e-8 of itself.
double rounded(double place, const Tails& tails, double noise_share) {
  constexpr int least_bits = 12;
  const Index cut = tails.cut_at(place);
  if (cut == 0 || cut == tails.cuts() || !(noise_share > 100 * rounding_share)) return place;
  const double above = tails.values()[cut];
  const double gap = above - tails.values()[cut - 1];
  const double steps = std::ldexp(1, least_bits - std::ilogb(noise_share) / 2);
  return above - gap * (std::min(std::round((above - place) / gap * steps), steps - 1) / steps);
}

}  // namespace

Proposal refine_effect(std::span<const Term> terms, const Predictor& predictor, const Rules& rules,
                       Standing standing) {
  const Term& last = terms.back();
  const Tails tails(predictor.cells, predictor.edges, last.power, last.scale, predictor.rounding);
  Proposal unchanged{{terms.begin(), terms.end()}, 0, 0};
  Curve curve(tails, std::ssize(terms) + last.power + 1);
  const auto add = [&](const Term& term) {
    return term.side == 0 ? curve.add_power(predictor.centre)
                          : curve.add_knot({term.origin, term.side});
  };
  if (rules.freedom == Freedom::none || !curve.add_power(predictor.centre) ||
      !std::ranges::all_of(terms, add))
    return unchanged;

  Refiner refiner(tails, curve, predictor.centre, rules, standing);
  const double before = refiner.score(curve);
  const double penalty = refiner.penalty(curve);
  refiner.run(curve);
  const double noise_share = refiner.unexplained(curve);
  Proposal proposal{{}, refiner.penalty(curve) - penalty, 1 - refiner.score(curve) / before};
  for (Index power = 1; power <= curve.powers(); ++power)
    proposal.terms.push_back({last.predictor, power, 0, predictor.centre, last.scale});
  for (const Knot& knot : curve.knots())
    proposal.terms.push_back({last.predictor, last.power, knot.side,
                              rounded(knot.place, tails, noise_share), last.scale});
  const bool has_count = rules.is_automatic() || proposal.terms.size() == terms.size();
  return has_count && proposal.gain > -tolerated_loss ? proposal : unchanged;
}

}  // namespace splinefast::refine
