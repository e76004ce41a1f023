// The principal directions of the lines, on which shrinking them acts one direction at a time.
//
// Under a penalty λ on the lines, a direction of eigenvalue d loses the share d / (d + λ) of every
// vector's squared length along it. So one decomposition serves every λ.
#pragma once

#include "gcv/lines.hpp"
#include "gcv/metric.hpp"

namespace splinefast::shrinkage {

// Of some terms, and then the responses, all centred.
struct TermProducts {
  Matrix with_terms;   // (terms, terms + responses)
  Matrix coordinates;  // (directions, terms + responses)
  Vector response_squares;
};

class Spectrum {
 public:
  // Each line is first multiplied by its entry in `spreads`, the prior spread of its coefficient.
  static std::unique_ptr<Spectrum> of(const Lines& lines, const Vector& spreads);
  virtual ~Spectrum() = default;

  // Decreasing, and without those that rounding could have made.
  const Vector& values() const { return values_; }
  Index size() const { return std::ssize(values_); }

  virtual TermProducts products(const Terms& terms) const = 0;

  // Must come before the two below, and not from several threads at once.
  virtual void prepare() {}
  // A term's products with every column, once each direction has lost its entry in `shares`.
  virtual void find_products(const TermPool& pool, Index term, const Vector& shares,
                             double* target) const = 0;
  // (the axis's columns, directions), padded to cache lines. They may lie in the scratch.
  virtual View coordinates(Index axis, Matrix& scratch) const = 0;

 protected:
  // The eigenvectors, as rows. Overwrites the matrix.
  Matrix decompose(MutableView gram);
  // Takes products with the lines to coordinates: (directions, lines).
  Matrix decompose_lines(const Lines& lines, const Vector& spreads);

 private:
  Vector values_;
};

}  // namespace splinefast::shrinkage
