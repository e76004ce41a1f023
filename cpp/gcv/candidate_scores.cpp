#include "gcv/candidate_scores.hpp"

#include <numeric>

#include "abs/gram_factor.hpp"
#include "core/errors.hpp"

namespace splinefast {
namespace {

// A task has several groups of candidates, unless one alone takes this many cycles.
constexpr Index groups_per_task = 16;
constexpr double long_group = 1e5;

// Scores in three tiers, each taking what the last could not vouch for: on the cross-products, on
// the columns of the dictionary's root, and with the solver.
class Scorer {
 public:
  Scorer(Sample& sample, View knots, Index per_predictor, double tolerance,
         std::optional<BaseProjection>& root)
      : sample_(sample),
        tolerance_(tolerance),
        root_(root),
        dictionary_(sample.dictionary()),
        fits_(knots.rows),
        pending_(first_indices(knots.rows)) {
    Indices first_items;
    for (Index axis = 0; axis < dictionary_.predictors(); ++axis) {
      first_items.push_back(std::ssize(columns_));
      for (Index knot = 0; knot < std::ssize(dictionary_.axis(axis).knots); ++knot) {
        columns_.push_back(dictionary_.first_knot_column(axis) + knot);
      }
    }
    find_items(knots, per_predictor, first_items);
  }

  std::vector<Estimate> run() {
    const double size = std::ssize(dictionary_.base_columns()) + width_;
    const double columns = dictionary_.columns();
    const double rows = sample_.rows();
    if (width_ > 0 && rows > 2 * size && pending_.size() > 2) score_on_products();
    // In cycles for each row: a fit for each candidate, against making the root, which is a
    // factorization if the sample is large and otherwise a copy.
    const double root_cycles = columns * (rows * columns > 1e6 ? std::min(rows, columns) / 4 : 6);
    if (width_ > 0 && (root_ || pending_.size() * size * (size + 60) / 16 > root_cycles))
      score_on_root();
    const Index count = std::ssize(pending_);
    parallel_for(count, worker_count(count, count * fit_cycles(rows, size)),
                 [&](Index index, int /*worker*/) {
                   Indices chosen = dictionary_.base_columns();
                   for (const Index item : items_of(pending_[index])) {
                     if (item >= 0) chosen.push_back(columns_[item]);
                   }
                   std::ranges::sort(chosen);
                   fits_[pending_[index]].fit = sample_.fit(dictionary_.terms(chosen));
                 });
    return std::move(fits_);
  }

 private:
  // Lists each candidate's distinct items, padded with -1.
  void find_items(View knots, Index per_predictor, const Indices& first_items) {
    stride_ = knots.columns;
    items_.assign(knots.rows * stride_, -1);
    const int workers = worker_count(knots.rows / 256, 20.0 * knots.rows * stride_);
    Indices widths(workers);
    parallel_for(workers, workers, [&](Index share, int /*worker*/) {
      Index width = 0;
      for (const Index row : share_of(knots.rows, share, workers)) {
        Index* const first = items_.data() + row * stride_;
        Index* end = first;
        for (Index axis = 0; axis < dictionary_.predictors(); ++axis) {
          const Vector& grid = dictionary_.axis(axis).knots;
          Index* const own = end;
          for (Index index = 0; index < per_predictor && !grid.empty(); ++index) {
            const double knot = knots(row, axis * per_predictor + index);
            Index place = 0;
            for (Index span = std::ssize(grid); span > 1; span -= span / 2) {
              place += span / 2 * static_cast<Index>(grid[place + span / 2] <= knot);
            }
            const Index item = first_items[axis] + place;
            if (grid[place] == knot && std::find(own, end, item) == end) *end++ = item;
          }
        }
        width = larger(width, end - first);
      }
      widths[share] = width;
    });
    width_ = std::ranges::max(widths);
  }

  std::span<const Index> items_of(Index candidate) const {
    return {items_.data() + candidate * stride_, static_cast<std::size_t>(width_)};
  }

  // Calls make_scorer() once a task, and its result with groups of pending candidates and a place
  // for their estimates. Keeps those that are accurate.
  template <class MakeScorer>
  void screen(double cycles_per_group, const MakeScorer& make_scorer) {
    const Index count = std::ssize(pending_);
    const Index step = group_size * (cycles_per_group > long_group ? 1 : groups_per_task);
    const Index tasks = divide_up(count, step);
    parallel_for(
        tasks, worker_count(tasks, cycles_per_group * count / group_size),
        [&](Index task, int /*worker*/) {
          auto score = make_scorer();
          const Index end = smaller((task + 1) * step, count);
          for (Index first = task * step; first < end; first += group_size) {
            const std::span<Index> group(pending_.data() + first, smaller(group_size, end - first));
            Estimate estimates[group_size];
            score(group, estimates);
            for (Index lane = 0; lane < std::ssize(group); ++lane) {
              const Estimate& estimate = estimates[lane];
              if (estimate.is_doubtful || !(estimate.error <= tolerance_ * estimate.fit.rss))
                continue;
              fits_[std::exchange(group[lane], -1)] = estimate;
            }
          }
        });
    std::erase(pending_, -1);
  }

