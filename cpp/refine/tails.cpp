#include "refine/tails.hpp"

namespace splinefast::refine {
namespace {

// Sums of u^0, u^1, ..., u^highest.
template <Index highest>
struct Moments {
  double sums[highest + 1] = {};

  Moments& add(const double* others) {
    for (Index order = 0; order <= highest; ++order) sums[order] += others[order];
    return *this;
  }
  // To those of u + distance.
  Moments& shift(double distance) {
    for (Index pass = 1; pass <= highest; ++pass) {
      for (Index order = highest; order >= pass; --order) sums[order] += distance * sums[order - 1];
    }
    return *this;
  }
  void write(double* target) const {
    for (Index order = 0; order <= highest; ++order) target[order] = sums[order];
  }
};

// Sweeps one run of moments from each end. Cut c has the cells from starts[c] on to its right.
template <Index highest>
void accumulate(View cells, const double* edges, const Indices& starts, const Vector& values,
                double scale, MutableView left, MutableView right) {
  const Index cuts = std::ssize(values);
  const auto add_cut = [&](Index cut, Moments<highest>& total) {
    for (Index cell = starts[cut]; cell < starts[cut + 1]; ++cell)
      total.add(
          Moments<highest>().add(cells.row(cell)).shift((edges[cell] - values[cut]) * scale).sums);
  };
  const auto step = [&](Index cut) {
    return (values[smaller(cut + 1, cuts - 1)] - values[cut]) * scale;
  };
  Moments<highest> below;
  Moments<highest> above;
  below.write(left.row(0));
  above.write(right.row(cuts));
  for (Index rising = 0, falling = cuts - 1; falling >= 0; ++rising, --falling) {
    add_cut(rising, below);
    below.shift(-step(rising)).write(left.row(rising + 1));
    add_cut(falling, above.shift(step(falling)));
    above.write(right.row(falling));
  }
}

}  // namespace

Tails::Tails(View cells, const double* edges, Index degree, double scale, double rounding)
    : degree_(degree),
      responses_((cells.columns - first_moment_entry - sums_per_cell(degree, 0)) / (degree + 1)),
      scale_(scale) {
  Indices starts(cells.rows + 1);
  values_.resize(cells.rows);
  counts_.resize(cells.rows + 1);
  Index cut = 0;
  double count = 0;
  for (Index cell = 0; cell < cells.rows; ++cell) {
    const double lowest = cells(cell, lowest_entry);
    if (lowest < infinity && (cut == 0 || lowest - values_[cut - 1] > rounding)) {
      starts[cut] = cell;
      values_[cut] = lowest;
      counts_[cut++] = count;
    }
    count += cells(cell, count_entry);
  }
  require(cut > 0, "the cells are empty");
  starts[cut] = cells.rows;
  counts_[cut] = count;
  values_.resize(cut);
  counts_.resize(cut + 1);

  const Index width = sums_per_cell(degree, responses_);
  left_ = Matrix(cut + 1, width);
  right_ = Matrix(cut + 1, width);
  const auto sweep = [&]<Index highest>(Index first) {
    accumulate<highest>(cells.column_range(first_moment_entry + first, highest + 1), edges, starts,
                        values_, scale, left_.column_range(first, highest + 1),
                        right_.column_range(first, highest + 1));
  };
  with_degree(degree, [&](auto own) {
    sweep.template operator()<2 * own>(0);
    for (Index response = 0; response < responses_; ++response)
      sweep.template operator()<own>(sums_per_cell(own, response));
  });
}

Index Tails::cut_at(double place) const {
  return std::ranges::lower_bound(values_, place) - values_.begin();
}

Column Tails::column(Index power, Index side, double origin, double* targets) const {
  const Index cut = cut_at(origin);
  const double shift = (values_[smaller(cut, cuts() - 1)] - origin) * scale_;
  const double* inside = on_side(side).row(cut);
  const double* outside = on_side(side < 0 ? 1 : -1).row(cut);
  Column result{power, side, origin, {}, {}};
  with_degree(degree_, [&](auto degree) {
    Moments<2 * degree>().add(outside).shift(shift).write(result.outside);
    Moments<2 * degree> own = Moments<2 * degree>().add(inside).shift(shift);
    (side == 0 ? own.add(result.outside) : own).write(result.inside);
  });
  for (Index response = 0; response < responses_; ++response) {
    const Index first = sums_per_cell(degree_, response);
    targets[response] = shifted_moment(inside + first, power, shift);
    if (side == 0) targets[response] += shifted_moment(outside + first, power, shift);
  }
  return result;
}

double Tails::product(const Column& first, const Column& second) const {
  return inner_product(first, second.power, second.side, second.inside,
                       (second.origin - first.origin) * scale_, second.origin > first.origin);
}

}  // namespace splinefast::refine
