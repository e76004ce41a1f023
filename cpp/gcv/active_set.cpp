#include "gcv/active_set.hpp"

#include <numeric>

#include "abs/factorization.hpp"
#include "core/errors.hpp"

namespace splinefast {
namespace {

// Each takes a row of coordinates, as long as the dictionary.
constexpr Index most_members = 1000;
// The least share of a term's squared length that must be new.
constexpr double least_residual = 1e-12;
// Axes prepared together when each preparation reads all the rows.
constexpr Index axes_per_reading = 16;

}  // namespace

ActiveSet::ActiveSet(const Metric& metric, Vector costs, const Indices& members)
    : metric_(metric),
      pool_(metric.pool()),
      criterion_(pool_.sample().criterion(0)),
      full_costs_(std::move(costs)),
      coordinates_(smaller(smaller(most_members, criterion_.rows), pool_.size()),
                   pool_.dictionary().columns()),
      inverse_(coordinates_.rows, coordinates_.rows),
      products_(Matrix::zeros(pool_.dictionary().responses(), pool_.size())),
      by_term_(Matrix::zeros(term_rows, pool_.size())) {
  const Dictionary& dictionary = pool_.dictionary();
  for (Index term = 0; term < pool_.size(); ++term) {
    by_term_(residual_row, term) = metric.squared_lengths()[term];
    const double squares = pool_.squared_lengths()[term];
    const double rounding = dictionary.rounding_scale(dictionary.term(pool_.column(term)));
    by_term_(floor_row, term) = squares * (least_residual + square(default_tolerance) * rounding);
  }
  std::fill_n(by_term_.row(cost_row), by_term_.row_stride, infinity);
  for (Index axis = 0; axis < dictionary.predictors(); ++axis) {
    pool_.price(axis, {}, full_costs_.data(), by_term_.row(cost_row));
  }
  for (Index response = 0; response < products_.rows; ++response) {
    metric.find_products(first_response() + response, products_.row(response));
    pool_.extend(products_.row(response));
    rss_ += metric.squared_lengths()[first_response() + response];
    total_squares_ += pool_.squared_lengths()[first_response() + response];
  }
  // What the cross-products cannot see counts as a perfect fit. Damaged moments can have negative
  // squares, and a negative score would improve on itself for ever.
  criterion_.rounding_rss =
      std::max({criterion_.rounding_rss, CrossProducts::unseen * total_squares_, 0.0});
  require(enter(0), "the weights leave no data");
  for (const Index term : std::span(members).subspan(1)) enter(term);
}

// A floor and not a zero, so that of the perfect fits the smallest wins.
double ActiveSet::score_for(double rss, double df) const {
  const double room = criterion_.rows - df;
  return room > 0 ? std::max(rss, criterion_.rounding_rss) / square(room) : infinity;
}

// Scores from cross-products are less accurate than confirmed ones, and less so the more has been
// explained. But a tenth of a degree of freedom must always count.
double ActiveSet::tolerance() const {
  constexpr double least = 10 * tie_tolerance;
  const double rounding = tie_tolerance * total_squares_ / std::max(rss_, criterion_.rounding_rss);
  return rounding > least ? std::min(rounding, std::max(least, 0.1 / criterion_.rows)) : least;
}

bool ActiveSet::may_leave(Index member) const { return !pool_.is_needed(member, members_); }

Index ActiveSet::position_of(Index member) const {
  return std::ranges::find(members_, member) - members_.begin();
}

void ActiveSet::unit_direction(Index position, double* direction) const {
  const Index size = std::ssize(members_);
  const double scale = 1 / std::sqrt(dot(inverse_.row(position), inverse_.row(position), size));
  copy(inverse_.block(position, 0, 1, size), as_row(direction, size), {nullptr, &scale, nullptr});
}

void ActiveSet::find_loadings(View directions, MutableView loadings) const {
  multiply(directions, coordinates_.row_range(0, directions.columns),
           loadings.column_range(0, coordinates_.columns));
  for (Index row = 0; row < loadings.rows; ++row) pool_.extend(loadings.row(row));
}

// Leaves the costs of the member's axis as they would be without it.
EntryScan ActiveSet::entries_without(Index member, const double* loadings, double* costs,
                                     double* scores) const {
  const double* response_loadings = member >= 0 ? loadings + first_response() : nullptr;
  double rss = rss_;
  double df = df_;
  if (member >= 0) {
    rss += dot(response_loadings, response_loadings, products_.rows);
    df -= full_costs_[member];
    Indices others = members_;
    std::erase(others, member);
    pool_.price(pool_.axis(member), others, full_costs_.data(), costs);
  }
  return {by_term_.row(residual_row),
          by_term_.row(floor_row),
          costs,
          products_,
          loadings,
          response_loadings,
          rss,
          criterion_.rounding_rss,
          criterion_.rows - df,
          scores};
}

Move ActiveSet::scan(Index member, const double* loadings, double* costs, double* scores) const {
  if (member >= 0 && !may_leave(member)) return {};
  const EntryScan entries = entries_without(member, loadings, costs, scores);
  if (member >= 0) costs[member] = infinity;
  const double best = kernels<ActiveSetKernels>().score_entries(entries);
  if (member >= 0) pool_.price(pool_.axis(member), members_, full_costs_.data(), costs);
  if (!(best < infinity)) return {};
  const double limit = best * (1 + tolerance());
  const Index term =
      std::find_if(scores, scores + pool_.size(), [&](double score) { return score <= limit; }) -
      scores;
  return term < pool_.size() ? Move{member, term, scores[term]} : Move{};
}

Move ActiveSet::best_entry() {
  return std::ssize(members_) < coordinates_.rows
             ? scan(-1, nullptr, by_term_.row(cost_row), by_term_.row(score_row))
             : Move{};
}

// Infinite if they may not all enter. Overwrites the upper triangle of their products.
template <std::size_t count>
double ActiveSet::rss_with(const std::array<Index, count>& terms,
                           double (&products)[count][count]) const {
  std::array<Combination, count> parts;
  for (std::size_t own = 0; own < count; ++own) {
    if (!may_enter(terms[own])) return infinity;
    parts[own] = pool_.combination(terms[own]);
    products[own][own] = by_term_(residual_row, terms[own]);
  }
  for (Index row = 0; row < std::ssize(members_); ++row) {
    double loadings[count];
    for (std::size_t own = 0; own < count; ++own) {
      loadings[own] = parts[own].of(coordinates_.row(row));
      for (std::size_t other = 0; other < own; ++other)
        products[other][own] -= loadings[other] * loadings[own];
    }
  }
  for (std::size_t own = 0; own < count; ++own) {
    if (products[own][own] <= by_term_(floor_row, terms[own])) return infinity;
    for (std::size_t later = own + 1; later < count; ++later) {
      for (std::size_t column = later; column < count; ++column) {
        products[later][column] -=
            products[own][later] / products[own][own] * products[own][column];
      }
    }
  }
  double rss = rss_;
  for (Index response = 0; response < products_.rows; ++response) {
    double slopes[count];
    for (std::size_t own = 0; own < count; ++own) {
      double product = products_(response, terms[own]);
      for (std::size_t other = 0; other < own; ++other)
        product -= slopes[other] * products[other][own];
      slopes[own] = product / products[own][own];
      rss -= slopes[own] * product;
    }
  }
  return rss;
}

const Neighbours* ActiveSet::best_pair(std::span<const Neighbours> pairs) const {
  const Neighbours* best = nullptr;
  double least = score();
  for (const Neighbours& pair : pairs) {
    double products[2][2] = {{0, pair.product}};
    const double cost = full_costs_[pair.columns[0]] + full_costs_[pair.columns[1]];
    const double score = score_for(rss_with(pair.columns, products), df_ + cost);
    if (score >= least * (1 - tolerance())) continue;
    least = score;
    best = &pair;
  }
  return best;
}

bool ActiveSet::is_promising(std::array<Index, 2> ends) const {
  // With one end taken up already, or by other predictors, there is no quick way to tell.
  double both[2][2] = {{0, pool_.within_axis(ends[0], ends[1])}};
  const double product = both[0][1];
  if (rss_with(ends, both) == infinity) return true;
  const Index axis = pool_.axis(ends[0]);
  for (const Range terms : {pool_.columns(axis), pool_.reflections(axis)}) {
    for (Index term = terms.begin; term < terms.end; ++term) {
      double products[3][3] = {{0, product, pool_.within_axis(ends[0], term)},
                               {0, 0, pool_.within_axis(ends[1], term)}};
      const double rss = rss_with(std::array{ends[0], ends[1], term}, products);
      if (score_for(rss, df_ + full_costs_[term]) < score()) return true;
    }
  }
  return false;
}

Move ActiveSet::best_departure() const {
  const Index size = std::ssize(members_);
  const Matrix responses =
      copy_of(coordinates_.block(0, first_response(), size, products_.rows).transposed());
  Move best;
  for (Index position = size - 1; position > 0; --position) {
    if (!may_leave(members_[position])) continue;
    const double* row = inverse_.row(position);
    double loss = 0;
    for (Index response = 0; response < responses.rows; ++response) {
      loss += square(dot(row, responses.row(response), size));
    }
    const Index member = members_[position];
    const double score = score_for(rss_ + loss / dot(row, row, size), df_ - full_costs_[member]);
    if (score < best.score * (1 - tolerance())) best = {member, -1, score};
  }
  return best;
}

// On the direction that only this member supplies.
const double* ActiveSet::loadings_of(Index member) {
  const Index size = std::ssize(members_);
  Vector direction(size);
  unit_direction(position_of(member), direction.data());
  find_loadings(as_row(direction.data(), size), by_term_.row_range(loading_row, 1));
  return by_term_.row(loading_row);
}

Move ActiveSet::best_exchange(Index member) {
  return scan(member, loadings_of(member), by_term_.row(cost_row), by_term_.row(score_row));
}

Index ActiveSet::draw(Index member, const double* odds, double chance) {
  if (member >= 0 ? !may_leave(member) : std::ssize(members_) == coordinates_.rows) return member;
  double* costs = by_term_.row(cost_row);
  double* weights = by_term_.row(score_row);
  const EntryScan entries =
      entries_without(member, member >= 0 ? loadings_of(member) : nullptr, costs, weights);
  const auto& kernel = kernels<ActiveSetKernels>();
  const double vacant = std::max(entries.rss, entries.least_rss) / square(entries.room);
  const double least = std::min(kernel.score_entries(entries), vacant);
  if (member >= 0) pool_.price(pool_.axis(member), members_, full_costs_.data(), costs);

  const auto freedom = static_cast<Index>(criterion_.rows) - 1;
  const double total = kernel.weigh_entries(entries, odds, least, freedom);
  double rest = chance * (total + std::pow(least / vacant, freedom / 2.0));
  for (Index term = 0; rest < total && term < pool_.size(); ++term) {
    rest -= weights[term];
    if (rest < 0) return term;
  }
  return -1;
}

Indices ActiveSet::promising_members() {
  constexpr Index batch = 8;
  const Index size = std::ssize(members_);
  const Index batches = divide_up(size - 1, batch);
  const int workers = worker_count(batches, size * pool_.size() * (2 + size / 12.0));
  if (std::ssize(scratch_) < workers) scratch_.resize(workers);
  std::vector<Move> moves(size - 1);
  parallel_for(batches, workers, [&](Index index, int worker) {
    // Loadings for a batch, and then the worker's own costs and scores.
    Matrix& scratch = scratch_[worker];
    if (scratch.data == nullptr) scratch = Matrix::zeros(batch + 2, pool_.size());
    std::copy_n(by_term_.row(cost_row), by_term_.row_stride, scratch.row(batch));
    const Index first = 1 + index * batch;
    const Matrix directions(smaller(batch, size - first), size);
    for (Index row = 0; row < directions.rows; ++row)
      unit_direction(first + row, directions.row(row));
    find_loadings(directions, scratch.row_range(0, directions.rows));
    for (Index row = 0; row < directions.rows; ++row) {
      moves[first + row - 1] =
          scan(members_[first + row], scratch.row(row), scratch.row(batch), scratch.row(batch + 1));
    }
  });
  std::erase_if(moves,
                [&](const Move& move) { return !(move.score < score() * (1 - tolerance())); });
  // Rounded, so that equally good moves stay in the members' order on every processor.
  std::ranges::stable_sort(
      moves, {}, [&](const Move& move) { return std::round(move.score / score() * 1e7); });
  Indices result;
  for (const Move& move : moves) result.push_back(move.member);
  return result;
}

void ActiveSet::prepare_axis(Index axis) {
  CrossProducts& products = pool_.products();
  if (products.is_wide() || products.is_prepared(axis)) return;
  Indices axes{axis};
  if (products.rereads_rows()) {
    // Those with the best scores in the last scan are the likeliest to be wanted next.
    Vector best(pool_.dictionary().axes(), infinity);
    for (Index term = 1; term < pool_.size(); ++term) {
      best[pool_.axis(term)] = std::min(best[pool_.axis(term)], by_term_(score_row, term));
    }
    Indices others = first_indices(pool_.dictionary().predictors());
    std::erase_if(others, [&](Index other) { return products.is_prepared(other); });
    std::ranges::sort(others, {}, [&](Index other) { return best[other]; });
    axes.insert(axes.end(), others.begin(),
                others.begin() + smaller(axes_per_reading, std::ssize(others)));
  }
  products.prepare(axes);
}

// Takes a search vector out of the residuals (sign -1), or returns it to them.
void ActiveSet::account(Index vector, double sign) {
  double* loadings = by_term_.row(loading_row);
  std::copy_n(coordinates_.row(vector), coordinates_.columns, loadings);
  pool_.extend(loadings);
  double* residuals = by_term_.row(residual_row);
  for (Index term = 0; term < pool_.size(); ++term)
    residuals[term] += sign * square(loadings[term]);
  for (Index response = 0; response < products_.rows; ++response) {
    const double loading = loadings[first_response() + response];
    add_scaled(sign * loading, loadings, products_.row(response), pool_.size());
    rss_ += sign * square(loading);
  }
}

bool ActiveSet::enter(Index term) {
  const Index size = std::ssize(members_);
  const Combination parts = pool_.combination(term);
  const Matrix own(1, size);
  for (Index row = 0; row < size; ++row) own(0, row) = parts.of(coordinates_.row(row));
  const double residual = metric_.squared_lengths()[term] - dot(own.data, own.data, size);
  double noise = pool_.squared_lengths()[term];
  for (Index row = 0; row < size; ++row) {
    inverse_(row, size) = dot(inverse_.row(row), own.data, size);
    noise += square(inverse_(row, size)) * pool_.squared_lengths()[members_[row]];
  }
  if (!(residual * square(GramFactor::largest_growth) > noise)) {
    by_term_(floor_row, term) = infinity;
    return false;
  }

  if (term > 0) prepare_axis(pool_.axis(term));
  const MutableView loadings = coordinates_.row_range(size, 1);
  metric_.find_products(term, loadings.data);
  multiply(own, coordinates_.row_range(0, size), loadings, Update::subtract);
  const double scale = 1 / std::sqrt(residual);
  copy(loadings, loadings, {nullptr, &scale, nullptr});
  account(size, -1);

  for (Index row = 0; row < size; ++row) inverse_(row, size) *= -scale;
  std::fill_n(inverse_.row(size), size, 0.0);
  inverse_(size, size) = scale;
  members_.push_back(term);
  df_ += full_costs_[term];
  if (term > 0) pool_.price(pool_.axis(term), members_, full_costs_.data(), by_term_.row(cost_row));
  return true;
}

void ActiveSet::leave(Index member) {
  const Index size = std::ssize(members_);
  const Index last = size - 1;
  const Index position = position_of(member);
  // Householder's vector, scaled so that the reflection is I − vvᵀ.
  Vector vector(size);
  unit_direction(position, vector.data());
  vector[last] += std::copysign(1.0, vector[last]);
  const double scale = 1 / std::sqrt(std::abs(vector[last]));
  for (double& entry : vector) entry *= scale;

  const View row_form = as_row(vector.data(), size);
  const MutableView overlaps = by_term_.block(loading_row, 0, 1, coordinates_.columns);
  multiply(row_form, coordinates_.row_range(0, size), overlaps);
  multiply(row_form.transposed(), overlaps, coordinates_.row_range(0, size), Update::subtract);
  for (Index row = 0; row < size; ++row) {
    add_scaled(-dot(inverse_.row(row), vector.data(), size), vector.data(), inverse_.row(row),
               size);
  }
  account(last, 1);

  for (Index row = position; row < last; ++row)
    std::copy_n(inverse_.row(row + 1), last, inverse_.row(row));
  members_.erase(members_.begin() + position);
  df_ -= full_costs_[member];
  pool_.price(pool_.axis(member), members_, full_costs_.data(), by_term_.row(cost_row));
}

}  // namespace splinefast
