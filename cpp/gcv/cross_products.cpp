#include "gcv/cross_products.hpp"

#include <numeric>

#include "core/errors.hpp"

namespace splinefast {
namespace {

// Values binned at a time, at ten bytes each.
constexpr Index chunk_values = 1 << 22;
constexpr Index least_chunk_rows = 1024;
// With this few predictors most will be wanted, and one batch threads better than many.
constexpr Index few_predictors = 12;
// Rows for each predictor under which reading them for every term is quicker than storing products.
constexpr Index wide_rows = 3;
constexpr Index slab_values = 1 << 22;  // see new_rows

}  // namespace

CrossProducts::CrossProducts(const Dictionary& dictionary, const Rows& rows)
    : dictionary_(dictionary),
      rows_(rows),
      is_wide_(dictionary.predictors() > few_predictors &&
               rows.x.rows < wide_rows * dictionary.predictors()),
      chunk_rows_(is_wide_ ? rows.x.rows
                           : smaller(rows.x.rows,
                                     larger(chunk_values / dictionary.axes(), least_chunk_rows))),
      binning_(std::in_place, dictionary, chunk_rows_),
      tallies_(Matrix::zeros(2, dictionary.columns())),
      totals_(dictionary.columns()),
      blocks_(dictionary.axes()),
      prepared_(dictionary.axes()) {
  Indices axes;
  for (Index axis = 0; axis < dictionary.axes(); ++axis) {
    const Index width = dictionary.axis(axis).width();
    own_.push_back(Matrix::zeros(1 + width, 1 + width));
    if (axis >= dictionary.predictors() || dictionary.predictors() <= few_predictors) {
      axes.push_back(axis);
    }
  }
  compute(axes, true);
}

CrossProducts::CrossProducts(const Dictionary& dictionary, const SummedProducts& sums)
    : dictionary_(dictionary), tallies_(copy_of(sums.tallies)), prepared_(dictionary.axes()) {
  const Index columns = dictionary.columns();
  require(sums.gram.rows == columns && sums.gram.columns == columns && tallies_.rows == 2 &&
              tallies_.columns == columns,
          "the moments do not match the dictionary");
  const Vector scales(columns, sums.scale);
  totals_.resize(columns);
  const auto take_rows = [&](Index top, MutableView target) {
    copy(sums.gram.row_range(top, target.rows), target, {.row_scale = scales.data()});
    if (!all_finite(target)) throw NotFiniteError();
  };
  if (!all_finite(tallies_)) throw NotFiniteError();
  take_rows(0, as_row(totals_.data(), columns));
  const Index axes = dictionary.axes();
  for (Index axis = 0; axis < axes; ++axis) {
    blocks_.push_back(new_rows(dictionary.axis(axis).width()));
    prepared_[axis] = true;
  }
  parallel_for(axes, worker_count(axes, 4.0 * columns * columns), [&](Index axis, int /*worker*/) {
    take_rows(dictionary.first_column(axis), blocks_[axis]);
  });
}

// Large slabs can use huge pages. Otherwise page faults cost as much as the moments of a few rows.
MutableView CrossProducts::new_rows(Index count) {
  const Index columns = dictionary_.columns();
  if (slabs_.empty() || spare_.rows < count) {
    spare_ = slabs_.emplace_back(larger(count, smaller(columns, slab_values / columns)), columns);
    slabs_.back().prefer_huge_pages();
  }
  const MutableView rows = spare_.row_range(0, count);
  spare_ = spare_.row_range(count, spare_.rows - count);
  return rows;
}

void CrossProducts::prepare(const Indices& axes) {
  const std::scoped_lock lock(mutex_);
  Indices missing;
  for (const Index axis : axes) {
    if (!prepared_[axis] && std::ranges::count(missing, axis) == 0) missing.push_back(axis);
  }
  if (!missing.empty()) compute(missing, false);
}

const double* CrossProducts::row(Index column) const {
  if (column == 0) return totals_.data();
  const Index axis = dictionary_.term(column).predictor;
  return blocks_[axis].row(column - dictionary_.first_column(axis));
}

double CrossProducts::within_axis(Index first, Index second) const {
  if (first == 0 || second == 0) return totals_[first + second];
  if (own_.empty()) return row(first)[second];
  const Index axis = dictionary_.term(first).predictor;
  const Index before = dictionary_.first_column(axis) - 1;
  return own_[axis](first - before, second - before);
}

void CrossProducts::project(const double* vector, double* target) const {
  constexpr Index group = 64;
  const Index groups = divide_up(dictionary_.axes(), group);
  const double cycles = 2.0 * chunk_rows_ * dictionary_.axes() + 8.0 * dictionary_.columns();
  parallel_for(groups, worker_count(groups, cycles), [&](Index task, int /*worker*/) {
    Matrix scratch;
    const Index end = smaller((task + 1) * group, dictionary_.axes());
    for (Index axis = task * group; axis < end; ++axis) {
      const View products = project({vector, chunk_rows_, 1, 1, 1}, axis, scratch);
      std::copy_n(products.data, products.rows, target + dictionary_.first_column(axis));
    }
  });
  target[0] = std::reduce(vector, vector + chunk_rows_);
}

MutableView CrossProducts::project(View vectors, Index axis, Matrix& scratch,
                                   Index first_row) const {
  AxisVectors work{binning_->axis(axis), dictionary_.degree(), vectors, nullptr, {}};
  work.axis.bins += first_row;
  work.axis.offsets += first_row;
  const Index height = 1 + dictionary_.axis(axis).width();
  const Index stride = vectors.columns == 1 ? 1 : round_up(vectors.columns, line_size);
  const Index size = work.scratch_size() + height * stride;
  if (scratch.columns < size) scratch = Matrix(1, size);
  work.scratch = scratch.data;
  work.products = {scratch.data + work.scratch_size(), height, vectors.columns, stride, 1};
  const MutableView result = work.products.row_range(1, height - 1);
  if (work.axis.knots > 0 || work.axis.powers > 1) {
    kernels<MomentKernels>().project(work);
  } else if (work.axis.powers == 1 && vectors.row_stride == 1) {
    result(0, 0) = dot(work.axis.offsets, vectors.data, vectors.rows);
  } else if (work.axis.powers == 1) {
    multiply(as_row(work.axis.offsets, vectors.rows), vectors, result);
  }
  return result;
}

Matrix CrossProducts::project(Index count, const std::function<void(Index, MutableView)>& read) {
  // A block stays in the second cache while every axis passes over it.
  constexpr Index block_rows = 1024;
  const std::scoped_lock lock(mutex_);
  const Index axes = dictionary_.axes();
  const int workers = worker_count(axes, 0.4 * rows_->x.rows * axes * count);
  std::vector<Matrix> scratch(workers);
  Matrix result = Matrix::zeros(dictionary_.columns(), count);
  const Matrix block = Matrix::zeros(smaller(block_rows, chunk_rows_), count);
  for (Index top = 0; top < rows_->x.rows; top += chunk_rows_) {
    const Index height = smaller(chunk_rows_, rows_->x.rows - top);
    if (rereads_rows()) binning_->assign(*rows_, top, height, {});
    for (Index first = 0; first < height; first += block_rows) {
      const MutableView vectors = block.row_range(0, smaller(block_rows, height - first));
      read(top + first, vectors);
      parallel_for(axes, workers, [&](Index axis, int worker) {
        const View products = project(vectors, axis, scratch[worker], first);
        for (Index row = 0; row < products.rows; ++row) {
          add_scaled(1, products.row(row), result.row(dictionary_.first_column(axis) + row), count);
        }
      });
    }
  }
  return result;
}

void CrossProducts::add_pair(Pair pair, Index top, Index count, Matrix& scratch) {
  const Index height = 1 + dictionary_.axis(pair.first).width();
  const Index width = 1 + dictionary_.axis(pair.second).width();
  AxisPair work{binning_->axis(pair.first),
                binning_->axis(pair.second),
                rows_->weights != nullptr ? rows_->weights + top : nullptr,
                count,
                dictionary_.degree(),
                nullptr,
                {}};
  const Index size = work.scratch_size() + height * width;
  if (scratch.columns < size) scratch = Matrix(1, size);
  work.scratch = scratch.data;
  if (pair.first == pair.second) {
    work.products = own_[pair.first];
    kernels<MomentKernels>().add_products(work);
    return;
  }
  work.products = {scratch.data + work.scratch_size(), height, width, width, 1};
  std::fill_n(work.products.data, height * width, 0.0);
  kernels<MomentKernels>().add_products(work);
  const MutableView target =
      blocks_[pair.first].column_range(dictionary_.first_column(pair.second), width - 1);
  const View sums = work.products.block(1, 1, height - 1, width - 1);
  if (top == 0) return copy(sums, target);
  for (Index row = 0; row < sums.rows; ++row) {
    add_scaled(1, sums.row(row), target.row(row), sums.columns);
  }
}

// Copies into the axis's rows what the other's already hold.
void CrossProducts::mirror(Index axis, Index other) {
  const Index width = blocks_[axis].rows;
  const View source = axis == other
                          ? own_[axis].block(1, 1, width, width)
                          : blocks_[other].column_range(dictionary_.first_column(axis), width);
  copy(source.transposed(),
       blocks_[axis].column_range(dictionary_.first_column(other), source.rows));
}

void CrossProducts::compute(const Indices& axes, bool is_first) {
  std::vector<Pair> pairs;
  std::vector<Pair> mirrored;
  std::vector<bool> is_known(prepared_.begin(), prepared_.end());
  double cycles = 0;
  const auto schedule = [&](Index first, Index second) {
    pairs.push_back({first, second});
    const double cells =
        (dictionary_.axis(first).width() + 2) * (dictionary_.axis(second).width() + 2);
    cycles += (chunk_rows_ + 3 * cells) * (1 + square(larger(dictionary_.degree(), 1)));
  };
  for (Index axis = 0; is_first && axis < dictionary_.axes(); ++axis) schedule(axis, axis);
  for (const Index axis : axes) {
    blocks_[axis] = new_rows(dictionary_.axis(axis).width());
    is_known[axis] = true;
    for (Index other = 0; other < dictionary_.axes(); ++other) {
      if (is_known[other]) {
        mirrored.push_back({axis, other});
      } else {
        schedule(axis, other);
      }
    }
  }

  // The few axes being prepared then stay in the cache while the others pass through it once.
  std::ranges::sort(pairs, {}, &Pair::second);
  // Threads divide the pairs and not the rows, so the sums do not depend on their number.
  const int workers = worker_count(std::ssize(pairs), cycles);
  std::vector<Matrix> scratch(workers);
  for (Index top = 0; top < rows_->x.rows; top += chunk_rows_) {
    const Index count = smaller(chunk_rows_, rows_->x.rows - top);
    if (is_first || rereads_rows()) {
      binning_->assign(*rows_, top, count, is_first ? tallies_ : MutableView{});
    }
    parallel_for(std::ssize(pairs), workers, [&](Index task, int worker) {
      add_pair(pairs[task], top, count, scratch[worker]);
    });
  }

  for (Index axis = 0; is_first && axis < dictionary_.axes(); ++axis) {
    totals_[0] = own_[axis](0, 0);
    std::copy_n(own_[axis].row(0) + 1, own_[axis].columns - 1,
                totals_.begin() + dictionary_.first_column(axis));
  }
  parallel_for(
      std::ssize(mirrored), worker_count(std::ssize(mirrored), 1e3 * mirrored.size()),
      [&](Index task, int /*worker*/) { mirror(mirrored[task].first, mirrored[task].second); });
  for (const Index axis : axes) {
    for (Index row = 0; row < blocks_[axis].rows; ++row)
      blocks_[axis](row, 0) = own_[axis](0, row + 1);
    prepared_[axis] = true;
  }
}

}  // namespace splinefast
