// Inner loops that score candidates side by side, one to a vector lane.
#pragma once

#include "core/dispatch.hpp"
#include "core/view.hpp"

namespace splinefast {

// Candidates handled by one call, whatever the vector width.
inline constexpr Index group_size = 8;

// For each candidate of a group. Rounding errors in the responses' residuals are about epsilon
// times the root of `variance`. `doubt` is positive if a pivot was too small to classify.
struct GroupScores {
  double rss[group_size];
  double variance[group_size];
  double rank[group_size];
  double doubt[group_size];
};

// A stacked column is its entries, then these two. Before it is taken they hold its running probe
// and its first length (see finished_probe); afterwards, its finished probe and 1 / pivot², or 0.
// For a response, the first holds its variance.
enum : Index { probe_entry, length_entry, extra_entries, inverse_entry = length_entry };

struct GroupProjection {
  // (stacked columns, then stacked responses; group_size), overwritten with the search vectors and
  // the residuals.
  double* work;
  Index columns;
  Index responses;
  Index rows;
  // A pivot is null under the first multiple of its probe, and real over the second. The probe
  // can overstate the noise, so a null pivot must also be under the second multiple of its length.
  double null_ratio;
  double real_ratio;
};

// The three last levels of a search on single columns, in cross-product form. Columns are at unit
// length and numbered from 0, and every row is padded with at least group_size zeros.
struct TripleScreen {
  View gram;                // upper triangle
  View responses;           // (responses, columns): their products with the columns
  const double* errors;     // each column's relative error
  const Index* successors;  // the least last column that may follow each middle one
  MutableView scratch;      // (responses + 1, columns)
  double rss;
};

struct GroupCholesky {
  View products;         // symmetric, with a last row of running probes and one of lengths
  const Index* columns;  // (group_size, size): each candidate's, then the responses'
  Index size;
  Index responses;
  double largest_growth;
  double* work;  // (size + 1)² group_size values
};

struct ScreenKernels {
  // Runs modified Huang over each candidate's columns.
  void (*orthogonalize)(const GroupProjection& group, GroupScores& scores);
  // Projects stacked columns, side by side in `source`, off the rows of `vectors`, which are
  // stacked search vectors. The scratch has group_size values for each entry of a stacked column.
  void (*project)(View vectors, View source, MutableView target, double* scratch);
  // Given the first column, lists the middle ones in [begin, end) for which some last column might
  // bring the RSS under the limit or have a doubtful rank. Returns how many there are.
  Index (*promising_middles)(const TripleScreen& screen, Index first, Index begin, Index end,
                             double limit, Index* middles);
  // Scores from cross-products. Ranks are not filled: they are full, unless in doubt.
  void (*factor)(const GroupCholesky& group, GroupScores& scores);
};

}  // namespace splinefast
