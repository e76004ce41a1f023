#include "refine/placement.hpp"

#include "core/parallel.hpp"

namespace splinefast::refine {
namespace {

// A scan tries this many evenly spread cuts, and then as many around the best, and so on.
constexpr Index quick_breadth = 8;
constexpr Index thorough_breadth = 1024;
constexpr int most_sweeps = 50;
constexpr int most_halvings = 4;

const Knot* knot_at(const std::vector<Knot>& knots, Index index) {
  return index >= 0 && index < std::ssize(knots) ? &knots[index] : nullptr;
}

}  // namespace

Placement::Placement(const Tails& tails, const PlacementRules& rules)
    : tails_(tails),
      rules_(rules),
      breadth_(rules.is_thorough ? thorough_breadth : quick_breadth),
      gains_(3, breadth_) {
  rules_.min_segment = larger(rules.min_segment, 1);
}

Placement::Window Placement::window(const Knot* before, const Knot* after) const {
  const Vector& counts = tails_.counts();
  const double least = before ? counts[tails_.cut_at(before->place)] : 0;
  const double most = after ? counts[tails_.cut_at(after->place)] : counts.back();
  return {std::ranges::lower_bound(counts, least + rules_.min_segment) - counts.begin(),
          std::ranges::upper_bound(counts, most - rules_.min_segment) - counts.begin() - 1,
          before ? before->place : tails_.values().front(),
          after ? after->place : tails_.values().back(), after == nullptr};
}

// The cut is the first that is not below the place.
bool Placement::allows(const Window& window, Index cut, double place) const {
  if (cut < window.first || cut > window.last) return false;
  const double above = tails_.values()[cut];
  const double below = tails_.values()[cut - 1];
  if (place == above) {
    // Rows on the last knot tell nothing about the slope after it, but do belong to a step.
    return !window.is_at_end || tails_.degree() == 0 || cut < window.last;
  }
  // Two short segments can meet in a wide gap, at a peak that no row supports. One of them must
  // get there without more than doubling its length.
  const bool is_reached =
      place - below <= below - window.lower || above - place <= window.upper - above;
  return place > below && (is_reached || rules_.is_thorough);
}

// Tries cuts spread over [first, last], and returns the position in cuts_ of their best.
Index Placement::try_spread(Curve& curve, Index side, const Window& window, Index first, Index last,
                            Offer& best) {
  const Index size = last - first + 1;
  cuts_.resize(std::clamp<Index>(size, 0, breadth_));
  const double stride = static_cast<double>(size) / larger(std::ssize(cuts_), 1);
  for (Index index = 0; index < std::ssize(cuts_); ++index)
    cuts_[index] = first + static_cast<Index>((index + 0.5) * stride);
  const Gains gains{gains_.row(0), gains_.row(1), gains_.row(2)};
  curve.try_knots(side, cuts_, gains);

  Index leader = 0;
  double lead = 0;
  for (Index index = 0; index < std::ssize(cuts_); ++index) {
    const double value = tails_.values()[cuts_[index]];
    const auto offer = [&](double place, double gain) {
      if (gain > best.gain + rules_.tie / 4 && allows(window, cuts_[index], place))
        best = {place, gain};
    };
    offer(value, gains.on_value[index]);
    // Of equal fits, that which bends at values is the least bent: it joins them by straight lines.
    if (gains.in_gap[index] > 0)
      offer(value - gains.retreats[index], gains.in_gap[index] - rules_.tie);
    if (const double gain = std::max(gains.on_value[index], gains.in_gap[index]);
        gain > lead + rules_.tie) {
      leader = index;
      lead = gain;
    }
  }
  return leader;
}

void Placement::scan(Curve& curve, Index side, const Window& window, Offer& best) {
  for (Index first = window.first, last = window.last; first <= last;) {
    const Index leader = try_spread(curve, side, window, first, last, best);
    if (last - first < breadth_) return;
    if (leader > 0) first = cuts_[leader - 1] + 1;
    if (leader + 1 < breadth_) last = cuts_[leader + 1] - 1;
  }
}

void Placement::place(Curve& curve, Index index) {
  const Knot old = curve.knots()[index];
  const Index cut = tails_.cut_at(old.place);
  const double whole = curve.explained();
  curve.remove_knot(index);
  Offer best{old.place, whole - curve.explained()};
  if (cut == tails_.cuts() || tails_.values()[cut] != old.place) {
    best.gain -= 1.5 * rules_.tie;  // so that a place in a gap gives way to an equal one on a value
  }

  const std::vector<Knot>& others = curve.knots();
  const auto segment = [&](Index own) {
    return window(knot_at(others, own - 1), knot_at(others, own));
  };
  const Window own = segment(index);
  scan(curve, old.side, own, best);
  // The profile is rough, so the scan may have narrowed on a lesser peak than the one at hand.
  if (own.last - own.first >= breadth_ && best.place == old.place) {
    try_spread(curve, old.side, own, larger(own.first, cut - breadth_ / 2 + 1),
               smaller(own.last, cut + breadth_ / 2), best);
  }
  for (Index other = 0; rules_.is_thorough && other <= std::ssize(others); ++other) {
    if (other != index) scan(curve, old.side, segment(other), best);
  }
  if (!curve.add_knot({best.place, old.side})) curve.add_knot(old);
}

// Knots that move one at a time crawl where each holds back its neighbours. Returns whether it
// gained enough to try again.
bool Placement::step_jointly(Curve& curve) const {
  const Index count = std::ssize(curve.knots());
  // At degree 1 the RSS has a corner at each value, where a knot may rest with no zero gradient.
  std::vector<bool> is_free(count, true);
  for (Index index = 0; index < count && tails_.degree() == 1; ++index)
    is_free[index] = !std::ranges::binary_search(tails_.values(), curve.knots()[index].place);
  if (tails_.degree() == 1 && std::ranges::count(is_free, true) < 2) return false;

  const Vector step = curve.joint_step(is_free);
  for (int halving = 0; halving < most_halvings; ++halving) {
    std::vector<Knot> knots = curve.knots();
    for (Index index = 0; index < count; ++index) {
      const double place = knots[index].place + step[index] / (1 << halving);
      const Window own = window(knot_at(knots, index - 1), knot_at(knots, index + 1));
      if (allows(own, tails_.cut_at(place), place)) knots[index].place = place;
    }
    // If none may move, the gain is rounding, whose sign must not decide whether to go on.
    if (std::ranges::equal(knots, curve.knots(), {}, &Knot::place, &Knot::place)) continue;
    Curve moved = curve;
    for (Index index = count - 1; index >= 0; --index) moved.remove_knot(index);
    const auto add = [&](const Knot& knot) { return moved.add_knot(knot); };
    if (!std::ranges::all_of(knots, add)) continue;
    const double gain = moved.explained() - curve.explained();
    if (gain <= 0) continue;
    curve = std::move(moved);
    return gain > rules_.tolerance;
  }
  return false;
}

void Placement::settle(Curve& curve) {
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    if (std::ssize(curve.knots()) > 8) checkpoint();
    const double before = curve.explained();
    for (Index index = 0; index < std::ssize(curve.knots()); ++index) place(curve, index);
    for (int step = 0; step < most_sweeps && tails_.degree() > 0 && step_jointly(curve); ++step) {
    }
    if (std::ssize(curve.knots()) < 2 || curve.explained() - before <= rules_.tolerance) return;
  }
}

}  // namespace splinefast::refine
