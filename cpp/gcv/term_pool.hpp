// The terms that an automatic search chooses from: the dictionary's columns, under their own
// numbers, and then each knot's truncated power facing the other way.
#pragma once

#include <array>

#include "gcv/plan.hpp"

namespace splinefast {

class TermPool {
 public:
  // Every model has the `held` terms, which the dictionary must hold.
  TermPool(Sample& sample, Index min_segment, const Terms& held);

  Sample& sample() const { return sample_; }
  const Dictionary& dictionary() const { return dictionary_; }
  CrossProducts& products() const { return products_; }
  Index size() const { return std::ssize(columns_); }

  // The dictionary column that the term is or reflects.
  Index column(Index term) const { return columns_[term]; }
  bool is_knot(Index term) const { return dictionary_.term(columns_[term]).side != 0; }
  Index axis(Index term) const { return dictionary_.term(columns_[term]).predictor; }
  Term term(Index index) const;
  // The intercept, and then the terms that were passed in.
  const Indices& held() const { return held_; }
  bool is_held(Index term) const { return std::ranges::count(held_, term) > 0; }
  // Whether it is held, or a higher power of the same predictor is among the active terms.
  bool is_needed(Index term, std::span<const Index> active) const {
    return is_held(term) ||
           (!is_knot(term) && term + 1 < dictionary_.first_knot_column(axis(term)) &&
            std::ranges::count(active, term + 1) > 0);
  }
  const Vector& squared_lengths() const { return squared_lengths_; }

  // The product of two terms of one axis.
  double within_axis(Index first, Index second) const;
  // The terms of an axis that are columns, and those that are not.
  Range columns(Index axis) const;
  Range reflections(Index axis) const;
  Combination combination(Index term) const;
  // For each predictor whose tails both swamp its other values, the terms that face out from its
  // outermost knots.
  std::vector<std::array<Index, 2>> swamping_ends() const;

  // Given something linear in the dictionary's columns, fills in its values for the other terms.
  void extend(double* target) const;

  // Sets the costs of an axis's terms: infinite for those that may not join the active ones.
  void price(Index axis, std::span<const Index> active, const double* full_costs,
             double* costs) const;

 private:
  Index facing(Index axis, Index knot, Index side) const;

  Sample& sample_;
  const Dictionary& dictionary_;
  CrossProducts& products_;
  std::vector<Plan> plans_;  // by predictor
  Indices first_reflected_;  // likewise
  Indices columns_;
  Indices held_{0};
  Matrix factors_;  // (parts, reflections): see Dictionary::reflected
  Vector squared_lengths_;
  std::vector<bool> prefers_reflection_;  // by column
};

}  // namespace splinefast
