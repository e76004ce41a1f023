// The modified Huang recurrence (Bodon, Del Popolo, Lukšan and Spedicato, arXiv math/0105075).
//
// The search vector for a vector a is p = H(Ha), where the Abaffian H = I − Σ ppᵀ projects off the
// earlier search vectors. The second projection keeps them orthogonal to rounding, however nearly
// dependent the vectors are. Search vectors are kept at unit length, and H is never formed.
//
// Here every vector is a row, padded with zeros to whole cache lines, as by Matrix::padded.
#pragma once

#include "core/matrix.hpp"

namespace splinefast {

// A projection that keeps this share of a vector's squared length magnifies nothing: the vector is
// still orthogonal, to rounding, to whatever it was orthogonal to.
inline constexpr double safe_share = 1.0 / 16;

// overlaps = vectors searchᵀ
void find_overlaps(View vectors, View search, MutableView overlaps);
// Applies H once. `coefficients` is (vectors, search vectors), and takes what was removed.
void project_off(View search, MutableView vectors, MutableView coefficients);
// Applies H again, and adds to the coefficients. The scratch has at least their shape.
void project_again(View search, MutableView vectors, MutableView coefficients, MutableView scratch);
// Makes search vectors of vectors that have been projected once and brought to unit length.
void finish_search_vectors(MutableView vectors);

// The recurrence on vectors that come, and may go, in an order that the caller chooses.
class Huang {
 public:
  explicit Huang(Index size) : vectors_(0, size) {}
  // From the parts of an earlier object.
  Huang(View search_vectors, View triangle, Vector uncertainties);

  Index size() const { return vectors_.columns; }
  Index rank() const { return std::ssize(uncertainties_); }
  View search_vectors() const { return vectors_.row_range(0, rank()); }
  // Column j holds the coefficients of accepted vector j on the search vectors. Upper part only.
  View triangle() const { return triangle_.block(0, 0, rank(), rank()); }
  const Vector& uncertainties() const { return uncertainties_; }

  // Overwrites each a with H(Ha), for the search vectors from `first` on, and fills those columns
  // of the coefficients.
  void project(MutableView vectors, MutableView coefficients, Index first = 0) const;
  // Turns a vector's coefficients into its combination of the accepted vectors, and returns how
  // much of its projection their uncertainties could account for.
  double find_combination(double* coefficients) const;
  // Accepts a vector, given its projection, the length of that, and its coefficients. The
  // uncertainty is the length of the errors in the vector.
  void accept(const double* projection, double pivot, const double* coefficients,
              double uncertainty);
  // Takes back an accepted vector, by rotating the later search vectors.
  void remove(Index index);
  // Adds to x the shortest step that changes its product with each accepted vector by `changes`,
  // which are overwritten.
  void move(double* changes, MutableView x) const;

 private:
  void reallocate(Index capacity, View search_vectors, View triangle);

  Matrix vectors_;
  Matrix triangle_;
  Vector uncertainties_;
};

}  // namespace splinefast
