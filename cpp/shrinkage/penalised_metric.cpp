#include "shrinkage/penalised_metric.hpp"

namespace splinefast::shrinkage {

PenalisedMetric::PenalisedMetric(const TermPool& pool, Spectrum& spectrum, Penalties penalties)
    : Metric(pool),
      spectrum_(spectrum),
      penalties_(penalties),
      swept_(pool.squared_lengths()),
      variations_(pool.size()) {
  const Dictionary& dictionary = pool.dictionary();
  std::copy_n(pool.products().row(0), dictionary.columns(), variations_.begin());
  pool.extend(variations_.data());
  const double weight = variations_[0];
  for (Index term = 0; term < pool.size(); ++term) {
    const bool is_penalised = !pool.is_held(term) && pool.axis(term) < dictionary.predictors();
    variations_[term] =
        is_penalised ? std::max(swept_[term] - square(variations_[term]) / weight, 0.0) : 0;
  }

  if (penalties.has_lines()) {
    spectrum.prepare();
    for (const double value : spectrum.values()) shares_.push_back(penalties.share(value));
    const int workers = worker_count(dictionary.axes(), 2.0 * pool.size() * spectrum.size());
    std::vector<Scratch> scratch(workers);
    parallel_for(dictionary.axes(), workers,
                 [&](Index axis, int worker) { sweep(axis, scratch[worker]); });
  }
  set_chosen_penalty(penalties.chosen);
}

void PenalisedMetric::sweep(Index axis, Scratch& scratch) {
  const View coordinates = spectrum_.coordinates(axis, scratch.coordinates);
  const Index count = spectrum_.size();
  if (scratch.lost.rows < coordinates.rows) scratch.lost = Matrix(coordinates.rows, count);
  copy(coordinates, scratch.lost.row_range(0, coordinates.rows), {.column_scale = shares_.data()});

  // What the lines take of the products of each column with the powers, and last with itself.
  const Index powers = pool().dictionary().axis(axis).powers;
  if (scratch.taken.rows < coordinates.rows)
    scratch.taken = Matrix(coordinates.rows, highest_degree + 1);
  const Matrix& taken = scratch.taken;
  const Index first = pool().columns(axis).begin;
  for (Index row = 0; row < coordinates.rows; ++row) {
    for (Index power = 0; power < powers; ++power) {
      taken(row, power) = dot(scratch.lost.row(row), coordinates.row(power), count);
    }
    swept_[first + row] -= taken(row, powers) =
        dot(scratch.lost.row(row), coordinates.row(row), count);
  }

  const Range reflections = pool().reflections(axis);
  for (Index term = reflections.begin; term < reflections.end; ++term) {
    // The last part is the intercept, which has no coordinates as the directions are centred.
    const Combination parts = pool().combination(term);
    for (Index left = 0; left < parts.size - 1; ++left) {
      const double* row = taken.row(parts.columns[left] - first);
      double total = parts.factors[left] * row[powers];
      for (Index right = left + 1; right < parts.size - 1; ++right) {
        total += 2 * parts.factors[right] * row[parts.columns[right] - first];
      }
      swept_[term] -= parts.factors[left] * total;
    }
  }
}

// A penalty is a row of its own, in which only its term is not zero. So it adds to that term's
// squared length, and to no product.
void PenalisedMetric::set_chosen_penalty(double penalty) {
  penalties_.chosen = penalty;
  squared_lengths_ = swept_;
  add_scaled(penalty, variations_.data(), squared_lengths_.data(), pool().size());
}

void PenalisedMetric::find_products(Index term, double* target) const {
  if (shares_.empty() || term == 0) return Metric::find_products(term, target);
  spectrum_.find_products(pool(), term, shares_, target);
}

}  // namespace splinefast::shrinkage
