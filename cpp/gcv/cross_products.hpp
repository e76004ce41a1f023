// The weighted cross-products of a dictionary's columns.
//
// They come from moments within pairs of bins, in O(rows) for each pair of axes whatever the size
// of the grids. An axis's products with the other predictors are computed when first needed.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "gcv/binning.hpp"

namespace splinefast {

// What was summed elsewhere. The products are `gram` times `scale`.
struct SummedProducts {
  View gram;
  double scale;
  View tallies;
};

class CrossProducts {
 public:
  // A bound on each product's error, relative to the lengths of its two columns.
  static constexpr double error = 1e-14;
  // A difference of sums of squares under this share of them is lost in many such errors.
  static constexpr double unseen = 100 * error;

  // Keeps references to the dictionary and the rows' data.
  CrossProducts(const Dictionary& dictionary, const Rows& rows);
  CrossProducts(const Dictionary& dictionary, const SummedProducts& sums);

  // Safe to call from several threads.
  void prepare(const Indices& axes);
  void prepare_all() { prepare(first_indices(dictionary_.axes())); }
  bool is_prepared(Index axis) const { return prepared_[axis]; }
  // Whether each call of prepare() reads all the rows again, and so should ask for several axes.
  bool rereads_rows() const { return rows_ && chunk_rows_ < rows_->x.rows; }

  // Whether the rows are so few, beside the predictors, that a vector's products are better taken
  // from them each time than an axis's are stored.
  bool is_wide() const { return is_wide_; }
  // If so, the products of a vector over the rows with every column. It carries its own weights.
  void project(const double* vector, double* target) const;
  // Likewise for the columns of `vectors` and one axis. The result, (the axis's columns, vectors),
  // lies in the scratch. See AxisVectors for the padding.
  MutableView project(View vectors, Index axis, Matrix& scratch, Index first_row = 0) const;
  // The same for any number of rows and every axis, as (columns, count). The vectors must be
  // centred, and `read(top, block)` fills in their values from that row on.
  Matrix project(Index count, const std::function<void(Index, MutableView)>& read);

  // Products with every column, for the intercept, a response or a column of a prepared axis.
  const double* row(Index column) const;
  // Always available, for two columns that are each of one axis or the intercept.
  double within_axis(Index first, Index second) const;

  // The number of rows below, and above, each knot's column.
  View tallies() const { return tallies_; }

 private:
  struct Pair {
    Index first;
    Index second;
  };

  MutableView new_rows(Index count);
  void compute(const Indices& axes, bool is_first);
  void add_pair(Pair pair, Index top, Index count, Matrix& scratch);
  void mirror(Index axis, Index other);

  const Dictionary& dictionary_;
  std::optional<Rows> rows_;
  bool is_wide_ = false;
  Index chunk_rows_ = 0;
  std::optional<Binning> binning_;
  Matrix tallies_;
  Vector totals_;            // the intercept's row
  std::vector<Matrix> own_;  // by axis: its columns with each other, behind the intercept
  std::vector<Matrix> slabs_;
  MutableView spare_;                // what is left of the last slab
  std::vector<MutableView> blocks_;  // by axis: its columns' rows
  std::vector<std::atomic<bool>> prepared_;
  std::mutex mutex_;
};

}  // namespace splinefast
