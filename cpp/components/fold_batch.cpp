#include "components/fold_batch.hpp"

#include "core/dense.hpp"

namespace splinefast::components {
namespace {

// The widest instruction set's tile, and a multiple of the others'. A product then reads each panel
// from start to end, which the processor can fetch ahead.
constexpr Index panel_width = 24;

// result = vectors × the matrix that the panels make up
void multiply_panels(View vectors, const std::vector<Staircase::Panel>& panels,
                     MutableView result) {
  for (const auto& [top, left, values] : panels) {
    multiply(vectors.column_range(top, values.rows), values,
             result.column_range(left, values.columns));
  }
}

// target = L source. The extra row starts at zero, and is dropped.
void rotate_forward(const std::vector<Rotation>& rotations, const double* source, double* target) {
  double extra = 0;
  for (const Rotation& rotation : rotations) {
    const double value = source[rotation.first];
    target[rotation.first] = rotation.cosine * value - rotation.sine * extra;
    extra = rotation.cosine * extra + rotation.sine * value;
  }
}

// target = Lᵀ source
void rotate_back(const std::vector<Rotation>& rotations, const double* source, double* target) {
  double extra = 0;
  for (Index index = std::ssize(rotations) - 1; index >= 0; --index) {
    const Rotation& rotation = rotations[index];
    target[index] = rotation.cosine * source[index] + rotation.sine * extra;
    extra = rotation.cosine * extra - rotation.sine * source[index];
  }
}

}  // namespace

Staircase::Staircase(const Whole& whole) : rank(whole.rank()) {
  const Index predictors = whole.columns.rows;
  const Indices& pivots = whole.factor.pivots;
  std::vector<bool> is_pivot(predictors);
  for (const Index pivot : pivots) is_pivot[pivot] = true;
  for (Index column = 0; column < predictors; ++column) {
    if (!is_pivot[column]) order.push_back(column);
  }
  order.insert(order.end(), pivots.begin(), pivots.end());
  const Matrix ordered(predictors, rank);
  for (Index place = 0; place < predictors; ++place) {
    std::copy_n(whole.columns.row(order[place]), rank, ordered.row(place));
  }

  // Row i of F ends at column dependent + i.
  const Index dependent = predictors - rank;
  for (Index left = 0; left < predictors; left += panel_width) {
    const Index width = smaller(panel_width, predictors - left);
    const Index top = larger(0, left - dependent);
    panels.push_back(
        {top, left, copy_of(ordered.block(left, top, width, rank - top).transposed())});
  }
  for (Index left = 0; left < rank; left += panel_width) {
    const Index width = smaller(panel_width, rank - left);
    transposed_panels.push_back(
        {0, left, copy_of(ordered.block(0, left, dependent + left + width, width))});
  }
}

FoldBatch::FoldBatch(const Staircase& factor, Index vectors)
    : factor_(factor),
      vectors_(vectors, factor.rank),
      weights_(vectors, std::ssize(factor.order)) {}

void FoldBatch::add(const Downdate& fold, View vectors, MutableView images) {
  for (Index row = 0; row < vectors.rows; ++row) {
    rotate_back(fold.rotations, vectors.row(row), vectors_.row(std::ssize(products_)));
    products_.push_back({&fold, images.row(row)});
  }
}

void FoldBatch::multiply() {
  const Index count = std::ssize(products_);
  multiply_panels(vectors_.row_range(0, count), factor_.panels, weights_.row_range(0, count));
  for (Index row = 0; row < count; ++row) {
    const Vector& rescaling = products_[row].fold->rescaling;
    double* weights = weights_.row(row);
    for (Index place = 0; place < weights_.columns; ++place) {
      weights[place] *= rescaling[factor_.order[place]];
    }
  }
  multiply_panels(weights_.row_range(0, count), factor_.transposed_panels,
                  vectors_.row_range(0, count));
  for (Index row = 0; row < count; ++row) {
    rotate_forward(products_[row].fold->rotations, vectors_.row(row), products_[row].image);
  }
  products_.clear();
}

}  // namespace splinefast::components
