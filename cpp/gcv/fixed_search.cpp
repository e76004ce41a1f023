#include "gcv/fixed_search.hpp"

#include <cstdio>
#include <numeric>
#include <string>

#include "core/errors.hpp"
#include "gcv/batch_search.hpp"
#include "gcv/local_search.hpp"

namespace splinefast {
namespace {

// Limits on an exhaustive search, each a few minutes' work for one core. With several predictors,
// the work is candidates * predictors² * min(rows, dictionary columns).
constexpr double most_candidates = 1e11;
constexpr double most_work = 2e12;
// A free layout on several predictors is searched in full up to this size.
constexpr double small_product = 5e7;
// With fewer rows for each column, many candidates are rank deficient, and cross-products cannot
// score those.
constexpr double batch_rows_per_column = 6;
// For the progress of a free layout: the share that its aligned start takes.
constexpr double start_share = 0.9;

class Searcher {
 public:
  Searcher(Sample& sample, const FixedSearch& options)
      : sample_(sample), dictionary_(sample.dictionary()), options_(options) {
    require(std::ssize(options.counts) == dictionary_.predictors() && options.keep > 0,
            "there must be one count for each predictor, and a candidate to keep");
    for (Index axis = 0; axis < dictionary_.predictors(); ++axis) {
      require(options.counts[axis] >= 0 && options.counts[axis] <= grid_size(axis),
              "a predictor has more knots than grid points");
      if (options.counts[axis] > 0) axes_.push_back(axis);
      knots_ += options.counts[axis];
    }
    criterion_ = sample.criterion(options.knot_penalty * knots_);
  }

  SearchResult run() {
    if (axes_.empty()) return {models(confirm_all({{}}, {}, 1), {}, 1), true};
    if (!options_.is_aligned && axes_.size() > 1) return run_free();
    require(can_align(),
            "layout='aligned' needs the same n_knots, and grids of the same length, for every "
            "predictor with knots");
    const Plan plan = allowed(axes_);
    if (!is_affordable(plan)) refuse(plan);
    return {models(search_aligned(plan, options_.keep, 1), aligned_columns(), std::ssize(axes_)),
            true};
  }

 private:
  Index grid_size(Index axis) const { return std::ssize(dictionary_.axis(axis).knots); }

  bool can_align() const {
    return std::ranges::all_of(axes_, [&](Index axis) {
      return options_.counts[axis] == options_.counts[axes_[0]] &&
             grid_size(axis) == grid_size(axes_[0]);
    });
  }

  Plan aligned_plan(const Indices& axes, Index min_segment) const {
    Plan plan = plan_for_axis(sample_, axes[0], options_.counts[axes[0]], min_segment);
    for (const Index axis : axes) {
      plan = intersection(plan, plan_for_axis(sample_, axis, plan.depth(), min_segment));
    }
    return plan;
  }

  // The candidates on which these predictors share grid indices, and which min_segment allows.
  Plan allowed(const Indices& axes) const {
    for (Index min_segment = options_.min_segment;; min_segment /= 2) {
      if (Plan plan = aligned_plan(axes, min_segment); plan.size() > 0) return plan;
      if (options_.may_relax && min_segment > 0) continue;
      throw InputError(
          "min_segment leaves no way to place " + std::to_string(options_.counts[axes[0]]) +
          " knots on " +
          (axes.size() > 1 ? "the aligned grids" : "predictor " + std::to_string(axes[0])) +
          ": lower it or n_knots");
    }
  }

  bool is_affordable(const Plan& plan) const {
    if (axes_.size() == 1) return plan.size() <= most_candidates;
    return plan.size() * square(std::ssize(axes_)) *
               smaller(sample_.rows(), dictionary_.columns()) <=
           most_work;
  }

  [[noreturn]] void refuse(const Plan& plan) const {
    char size[32];
    std::snprintf(size, sizeof size, "%.3g", plan.size());
    throw InputError(std::string("an exhaustive search of ") + size + " candidates is too large: " +
                     (axes_.size() == 1
                          ? "the limit is 1e11. Use"
                          : "the limit is 2e12 for candidates × predictors² × min(rows, "
                            "grid points in all). Use layout='free',") +
                     " a smaller grid, fewer knots or n_knots='auto'");
  }

  Indices aligned_columns() const {
    Indices columns;
    for (Index knot = 0; knot < grid_size(axes_[0]); ++knot) {
      for (const Index axis : axes_) columns.push_back(dictionary_.first_knot_column(axis) + knot);
    }
    return columns;
  }

  // `columns` lists `width` columns for each item.
  Terms terms_of(const Indices& items, const Indices& columns, Index width) const {
    Indices chosen = dictionary_.base_columns();
    for (const Index item : items) {
      chosen.insert(chosen.end(), columns.begin() + item * width,
                    columns.begin() + (item + 1) * width);
    }
    std::ranges::sort(chosen);
    return dictionary_.terms(chosen);
  }

  std::vector<Model> models(const std::vector<Ranked>& ranked, const Indices& columns,
                            Index width) const {
    std::vector<Model> result;
    result.reserve(ranked.size());
    for (const Ranked& candidate : ranked) {
      result.push_back({terms_of(candidate.items, columns, width), candidate.fit,
                        candidate.fit.rank + criterion_.extra_df});
    }
    return result;
  }

