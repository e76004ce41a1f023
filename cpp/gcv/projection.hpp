// Candidate columns with the columns already in the model projected off.
#pragma once

#include <cmath>

#include "gcv/sample.hpp"
#include "gcv/screen_kernels.hpp"

namespace splinefast {

// A screened fit. The true RSS is within `error`, and the rank is right, unless in doubt.
struct Estimate {
  Fit fit;
  double error;
  bool is_doubtful;
};

// How far the numbers in a root can be trusted.
struct Precision {
  double null_ratio;  // see GroupProjection
  double real_ratio;
  double linear;
  double quadratic;

  static Precision of(Root::Source source);
  double error(double rss, double variance) const {
    return linear * std::sqrt(std::abs(rss) * variance) + quadratic * variance;
  }
};

// An item is one or more columns that enter together: one knot, or one for each predictor.
struct Projection {
  View items;      // (stacked columns of an item, items from `first` on)
  Index first;     // the number of the first item
  View responses;  // (stacked responses, 1)
  Index height;    // of one stacked column
  Index rank;
  bool is_doubtful;

  Index width() const { return items.rows / height; }
  View range(Index begin, Index end) const {
    return items.column_range(begin - first, end - begin);
  }
};

// Some dictionary columns and the responses, off the intercept and the powers.
class BaseProjection {
 public:
  // `columns` lists `width` columns for each item in turn.
  BaseProjection(const Sample& sample, const Indices& columns, Index width, RootUse use);

  const Projection& projection() const { return projection_; }
  Precision precision() const { return precision_; }

 private:
  Matrix items_;
  Matrix responses_;
  Projection projection_;
  Precision precision_;
};

// Tries a group of items, each as the next to enter.
class Trial {
 public:
  Trial(const Projection& shape, Index width, Precision precision);

  // Tries up to group_size items of the parent.
  void run(const Projection& parent, Index begin, Index end);
  // Tries, in each lane, the single-column items that its list names together. -1 names none.
  void run_lists(const Projection& parent, const Index* lists, Index count);

  Estimate estimate(Index lane) const;
  // The parent's items [begin, end) after that lane's has entered. Lasts until the next call.
  Projection descend(const Projection& parent, Index lane, Index begin, Index end);

 private:
  void finish(const Projection& parent);

  Index width_;
  Index height_;
  Precision precision_;
  Matrix work_;
  GroupScores scores_{};
  Index parent_rank_ = 0;
  bool parent_is_doubtful_ = false;
  Matrix vectors_;
  Matrix scratch_;
  Matrix child_;
};

}  // namespace splinefast
