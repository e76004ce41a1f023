#include "basis/basis.hpp"

#include <cmath>
#include <tuple>

#include "basis/reach.hpp"
#include "core/errors.hpp"
#include "core/parallel.hpp"

namespace splinefast {
namespace {

// Rows of one predictor gathered at a time.
constexpr Index gathered_rows = 256;

void gather(View x, Index predictor, double* target) {
  copy(x.column_range(predictor, 1).transposed(), as_row(target, x.rows));
}

// The slope at an end of the range, from inside it. `inward` is 1 at the lower end.
double end_slope(const Term& term, double x, Index inward) {
  const Index direction = term.side < 0 ? -1 : 1;
  const double u = (x - term.origin) * term.scale * direction;
  const bool is_off = term.side != 0 && (u < 0 || (u == 0 && direction != inward));
  if (term.power == 0 || is_off || std::isinf(x)) return 0;
  double slope = term.power * term.scale * direction;
  for (Index power = 1; power < term.power; ++power) slope *= u;
  return slope;
}

struct Effect {
  Index first;
  Index count;
  Continuation continuation;
};

}  // namespace

Continuation continuation_of(std::span<const Term> terms, const double* coefficients, View bounds) {
  Continuation result{bounds(terms[0].predictor, 0), bounds(terms[0].predictor, 1), 0, 0};
  for (Index index = 0; index < std::ssize(terms); ++index) {
    result.lower_slope += coefficients[index] * end_slope(terms[index], result.lower, 1);
    result.upper_slope += coefficients[index] * end_slope(terms[index], result.upper, -1);
  }
  return result;
}

void check_degree(Index degree) {
  require(degree >= 0 && degree <= highest_degree, "the degree is out of range");
}

void check_terms(std::span<const Term> terms, Index predictors) {
  for (const Term& term : terms) {
    require(term.predictor >= 0 && term.predictor < predictors, "a term names no predictor");
    require(term.power >= 0 && term.power <= highest_degree && term.side >= -1 && term.side <= 1,
            "a term has an impossible power or side");
    require(!std::isnan(term.origin) && !std::isnan(term.scale), "a term is not a number");
  }
}

Indices merge_terms(Terms& terms) {
  const auto key = [&](Index index) {
    const Term& term = terms[index];
    return std::tuple(term.predictor, term.side != 0, term.power, term.side, term.origin,
                      term.scale);
  };
  Indices order = first_indices(std::ssize(terms));
  std::ranges::sort(order, {}, key);
  Terms distinct;
  Indices places(terms.size());
  for (Index rank = 0; rank < std::ssize(order); ++rank) {
    if (rank == 0 || key(order[rank]) != key(order[rank - 1]))
      distinct.push_back(terms[order[rank]]);
    places[order[rank]] = std::ssize(distinct) - 1;
  }
  terms = std::move(distinct);
  return places;
}

void fill_transposed(View x, std::span<const Term> terms, MutableView target, CopyOptions options) {
  const auto fill_term = kernels<BasisKernels>().fill_term;
  double values[gathered_rows];
  for (Index top = 0; top < x.rows; top += gathered_rows) {
    const View part = x.row_range(top, smaller(gathered_rows, x.rows - top));
    for (Index index = 0; index < std::ssize(terms); ++index) {
      const Term& term = terms[index];
      if (index == 0 || term.predictor != terms[index - 1].predictor) {
        gather(part, term.predictor, values);
      }
      fill_term(
          term, values, part.rows, options.row_scale != nullptr ? options.row_scale[index] : 1,
          options.column_scale != nullptr ? options.column_scale + top : nullptr,
          target.row(options.destination != nullptr ? options.destination[index] : index) + top);
    }
  }
}

void fill_basis(View x, std::span<const Term> terms, MutableView target) {
  const Index count = std::ssize(terms);
  const bool by_column = target.row_stride == 1 && target.column_stride != 1;
  require(by_column || target.column_stride == 1, "the basis needs contiguous rows or columns");
  // Each worker should have whole huge pages of a new array to itself.
  const Index run = round_up(1 + (1 << 19) / larger(count, 1), 64);
  for_row_runs(x.rows, smaller(run, round_up(1 + x.rows / 8, 64)), count,
               [&](Index top, Index height) {
                 if (by_column) {
                   fill_transposed(x.row_range(top, height), terms,
                                   target.row_range(top, height).transposed());
                   return;
                 }
                 const Matrix buffer(count, smaller(height, count > 32 ? 32 : 128));
                 for (Index start = top; start < top + height; start += buffer.columns) {
                   const MutableView block =
                       buffer.column_range(0, smaller(buffer.columns, top + height - start));
                   fill_transposed(x.row_range(start, block.columns), terms, block);
                   copy(block.transposed(), target.row_range(start, block.columns));
                 }
               });
}

void evaluate_spline(View x, std::span<const Term> terms, const double* coefficients, View bounds,
                     View reaches, double* target) {
  std::vector<Effect> effects;
  for_each_effect(terms, [&](Index first, std::span<const Term> own) {
    effects.push_back({first, std::ssize(own), continuation_of(own, coefficients + first, bounds)});
  });
  const auto add_effect = kernels<BasisKernels>().add_effect;
  const double cycles = 0.3 * x.columns + 2.0 * effects.size() + 0.3 * terms.size();
  for_row_runs(x.rows, 16 * gathered_rows, cycles, [&](Index first, Index height) {
    std::fill_n(target + first, height, 0.0);
    double values[gathered_rows];
    for (Index top = first; top < first + height; top += gathered_rows) {
      const View part = x.row_range(top, smaller(gathered_rows, first + height - top));
      if (!kernels<DenseKernels>().all_finite(part)) throw NotFiniteError();
      for (const Effect& effect : effects) {
        gather(part, terms[effect.first].predictor, values);
        hold(part, terms[effect.first].predictor, bounds, reaches, values);
        add_effect(&terms[effect.first], coefficients + effect.first, effect.count,
                   effect.continuation, values, part.rows, target + top);
      }
    }
  });
}

}  // namespace splinefast
