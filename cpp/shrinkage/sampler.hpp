// Models drawn from the posterior, for averaging.
#pragma once

#include "shrinkage/posterior.hpp"

namespace splinefast::shrinkage {

// The draws come from fixed seeds.
std::vector<ShrunkModel> sample_models(Sample& sample, const AutomaticSearch& options,
                                       const Prior& prior, Index count);

}  // namespace splinefast::shrinkage
