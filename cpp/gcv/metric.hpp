// The inner product under which a search compares terms.
#pragma once

#include "gcv/term_pool.hpp"

namespace splinefast {

// That of weighted least squares. Subclasses add penalties, and the search runs just the same.
class Metric {
 public:
  explicit Metric(const TermPool& pool) : pool_(pool) {}
  virtual ~Metric() = default;

  const TermPool& pool() const { return pool_; }
  // By term.
  virtual const Vector& squared_lengths() const { return pool_.squared_lengths(); }
  // A term's products with every column. Unless the sample is wide, its axis must be prepared.
  virtual void find_products(Index term, double* target) const;

 private:
  const TermPool& pool_;
};

// The values of a predictor's or a response's term on a sample's rows.
Vector values_of(const Sample& sample, Term term);
// Multiplies a vector over the rows by their weights.
void weigh(const Rows& rows, double* vector);

}  // namespace splinefast
