// The automatic search, with every predictor's line shrunk beside the chosen terms.
#pragma once

#include "shrinkage/posterior.hpp"

namespace splinefast::shrinkage {

// The model in which nothing is chosen.
inline Visit empty_visit(const TermPool& pool) {
  return {pool.held(), infinity, 0, static_cast<double>(pool.held().size())};
}

// The search by least squares, which stops early once it is plain that the lines are needed.
Visit search_sparse(const Posterior& posterior, const Vector& costs);

// Searches under the candidate's penalties, and estimates them again, until they settle. Returns
// the most probable model on the way.
Candidate climb(const Posterior& posterior, const Vector& costs, Candidate best);

// The most probable model found. Without the lines, it has no penalty at all.
ShrunkModel search_shrunk(Sample& sample, const AutomaticSearch& options, const Prior& prior);

}  // namespace splinefast::shrinkage
