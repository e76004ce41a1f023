#include <cmath>
#include <optional>

#include "components/fold.hpp"
#include "components/model.hpp"
#include "components/partial.hpp"
#include "core/dense.hpp"
#include "core/parallel.hpp"

namespace splinefast::components {
namespace {

// Adds one row's squared errors at each count. part(a, response) is what component a predicts.
template <class Part>
void tally(Validation& result, const double* errors, Index count, const Part& part) {
  for (Index response = 0; response < result.errors.columns; ++response) {
    double error = errors[response];
    for (Index index = 0; index < result.errors.rows; ++index) {
      result.errors(index, response) += square(error);
      if (index < count) error -= part(index, response);
    }
  }
  result.fewest = smaller(result.fewest, count);
}

class PartialFolds {
 public:
  PartialFolds(const Whole& whole, Index count)
      : fold_(whole), solver_(whole.fold_rank(), std::ssize(fold_.errors), count), scores_(count) {}

  void validate(Index first, Index end, Validation& result) {
    for (Index row = first; row < end; ++row) {
      if (!fold_.leave_out(row)) {
        result.skipped.push_back(row);
        continue;
      }
      const View vectors = fold_.vectors();
      const View targets = vectors.row_range(1, result.errors.columns);
      const Index count = solver_.solve(fold_.kernel(), targets, fold_.emphasis);
      for (Index index = 0; index < count; ++index) {
        scores_[index] = dot(solver_.scores.row(index), vectors.row(0), vectors.columns);
      }
      tally(result, fold_.errors.data(), count, [&](Index index, Index response) {
        return scores_[index] * solver_.loadings(index, response);
      });
    }
  }

 private:
  Fold fold_;
  PartialLeastSquares solver_;
  Vector scores_;
};

// An eigenvector p of the kernel is a component's score, so it predicts (pᵀ row) (pᵀ target).
class PrincipalFolds {
 public:
  PrincipalFolds(const Whole& whole, Index count)
      : count_(count),
        fold_(whole),
        batch_(whole.fold_rank(), fold_.vectors().rows),
        errors_(batch_size, std::ssize(fold_.errors)),
        values_(whole.fold_rank()),
        order_(first_indices(whole.fold_rank())) {}

  void validate(Index first, Index end, Validation& result) {
    Indices rows;
    for (Index row = first; row < end; ++row) {
      if (!fold_.leave_out(row)) {
        result.skipped.push_back(row);
        continue;
      }
      std::ranges::copy(fold_.errors, errors_.row(std::ssize(rows)));
      rows.push_back(row);
      add_witness();
      batch_.add(fold_.kernel(), fold_.vectors());
    }
    batch_.solve();
    for (Index problem = 0; problem < std::ssize(rows); ++problem) {
      for (Index index = 0; index < std::ssize(values_); ++index) {
        values_[index] = batch_.value(problem, index);
      }
      sort_decreasing(order_, values_);
      if (!is_accurate(problem)) {
        result.skipped.push_back(rows[problem]);
        continue;
      }
      tally(result, errors_.row(problem), count_, [&](Index index, Index response) {
        const Index pair = order_[index];
        return batch_.coordinate(problem, pair, 0) * batch_.coordinate(problem, pair, 1 + response);
      });
    }
  }

 private:
  // Grading keeps small eigenpairs accurate, except on some designs with exact zeros. So a vector
  // w that weighs all scales alike goes along with K w, and each pair (λ, p) must give pᵀK w = λ
  // pᵀw.
  void add_witness() {
    const View kernel = fold_.kernel();
    const MutableView spare = fold_.vectors().row_range(1 + errors_.columns, Fold::spare_rows);
    for (Index index = 0; index < kernel.rows; ++index) {
      spare(0, index) = 1 / std::sqrt(std::abs(kernel(index, index)) + 1e-100);
    }
    multiply(spare.row_range(0, 1), kernel, spare.row_range(1, 1));
  }

  bool is_accurate(Index problem) const {
    return std::all_of(order_.begin(), order_.begin() + count_, [&](Index pair) {
      const double witness = batch_.coordinate(problem, pair, 1 + errors_.columns);
      const double image = batch_.coordinate(problem, pair, 2 + errors_.columns);
      return square(image - values_[pair] * witness) < square(1e-8) * values_[pair];
    });
  }

  Index count_;
  Fold fold_;
  EigenBatch batch_;
  Matrix errors_;
  Vector values_;
  Indices order_;
};

template <class Folds>
Validation validate_all(const Whole& whole, Index count) {
  const Index rows = whole.sample.rows();
  const Index responses = whole.sample.responses.columns;
  // The tasks depend on the shape alone, so the sums do not depend on the number of threads.
  const Index height = round_up(divide_up(rows, 256), batch_size);
  const Index tasks = divide_up(rows, height);
  const int workers = worker_count(tasks, rows * (2000 + 20 * square(whole.rank())));
  std::vector<std::optional<Folds>> folds(workers);
  std::vector<Validation> parts(tasks);
  parallel_for(tasks, workers, [&](Index task, int worker) {
    if (!folds[worker]) folds[worker].emplace(whole, smaller(count, whole.fold_rank()));
    parts[task] = {Matrix::zeros(count + 1, responses), {}, count};
    const Index end = smaller((task + 1) * height, rows);
    for (Index first = task * height; first < end; first += batch_size) {
      folds[worker]->validate(first, smaller(first + batch_size, end), parts[task]);
      checkpoint();
    }
  });

  Validation total{Matrix::zeros(count + 1, responses), {}, count};
  for (const Validation& part : parts) {
    for (Index index = 0; index <= count; ++index) {
      add_scaled(1, part.errors.row(index), total.errors.row(index), responses);
    }
    total.skipped.insert(total.skipped.end(), part.skipped.begin(), part.skipped.end());
    total.fewest = smaller(total.fewest, part.fewest);
  }
  return total;
}

}  // namespace

Validation leave_one_out(const Sample& sample, Settings settings) {
  const Whole whole(sample, settings.scale);
  const Index count = smaller(settings.count, whole.rank());
  // With no components the methods agree, and this one solves no eigenproblem.
  if (settings.method == Method::partial || smaller(count, whole.fold_rank()) == 0) {
    return validate_all<PartialFolds>(whole, count);
  }
  return validate_all<PrincipalFolds>(whole, count);
}

}  // namespace splinefast::components