  // The cross-products of the items, the responses and `width_` orthonormal columns for padding,
  // off the base. See GroupCholesky::products. Empty if the base is not well enough conditioned.
  Matrix products_off_base(Index& base_rank) const {
    CrossProducts& products = sample_.products();
    products.prepare_all();
    Indices order = dictionary_.base_columns();
    const Index base = std::ssize(order);
    order.insert(order.end(), columns_.begin(), columns_.end());
    for (Index column = dictionary_.first_response_column(); column < dictionary_.columns();
         ++column) {
      order.push_back(column);
    }
    const Index size = std::ssize(order) - base;
    GramFactor factor(base, order);
    factor.clear_panel(base);
    for (Index position = 0; position < base + size; ++position) {
      const double* values = products.row(order[position]);
      const double squares = values[order[position]];
      factor.describe(position, squares, position < base && squares > 0 ? 1 / squares : 0);
      for (Index other = 0; position < base && other < base + size; ++other) {
        factor.rows(position, other) = values[order[other]];
      }
    }
    factor.take_pivots(base, base, 0);
    base_rank = factor.taken;
    if (factor.growth > screening_growth ||
        (base_rank < base &&
         sample_.fit(dictionary_.terms(dictionary_.base_columns())).rank != base_rank)) {
      return {};
    }

    Matrix result = Matrix::zeros(size + width_ + 2, size + width_);
    for (Index row = 0; row < size; ++row) {
      const double* values = products.row(order[base + row]);
      for (Index column = 0; column < size; ++column)
        result(row, column) = values[order[base + column]];
      result(result.rows - 2, row) = factor.probe(base + row);
      result(result.rows - 1, row) = std::sqrt(result(row, row));
    }
    for (Index row = size; row < size + width_; ++row) result(row, row) = 1;
    const View loadings = factor.rows.block(0, base, base_rank, size);
    multiply(loadings.transposed(), loadings, result.block(0, 0, size, size), Update::subtract);
    return result;
  }

  void score_on_products() {
    Index base_rank = 0;
    const Matrix products = products_off_base(base_rank);
    if (products.data == nullptr) return;
    const Index responses = dictionary_.responses();
    const Index size = width_ + responses;
    const Index first_padding = std::ssize(columns_) + responses;
    screen(square(size) * (8 + size / 6.0), [&] {
      return [&, lists = Indices(group_size * size),
              work = Matrix((size + 1) * (size + 1), group_size)](std::span<const Index> group,
                                                                  Estimate* estimates) mutable {
        for (Index lane = 0; lane < std::ssize(group); ++lane) {
          Index* list = &lists[lane * size];
          Index& rank = estimates[lane].fit.rank = base_rank;
          for (const Index item : items_of(group[lane])) {
            *list = item >= 0 ? item : first_padding + (list - &lists[lane * size]);
            rank += item >= 0 ? 1 : 0;
            ++list;
          }
          std::iota(list, list + responses, std::ssize(columns_));
        }
        GroupScores scores;
        kernels<ScreenKernels>().factor(
            {products, lists.data(), size, responses, screening_growth, work.data}, scores);
        for (Index lane = 0; lane < std::ssize(group); ++lane) {
          estimates[lane].fit.rss = scores.rss[lane];
          estimates[lane].error = CrossProducts::error * scores.variance[lane];
          estimates[lane].is_doubtful = scores.doubt[lane] > 0;
        }
      };
    });
  }

  void score_on_root() {
    // The cross-products have already been found wanting.
    const BaseProjection& base =
        root_ ? *root_
              : root_.emplace(sample_, columns_, 1,
                              RootUse{0, pending_.size() * square(width_ + 4) / 4});
    const Projection& root = base.projection();
    screen(square(width_ + 4) * root.height, [&] {
      return
          [&, lists = Indices(group_size * width_), trial = Trial(root, width_, base.precision())](
              std::span<const Index> group, Estimate* estimates) mutable {
            for (Index lane = 0; lane < std::ssize(group); ++lane) {
              std::ranges::copy(items_of(group[lane]), lists.begin() + lane * width_);
            }
            trial.run_lists(root, lists.data(), std::ssize(group));
            for (Index lane = 0; lane < std::ssize(group); ++lane)
              estimates[lane] = trial.estimate(lane);
          };
    });
  }

  Sample& sample_;
  double tolerance_;
  std::optional<BaseProjection>& root_;
  const Dictionary& dictionary_;
  Indices columns_;  // by item
  Indices items_;
  Index stride_ = 0;
  Index width_ = 0;  // the most items in a candidate
  std::vector<Estimate> fits_;
  Indices pending_;
};

}  // namespace

std::vector<Estimate> CandidateScores::of(View knots, Index per_predictor) {
  require(per_predictor >= 0 && per_predictor <= knots.columns &&
              knots.columns == per_predictor * sample_.dictionary().predictors(),
          "candidates need the same number of places for each predictor");
  return Scorer(sample_, knots, per_predictor, tolerance_, root_).run();
}

}  // namespace splinefast
