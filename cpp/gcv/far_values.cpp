#include "gcv/far_values.hpp"

#include <cmath>

namespace splinefast {

std::vector<Bulk> hidden_bulks(Sample& sample, double excess) {
  const Dictionary& dictionary = sample.dictionary();
  const CrossProducts& products = sample.products();
  std::vector<Bulk> hidden;
  for (Index index = 0; index < dictionary.predictors() && dictionary.degree() > 0; ++index) {
    const Axis& axis = dictionary.axis(index);
    const Index knots = std::ssize(axis.knots);
    if (knots < 4) continue;  // too few to show the quartiles
    const double spread = axis.knots[3 * knots / 4] - axis.knots[knots / 4];
    const double usual = std::pow(spread * axis.scale, 2 * dictionary.degree());
    const Index highest = dictionary.first_knot_column(index) - 1;
    if (products.within_axis(highest, highest) > excess * usual * products.within_axis(0, 0)) {
      hidden.push_back({index, axis.knots[knots / 2], spread});
    }
  }
  return hidden;
}

}  // namespace splinefast
