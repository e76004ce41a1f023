// A chunk of rows, with every axis cut into bins at its knots.
#pragma once

#include "gcv/moment_kernels.hpp"
#include "gcv/rows.hpp"

namespace splinefast {

class Binning {
 public:
  Binning(const Dictionary& dictionary, Index capacity);

  // Bins the rows [top, top + count). If `tallies` is not empty, also adds to its two rows the
  // number of values below and above each knot, by dictionary column.
  void assign(const Rows& rows, Index top, Index count, MutableView tallies);
  BinnedAxis axis(Index index) const;

 private:
  struct Cuts {
    Vector edges;
    Vector anchors;  // by bin: the edge that offsets are measured from
    Vector gaps;     // by bin
    Index left_knots;
  };

  void assign_run(Index axis, Index position, Index count);
  void tally(Index axis, Index count, MutableView tallies) const;

  const Dictionary& dictionary_;
  std::vector<Cuts> cuts_;
  Matrix offsets_;
  std::unique_ptr<Bin[]> bins_;
};

}  // namespace splinefast
