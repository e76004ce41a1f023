// The data of a search, as rows or only as their cross-products, and exact fits to it.
#pragma once

#include "gcv/criterion.hpp"
#include "gcv/cross_products.hpp"

namespace splinefast {

// The rank tolerance on a root that came from cross-products.
inline constexpr double products_tolerance = 1e-6;

// The growth up to which a root from cross-products can screen candidates: their error, times its
// square, then leaves four digits.
inline constexpr double screening_growth = 1e5;

// About what one exact fit takes: its set-up, the reading of its columns, and their products.
inline double fit_cycles(double rows, double columns) {
  return 1e4 + rows * columns * (4 + columns / 16);
}

// A short matrix whose columns have the inner products of some weighted terms and the responses.
struct Root {
  enum class Source : std::uint8_t {
    rows,            // as accurate as the data
    products,        // of full rank, with the cross-products' errors
    products_alone,  // likewise, but with pivots under about 1e-6 dropped, for want of rows
  };

  Matrix matrix;
  Source source;
};

struct RootUse {
  // The cross-products serve if they are at hand and the terms' growth is within this.
  double growth_limit;
  // The work that each row of the root will cost. If it is little, the rows themselves serve.
  double row_cycles = infinity;
};

class Sample {
 public:
  // Keeps a reference to the rows' data.
  Sample(Dictionary dictionary, const Rows& rows);
  Sample(Dictionary dictionary, const SummedProducts& sums, Index rows);

  const Dictionary& dictionary() const { return dictionary_; }
  Index rows() const { return count_; }
  bool has_rows() const { return rows_.has_value(); }
  const Rows& data() const { return *rows_; }
  // Reads the rows on first use, which must not be from several threads at once.
  CrossProducts& products();
  Criterion criterion(double extra_df);

  // By the modified-Huang solver. Safe to call from several threads.
  Fit fit(const Terms& terms) const;
  Root root(const Terms& terms, RootUse use) const;

 private:
  bool should_try_products(const Terms& terms) const;
  Matrix root_from_products(const Terms& terms, double& growth) const;
  std::optional<Fit> fit_from_products(const Terms& terms) const;

  Dictionary dictionary_;
  std::optional<Rows> rows_;
  Index count_;
  std::optional<CrossProducts> products_;
};

}  // namespace splinefast
