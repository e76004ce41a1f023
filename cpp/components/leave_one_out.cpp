#include <cmath>
#include <optional>

#include "components/fold.hpp"
#include "components/fold_batch.hpp"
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

// `held_out` is the row as a combination of the rows of F, and `scores` is scratch.
void tally_partial(Validation& result, const PartialLeastSquares& solver, const Vector& errors,
                   const double* held_out, Vector& scores) {
  for (Index index = 0; index < solver.count(); ++index) {
    scores[index] = dot(solver.scores.row(index), held_out, solver.scores.columns);
  }
  tally(result, errors.data(), solver.count(), [&](Index index, Index response) {
    return scores[index] * solver.loadings(index, response);
  });
}

class PartialFolds {
 public:
  PartialFolds(const Whole& whole, Index count)
      : fold_(whole),
        solver_(whole.fold_rank(), std::ssize(fold_.errors()), count),
        scores_(count) {}

  void validate(Index first, Index end, Validation& result) {
    for (Index row = first; row < end; ++row) {
      if (!fold_.leave_out(row)) {
        result.skipped.push_back(row);
        continue;
      }
      const View vectors = fold_.vectors();
      const View targets = vectors.row_range(1, result.errors.columns);
      solver_.solve(fold_.kernel(), targets, fold_.emphasis());
      tally_partial(result, solver_, fold_.errors(), vectors.row(0), scores_);
    }
  }

 private:
  Fold fold_;
  PartialLeastSquares solver_;
  Vector scores_;
};

// The same without forming the kernels. The folds of a batch take each step together.
class BatchedPartialFolds {
 public:
  BatchedPartialFolds(const Whole& whole, Index count, const Staircase& factor)
      : batch_(factor, batch_size * std::ssize(whole.emphasis)),
        vectors_(Matrix::zeros(whole.rank() + 1, 1 + std::ssize(whole.emphasis))),
        scores_(count) {
    members_.reserve(batch_size);
    for (Index index = 0; index < batch_size; ++index) {
      members_.push_back({Downdate(whole),
                          PartialLeastSquares(whole.rank(), std::ssize(whole.emphasis), count),
                          Vector(whole.rank())});
    }
  }

  void validate(Index first, Index end, Validation& result) {
    std::vector<Member*> started;
    for (Index row = first; row < end; ++row) {
      Member& member = members_[row - first];
      if (start(member, row)) {
        started.push_back(&member);
      } else {
        result.skipped.push_back(row);
      }
    }
    for (std::vector<Member*> active = started; !active.empty();) step(active);
    for (const Member* member : started) {
      tally_partial(result, member->solver, member->fold.errors, member->held_out.data(), scores_);
    }
  }

 private:
  struct Member {
    Downdate fold;
    PartialLeastSquares solver;
    Vector held_out;
  };

  bool start(Member& member, Index row) {
    if (!member.fold.leave_out(row)) return false;
    const Index rank = std::ssize(member.held_out);
    member.fold.write_vectors(vectors_);
    rotate(member.fold.rotations, vectors_);
    for (Index index = 0; index < rank; ++index) member.held_out[index] = vectors_(index, 0);
    member.solver.start(vectors_.block(0, 1, rank, vectors_.columns - 1).transposed());
    return true;
  }

  // Gives each fold another component, and drops those that have no more.
  void step(std::vector<Member*>& active) {
    std::erase_if(active,
                  [](Member* own) { return !own->solver.is_unfinished(own->fold.emphasis); });
    if (active.empty()) return;
    for (const Member* own : active)
      batch_.add(own->fold, own->solver.residuals(), own->solver.images());
    batch_.multiply();
    std::erase_if(active, [](Member* own) { return !own->solver.advance(own->fold.emphasis); });
    checkpoint();
  }

  std::vector<Member> members_;
  FoldBatch batch_;
  Matrix vectors_;
  Vector scores_;
};