  std::vector<Ranked> confirm_all(const std::vector<Indices>& candidates, const Indices& columns,
                                  Index width) const {
    const Index count = std::ssize(candidates);
    std::vector<Ranked> ranked(count);
    const double cycles = count * fit_cycles(sample_.rows(), model_size());
    parallel_for(count, worker_count(count, cycles), [&](Index index, int /*worker*/) {
      const Fit fit = sample_.fit(terms_of(candidates[index], columns, width));
      ranked[index] = {candidates[index], fit, criterion_.score(fit.rss, fit.rank)};
    });
    keep_best(ranked, options_.keep);
    return ranked;
  }

  double model_size() const { return std::ssize(dictionary_.base_columns()) + knots_; }

  // Cross-products can stand in for the rows only if there are more rows than columns.
  void prepare_products(double columns) const {
    if (sample_.rows() > 2 * columns) sample_.products().prepare_all();
  }

  std::vector<Ranked> search_all(const Plan& plan, const Indices& columns, Index width, Index keep,
                                 double share) const {
    const auto confirm = [&](const Indices& items) {
      return sample_.fit(terms_of(items, columns, width));
    };
    const Contest contest{plan, criterion_, keep, confirm, share};
    const double row_cycles = plan.size() * tree_cycles(width, plan.depth());
    if (width > 1 && are_batches_cheaper(plan.size(), row_cycles))
      return search_in_batches(sample_, axes_, contest);
    prepare_products(std::ssize(columns));
    const BaseProjection base(sample_, columns, width, {screening_growth, row_cycles});
    return search_tree(base.projection(), base.precision(), contest);
  }

  bool are_batches_cheaper(double candidates, double row_cycles) const {
    if (sample_.rows() < batch_rows_per_column * model_size()) return false;
    const double columns = dictionary_.columns();
    const double height = std::min<double>(sample_.rows(), columns);
    // In a batch, a candidate finds its k knots, gathers their k² products and factors those. The
    // tree first makes a root, and then works along each of its rows.
    const double batch_cycles = candidates * knots_ * (20 + knots_ * (1 + knots_ / 40.0));
    return batch_cycles < (row_cycles + square(columns) / 4) * height;
  }

  std::vector<Ranked> search_aligned(const Plan& plan, Index keep, double share) const {
    return search_all(plan, aligned_columns(), std::ssize(axes_), keep, share);
  }

  // The best aligned candidate as items of the free layout, if that search can be run.
  std::optional<Indices> aligned_start() const {
    if (!can_align()) return std::nullopt;
    const Plan plan = aligned_plan(axes_, options_.min_segment);
    if (plan.size() == 0 || !is_affordable(plan)) return std::nullopt;
    const std::vector<Ranked> best = search_aligned(plan, 1, start_share);
    if (best.empty()) return std::nullopt;
    Indices items;
    for (Index index = 0; index < std::ssize(axes_); ++index) {
      for (const Index item : best[0].items) items.push_back(index * grid_size(axes_[0]) + item);
    }
    return items;
  }

  // Each predictor's knots spread as evenly as the plan allows.
  static Indices even_start(const Plan& plan, const std::vector<Range>& levels) {
    Indices items;
    for (const Range own : levels) {
      const Range grid = plan.levels[own.begin];
      const Matrix endings =
          Plan{std::vector<Range>(own.end - own.begin, grid), plan.successors}.endings();
      for (Index level = 0; level < endings.rows; ++level) {
        Index item = grid.begin + (grid.end - grid.begin) * (level + 1) / (endings.rows + 1);
        if (level > 0) item = larger(item, plan.successors[items.back()]);
        while (endings(level, item) == 0) --item;
        items.push_back(item);
      }
    }
    return items;
  }

  SearchResult run_free() const {
    Plan plan;
    Indices columns;
    std::vector<Range> levels;
    double size = 1;
    for (const Index axis : axes_) {
      const Plan own = allowed({axis});
      size *= own.size();
      levels.push_back({plan.depth(), plan.depth() + own.depth()});
      plan = product(std::move(plan), own);
      for (Index knot = 0; knot < grid_size(axis); ++knot) {
        columns.push_back(dictionary_.first_knot_column(axis) + knot);
      }
    }
    if (size <= small_product)
      return {models(search_all(plan, columns, 1, options_.keep, 1), columns, 1), true};

    std::vector<Indices> starts{even_start(plan, levels)};
    if (std::optional<Indices> start = aligned_start()) starts.push_back(std::move(*start));
    prepare_products(std::ssize(columns));
    const BaseProjection base(sample_, columns, 1,
                              {screening_growth, 4.0 * knots_ * columns.size()});
    std::vector<std::vector<Indices>> paths(starts.size());
    const double cycles = square(std::ssize(columns)) * knots_;
    parallel_for(std::ssize(starts), worker_count(std::ssize(starts), cycles),
                 [&](Index index, int /*worker*/) {
                   paths[index] = LocalSearch{plan, levels, base.precision(), criterion_}.run(
                       base.projection(), starts[index]);
                 });
    std::vector<Indices> candidates = starts;
    for (const std::vector<Indices>& path : paths) {
      candidates.insert(candidates.end(), path.end() - smaller(options_.keep, std::ssize(path)),
                        path.end());
    }
    sort_distinct(candidates);
    return {models(confirm_all(candidates, columns, 1), columns, 1), false};
  }

  Sample& sample_;
  const Dictionary& dictionary_;
  const FixedSearch& options_;
  Indices axes_;  // the predictors that get knots
  Index knots_ = 0;
  Criterion criterion_{};
};

}  // namespace

SearchResult search_fixed(Sample& sample, const FixedSearch& options) {
  return Searcher(sample, options).run();
}

}  // namespace splinefast
