// Generalised cross-validation, and the models that it ranks.
#pragma once

#include "basis/basis.hpp"

namespace splinefast {

// Scores this close, relatively, are equal.
inline constexpr double tie_tolerance = 1e-10;

inline double gcv_of(double rss, double df, double rows) {
  return df < rows ? rows * rss / square(rows - df) : infinity;
}

struct Fit {
  double rss;  // summed over the scaled responses
  Index rank;
};

struct Model {
  Terms terms;
  Fit fit;
  double df;
};

struct Criterion {
  double rows;
  double rounding_rss;  // all fits this good are perfect, and tie
  double extra_df;

  // Proportional to GCV.
  double score(double rss, Index rank) const {
    const double room = rows - rank - extra_df;
    if (room <= 0) return infinity;
    return rss <= rounding_rss ? 0 : rss / square(room);
  }
  // The RSS under which a fit of this rank would reach the score. Zero if none can.
  double rss_for(double score, Index rank) const {
    const double room = rows - rank - extra_df;
    return room <= 0 ? 0 : std::max(score * square(room), rounding_rss);
  }
};

}  // namespace splinefast