// An eigenvector p of the kernel is a component's score, so it predicts (pᵀ row) (pᵀ target).
class PrincipalFolds {
 public:
  PrincipalFolds(const Whole& whole, Index count)
      : count_(count),
        fold_(whole),
        batch_(whole.fold_rank(), fold_.vectors().rows),
        errors_(batch_size, std::ssize(fold_.errors())),
        values_(whole.fold_rank()),
        order_(first_indices(whole.fold_rank())) {}

  void validate(Index first, Index end, Validation& result) {
    Indices rows;
    for (Index row = first; row < end; ++row) {
      if (!fold_.leave_out(row)) {
        result.skipped.push_back(row);
        continue;
      }
      std::ranges::copy(fold_.errors(), errors_.row(std::ssize(rows)));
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
  // w that weighs all scales alike goes along with K w, and each pair (λ, p) must give
  // pᵀK w = λ pᵀw, to half the digits.
  void add_witness() {
    constexpr double least_square = 1e-100;  // far under that of smallest_length, but not zero
    const View kernel = fold_.kernel();
    const MutableView spare = fold_.vectors().row_range(1 + errors_.columns, Fold::spare_rows);
    for (Index index = 0; index < kernel.rows; ++index) {
      spare(0, index) = 1 / std::sqrt(std::abs(kernel(index, index)) + least_square);
    }
    multiply(spare.row_range(0, 1), kernel, spare.row_range(1, 1));
  }

  bool is_accurate(Index problem) const {
    constexpr double half_digits = 1e-8;
    return std::all_of(order_.begin(), order_.begin() + count_, [&](Index pair) {
      const double witness = batch_.coordinate(problem, pair, 1 + errors_.columns);
      const double image = batch_.coordinate(problem, pair, 2 + errors_.columns);
      return square(image - values_[pair] * witness) < square(half_digits) * values_[pair];
    });
  }

  Index count_;
  Fold fold_;
  EigenBatch batch_;
  Matrix errors_;
  Vector values_;
  Indices order_;
};

template <class Folds, class... Shared>
Validation validate_all(const Whole& whole, Index count, const Shared&... shared) {
  const Index rows = whole.sample.rows();
  const Index responses = whole.sample.responses.columns;
  // The tasks depend on the shape alone, so the sums do not depend on the number of threads.
  constexpr Index most_tasks = 256;
  const Index height = round_up(divide_up(rows, most_tasks), batch_size);
  const Index tasks = divide_up(rows, height);
  const double cycles_per_fold = 2000 + 20 * square(whole.rank());
  const int workers = worker_count(tasks, rows * cycles_per_fold);
  std::vector<std::optional<Folds>> folds(workers);
  std::vector<Validation> parts(tasks);
  parallel_for(tasks, workers, [&](Index task, int worker) {
    if (!folds[worker]) folds[worker].emplace(whole, smaller(count, whole.fold_rank()), shared...);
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

// Forming a kernel takes rank² × predictors multiplications. Without it, each product with it needs
// 2 × rank rotations, which wait for each other. A saturated fold needs its kernel for a
// projection.
bool is_batching_faster(const Whole& whole, Index count) {
  constexpr Index multiplications_per_rotation = 150;  // in equal times, as measured
  const Index products = count * std::ssize(whole.emphasis);
  return !whole.is_saturated() && count > 0 &&
         2 * multiplications_per_rotation * products < whole.rank() * whole.columns.rows;
}

}  // namespace

Validation leave_one_out(const Sample& sample, Settings settings) {
  const Whole whole(sample, settings.scale);
  const Index count = smaller(settings.count, whole.rank());
  if (settings.method == Method::partial && is_batching_faster(whole, count)) {
    return validate_all<BatchedPartialFolds>(whole, count, Staircase(whole));
  }
  // With no components the methods agree, and this one solves no eigenproblem.
  if (settings.method == Method::partial || smaller(count, whole.fold_rank()) == 0) {
    return validate_all<PartialFolds>(whole, count);
  }
  return validate_all<PrincipalFolds>(whole, count);
}

}  // namespace splinefast::components
