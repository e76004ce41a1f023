#include "gcv/projection.hpp"

#include "abs/factorization.hpp"
#include "core/errors.hpp"

namespace splinefast {
namespace {

// Values in the root of the dictionary: 2 GB.
constexpr double largest_root = 2.5e8;

// What each column brings to the search: see the extra entries of a stacked column.
struct Noise {
  Vector lengths;
  Vector probes;
  Vector variances;
};

// Projects the columns off the base, twice.
Noise remove_base(const Factorization& base, MutableView columns) {
  Noise noise{Vector(columns.columns), Vector(columns.columns), Vector(columns.columns)};
  for (Index row = 0; row < columns.rows; ++row) {
    for (Index column = 0; column < columns.columns; ++column) {
      noise.variances[column] += square(columns(row, column));
    }
  }
  std::ranges::transform(noise.variances, noise.lengths.begin(),
                         [](double squares) { return std::sqrt(squares); });
  const Matrix vectors = base.search_vectors();
  const Matrix coordinates(base.rank(), columns.columns);
  const auto project = [&] {
    multiply(vectors, columns, coordinates);
    multiply(vectors.transposed(), coordinates, columns, Update::subtract);
  };
  project();
  const Vector growths = base.growths();
  for (Index row = 0; row < base.rank(); ++row) {
    for (Index column = 0; column < columns.columns; ++column) {
      noise.probes[column] -= coordinates(row, column) * growths[row];
      noise.variances[column] += square(coordinates(row, column) * growths[row]);
    }
  }
  project();
  return noise;
}

}  // namespace

Precision Precision::of(Root::Source source) {
  // A root from the rows drops what is under 1e-14. The solver's tolerance lies well inside the
  // range of doubt, so pivots outside that range get the rank that it would give them.
  if (source == Root::Source::rows) return {1.5e-14, 1e-11, 2e-14, 1e-28};
  return {products_tolerance, products_tolerance, 0, CrossProducts::error};
}

BaseProjection::BaseProjection(const Sample& sample, const Indices& columns, Index width,
                               RootUse use) {
  const Dictionary& dictionary = sample.dictionary();
  Terms terms = dictionary.terms(dictionary.base_columns());
  const Index base_size = std::ssize(terms);
  Vector rounding_scales;
  for (const Term& term : terms) rounding_scales.push_back(dictionary.rounding_scale(term));
  for (const Index column : columns) terms.push_back(dictionary.term(column));
  require(
      smaller(sample.rows(), std::ssize(terms)) * static_cast<double>(terms.size()) <= largest_root,
      "grid is too large for a fixed count of knots on this many predictors and rows: use a "
      "smaller grid, or n_knots='auto'");

  const Root root = sample.root(terms, use);
  precision_ = Precision::of(root.source);
  const DenseDesign design(root.matrix.column_range(0, base_size), nullptr, false,
                           rounding_scales.data());
  const bool is_coarse = root.source == Root::Source::products_alone;
  const DenseDesign plain(root.matrix.column_range(0, base_size));
  const Factorization base(is_coarse ? plain : design,
                           is_coarse ? products_tolerance : default_tolerance, Purpose::direct_use);
  const MutableView rest = root.matrix.column_range(base_size, root.matrix.columns - base_size);
  const Noise noise = remove_base(base, rest);

  const Index rows = rest.rows;
  const Index height = rows + extra_entries;
  const Index count = std::ssize(columns) / width;
  items_ = Matrix::zeros(width * height, count);
  for (Index part = 0; part < width; ++part) {
    copy({rest.data + part, rows, count, rest.row_stride, width},
         items_.row_range(part * height, rows));
    for (Index item = 0; item < count; ++item) {
      items_(part * height + rows + length_entry, item) = noise.lengths[item * width + part];
      items_(part * height + rows + probe_entry, item) = noise.probes[item * width + part];
    }
  }
  responses_ = Matrix::zeros(dictionary.responses() * height, 1);
  for (Index response = 0; response < dictionary.responses(); ++response) {
    const Index column = count * width + response;
    copy(rest.column_range(column, 1), responses_.row_range(response * height, rows));
    responses_(response * height + rows + probe_entry, 0) = noise.variances[column];
  }
  projection_ = {items_, 0, responses_, height, base.rank(), false};
}

Trial::Trial(const Projection& shape, Index width, Precision precision)
    : width_(width),
      height_(shape.height),
      precision_(precision),
      work_(Matrix::zeros(width * height_ + shape.responses.rows, group_size)) {}

void Trial::run(const Projection& parent, Index begin, Index end) {
  copy(parent.range(begin, end), work_.block(0, 0, width_ * height_, end - begin));
  finish(parent);
}

void Trial::run_lists(const Projection& parent, const Index* lists, Index count) {
  fill(work_, 0);
  for (Index part = 0; part < width_; ++part) {
    for (Index lane = 0; lane < count; ++lane) {
      const Index item = lists[lane * width_ + part];
      for (Index entry = 0; item >= 0 && entry < height_; ++entry) {
        work_(part * height_ + entry, lane) = parent.items(entry, item - parent.first);
      }
    }
  }
  finish(parent);
}

void Trial::finish(const Projection& parent) {
  const View responses = parent.responses;
  for (Index entry = 0; entry < responses.rows; ++entry) {
    std::fill_n(work_.row(width_ * height_ + entry), group_size, responses(entry, 0));
  }
  parent_rank_ = parent.rank;
  parent_is_doubtful_ = parent.is_doubtful;
  kernels<ScreenKernels>().orthogonalize(
      {work_.data, width_, responses.rows / height_, height_ - extra_entries, precision_.null_ratio,
       precision_.real_ratio},
      scores_);
}

Estimate Trial::estimate(Index lane) const {
  return {{scores_.rss[lane], parent_rank_ + static_cast<Index>(scores_.rank[lane])},
          precision_.error(scores_.rss[lane], scores_.variance[lane]),
          parent_is_doubtful_ || scores_.doubt[lane] > 0};
}

Projection Trial::descend(const Projection& parent, Index lane, Index begin, Index end) {
  if (vectors_.data == nullptr) {
    vectors_ = Matrix(width_, height_);
    scratch_ = Matrix(height_, group_size);
  }
  if (child_.columns < end - begin) child_ = Matrix(parent.items.rows, end - begin);
  Index count = 0;
  for (Index part = 0; part < width_; ++part) {
    const View vector = work_.block(part * height_, lane, height_, 1);
    if (vector(height_ - extra_entries + inverse_entry, 0) == 0) continue;
    copy(vector.transposed(), vectors_.row_range(count++, 1));
  }
  const MutableView items = child_.column_range(0, end - begin);
  kernels<ScreenKernels>().project(vectors_.row_range(0, count), parent.range(begin, end), items,
                                   scratch_.data);
  const Estimate entered = estimate(lane);
  return {items,
          begin,
          work_.block(width_ * height_, lane, parent.responses.rows, 1),
          height_,
          entered.fit.rank,
          entered.is_doubtful};
}

}  // namespace splinefast
