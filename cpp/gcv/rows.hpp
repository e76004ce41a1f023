// The training rows, and spline designs on them that are never stored.
#pragma once

#include "abs/design.hpp"
#include "gcv/dictionary.hpp"

namespace splinefast {

struct Rows {
  View x;
  View y;
  const double* weights = nullptr;  // positive
};

// The given terms, and then the responses if asked for.
class SplineDesign : public Design {
 public:
  SplineDesign(const Rows& data, const Dictionary& dictionary, std::span<const Term> terms,
               bool with_responses)
      : Design(data.x.rows, std::ssize(terms), data.weights),
        data_(data),
        dictionary_(dictionary),
        terms_(terms) {
    for (Index index = 0; with_responses && index < dictionary.responses(); ++index, ++columns) {
      responses_.push_back(dictionary.term(dictionary.first_response_column() + index));
      responses_.back().predictor = index;
    }
  }

  void read(Index top, MutableView target, CopyOptions options) const override {
    fill_transposed(data_.x.row_range(top, target.columns), terms_, target, options);
    const Index count = std::ssize(terms_);
    if (options.row_scale != nullptr) options.row_scale += count;
    if (options.destination != nullptr) {
      options.destination += count;
    } else {
      target = target.row_range(count, columns - count);
    }
    fill_transposed(data_.y.row_range(top, target.columns), responses_, target, options);
  }

  double rounding_scale(Index column) const override {
    return column < std::ssize(terms_) ? dictionary_.rounding_scale(terms_[column]) : 1;
  }

 private:
  Rows data_;
  const Dictionary& dictionary_;
  std::span<const Term> terms_;
  Terms responses_;
};

}  // namespace splinefast
