// Every column that a candidate design may use, and the responses.
//
// Powers are centred, and each knot's truncated power faces away from the centre. With the powers
// these span the same splines as the textbook basis, but are far better conditioned.
#pragma once

#include "basis/basis.hpp"
#include "gcv/axis.hpp"

namespace splinefast {

// A term as a combination of dictionary columns.
struct Combination {
  Index size = 0;
  Index columns[highest_degree + 2] = {};
  double factors[highest_degree + 2] = {};

  void add(Index column, double factor) {
    columns[size] = column;
    factors[size++] = factor;
  }
  double of(const double* values) const {
    double total = 0;
    for (Index part = 0; part < size; ++part) total += factors[part] * values[columns[part]];
    return total;
  }
};

// Column 0 is the intercept, and the axes' columns follow. The responses are the last axes.
class Dictionary {
 public:
  Dictionary(std::vector<Axis> axes, Index responses, Index degree);

  Index degree() const { return degree_; }
  Index axes() const { return std::ssize(axes_); }
  Index responses() const { return responses_; }
  Index predictors() const { return axes() - responses_; }
  Index columns() const { return std::ssize(terms_); }
  const Axis& axis(Index index) const { return axes_[index]; }

  Index first_column(Index axis) const { return offsets_[axis]; }
  Index first_knot_column(Index axis) const { return offsets_[axis] + axes_[axis].powers; }
  Index first_response_column() const { return columns() - responses_; }
  // The intercept and the powers, which every fixed-count candidate has.
  const Indices& base_columns() const { return base_; }

  const Term& term(Index column) const { return terms_[column]; }
  Terms terms(const Indices& columns) const;
  double rounding_scale(const Term& term) const;

  // A knot's truncated power that faces the other way: itself, then the powers downwards.
  Combination reflected(Index column) const;
  // Whether the term is a column or the reflection of one, as it must be for a combination.
  bool holds(const Term& term) const;
  Combination combination(const Term& term) const;

 private:
  std::vector<Axis> axes_;
  Index responses_;
  Index degree_;
  Indices offsets_;
  Indices base_;
  Terms terms_;
};

}  // namespace splinefast
