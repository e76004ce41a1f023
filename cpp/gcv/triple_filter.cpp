#include "gcv/triple_filter.hpp"

#include "abs/gram_factor.hpp"

namespace splinefast {

TripleFilter::TripleFilter(const Projection& shape, const Plan& plan, Precision precision)
    : plan_(plan), precision_(precision) {
  const Index count = plan.levels.back().end - plan.levels[plan.depth() - 3].begin;
  const Index responses = shape.responses.rows / shape.height;
  storage_ = Matrix::zeros(count + 2 * responses + 3, count + 2 * group_size);
  successors_.resize(count);
  middles_.resize(count + 1);
}

void TripleFilter::reset(const Projection& projection, Index begin) {
  begin_ = begin;
  const View items = projection.range(begin, plan_.levels.back().end);
  const Index count = items.columns;
  const Index rows = projection.height - extra_entries;
  const Index responses = projection.responses.rows / projection.height;
  double* errors = storage_.row(0);
  double* scales = storage_.row(1);
  const MutableView scratch = storage_.block(2, 0, responses + 1, count);
  const MutableView products = storage_.block(3 + responses, 0, responses, count);
  const MutableView gram = storage_.block(3 + 2 * responses, 0, count, count);

  const View entries = items.row_range(0, rows);
  multiply_upper(entries.transposed(), entries, gram);
  const View sides{projection.responses.data, responses, rows,
                   projection.height * projection.responses.row_stride,
                   projection.responses.row_stride};
  multiply(sides, entries, products);
  for (Index item = 0; item < count; ++item) {
    const double length = std::sqrt(gram(item, item));
    scales[item] = length > 0 ? 1 / length : 0;
    const double noise = std::abs(finished_probe(items(rows + probe_entry, item),
                                                 items(rows + length_entry, item))) *
                         scales[item];
    // Three columns' errors can each count up to four times over, and are squared.
    const double error = 16 * (4 * epsilon + precision_.error(1, square(noise)) +
                               square(precision_.real_ratio * noise));
    errors[item] = length > 0 ? std::min(error, 1.0) : 1;
    successors_[item] = plan_.after(plan_.depth() - 2, begin + item).begin - begin;
  }
  copy(gram, gram, {nullptr, scales, scales});
  copy(products, products, {nullptr, nullptr, scales});
  fill(storage_.block(0, count, gram.rows + 3 + 2 * responses, group_size), 0);

  double rss = 0;
  double variance = 0;
  for (Index response = 0; response < responses; ++response) {
    for (Index row = 0; row < rows; ++row) rss += square(sides(response, row));
    variance += sides(response, rows + probe_entry);
  }
  rss_error_ = precision_.error(rss, variance);
  screen_ = {gram, products, errors, successors_.data(), scratch, rss};
}

std::span<const Index> TripleFilter::middles(Index first, double rss_limit) {
  const Range range = plan_.after(plan_.depth() - 3, first);
  const Index count = kernels<ScreenKernels>().promising_middles(
      screen_, first - begin_, range.begin - begin_, range.end - begin_, rss_limit + rss_error_,
      middles_.data());
  for (Index index = 0; index < count; ++index) middles_[index] += begin_;
  return {middles_.data(), static_cast<std::size_t>(count)};
}

}  // namespace splinefast
