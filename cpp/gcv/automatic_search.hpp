// The search that chooses the predictors, the counts of knots and their places.
#pragma once

#include "gcv/stepwise.hpp"

namespace splinefast {

struct AutomaticSearch {
  // By predictor: the degrees of freedom that a knot and a power cost beyond their rank.
  Vector knot_penalties;
  Vector power_penalties;
  Index min_segment = 0;
  Terms held;  // in every model, at no cost beyond their rank
};

// Each term's degrees of freedom.
Vector costs_of(const TermPool& pool, const AutomaticSearch& options);
// With the search's own rough fit.
Model model_of(const TermPool& pool, Visit visit);

// The best model that stepwise moves reach by least squares, and then the best of each other size.
// Each move costs more as the model grows, so `gives_up` is asked about a long one before it goes
// on.
std::vector<Visit> search_plain(const TermPool& pool, const Vector& costs, const Lines& lines,
                                const std::function<bool(const Visit&)>& gives_up = {});

// Up to `keep` of those, with their fits confirmed.
std::vector<Model> search_automatic(Sample& sample, const AutomaticSearch& options, Index keep);

}  // namespace splinefast
