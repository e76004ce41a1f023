#include "core/simd.hpp"
#include "gcv/screen_kernels.hpp"

namespace splinefast {
namespace {

// One pack of lanes from an array that holds whole groups.
struct Lanes {
  double* data;

  SPLINEFAST_INLINE Pack operator[](Index entry) const { return load(data + entry * group_size); }
  SPLINEFAST_INLINE void set(Index entry, Pack value) const {
    store(data + entry * group_size, value);
  }
  SPLINEFAST_INLINE Lanes from(Index entry) const { return {data + entry * group_size}; }
};

// One vector, the same in every lane.
struct Shared {
  const double* data;

  SPLINEFAST_INLINE Pack operator[](Index entry) const { return broadcast(data[entry]); }
};

template <class Vector>
SPLINEFAST_INLINE Pack inner_product(Vector first, Lanes second, Index size) {
  Pack sums[4] = {};
  Index entry = 0;
  for (; entry + 4 <= size; entry += 4) {
    SPLINEFAST_UNROLL
    for (Index part = 0; part < 4; ++part) {
      sums[part] = multiply_add(first[entry + part], second[entry + part], sums[part]);
    }
  }
  for (; entry < size; ++entry) sums[0] = multiply_add(first[entry], second[entry], sums[0]);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// Removes the search vector from the column's first `updated` entries, and returns the multiple.
template <class Vector>
SPLINEFAST_INLINE Pack project_off(Vector vector, Lanes column, Index rows, Index updated) {
  const Pack multiple = inner_product(vector, column, rows) * vector[rows + inverse_entry];
  _Pragma("GCC unroll 4") for (Index entry = 0; entry < updated; ++entry) {
    column.set(entry, multiply_add(-multiple, vector[entry], column[entry]));
  }
  return multiple;
}

SPLINEFAST_INLINE Pack finish_probe(Pack probe, Pack length) {
  return probe < 0 ? probe - length : probe + length;
}

void orthogonalize(const GroupProjection& arguments, GroupScores& scores) {
  const GroupProjection group = arguments;
  const Index rows = group.rows;
  const Index height = rows + extra_entries;
  const Pack one = broadcast(1);
  for (Index lane = 0; lane < group_size; lane += lanes) {
    const Lanes work{group.work + lane};
    const Lanes responses = work.from(group.columns * height);
    Pack rank{};
    Pack doubt{};
    for (Index index = 0; index < group.columns; ++index) {
      const Lanes vector = work.from(index * height);
      const Pack squares = inner_product(vector, vector, rows);
      const Pack length = vector[rows + length_entry];
      const Pack probe = finish_probe(vector[rows + probe_entry], length);
      const Pack noise =
          minimum(maximum(probe, -probe) * group.null_ratio, length * group.real_ratio);
      const Mask is_taken = squares > noise * noise;
      const Mask is_real = squares > probe * probe * (group.real_ratio * group.real_ratio);
      rank += is_real ? one : Pack{};
      doubt += is_taken != is_real ? one : Pack{};
      vector.set(rows + probe_entry, probe);
      vector.set(rows + inverse_entry, is_real ? 1 / squares : Pack{});
      for (Index later = index + 1; later < group.columns; ++later) {
        project_off(vector, work.from(later * height), rows, rows + 1);
      }
      for (Index response = 0; response < group.responses; ++response) {
        const Lanes residual = responses.from(response * height);
        const Pack error = project_off(vector, residual, rows, rows) * probe;
        residual.set(rows + probe_entry, multiply_add(error, error, residual[rows + probe_entry]));
      }
    }
    Pack rss{};
    Pack variance{};
    for (Index response = 0; response < group.responses; ++response) {
      const Lanes residual = responses.from(response * height);
      rss += inner_product(residual, residual, rows);
      variance += residual[rows + probe_entry];
    }
    store(scores.rss + lane, rss);
    store(scores.variance + lane, variance);
    store(scores.rank + lane, rank);
    store(scores.doubt + lane, doubt);
  }
}

void project(View vectors, View source, MutableView target, double* scratch) {
  const Index height = vectors.columns;
  const Index rows = height - extra_entries;
  const Lanes column{scratch};
  for (Index top = 0; top < source.rows; top += height) {
    for (Index left = 0; left < source.columns; left += lanes) {
      const Index count = source.columns - left;
      for (Index entry = 0; entry < height; ++entry) {
        column.set(entry, load(source.row(top + entry) + left, count));
      }
      for (Index index = 0; index < vectors.rows; ++index) {
        project_off(Shared{vectors.row(index)}, column, rows, rows + 1);
      }
      for (Index entry = 0; entry < height; ++entry) {
        store(target.row(top + entry) + left, column[entry], count);
      }
    }
  }
}

// Stores each column's squared residual, and its products with the responses, given the first.
// Returns the RSS. Past the last column the residuals are made too large for anything to pass.
double take_first(const TripleScreen& screen, Index first, Index begin) {
  const double* loadings = screen.gram.row(first);
  double rss = screen.rss;
  for (Index response = 0; response < screen.responses.rows; ++response) {
    const double* products = screen.responses.row(response);
    rss -= products[first] * products[first];
    for (Index left = begin; left < screen.gram.columns; left += lanes) {
      store(screen.scratch.row(1 + response) + left,
            load(products + left) - products[first] * load(loadings + left));
    }
  }
  for (Index left = begin; left < screen.gram.columns; left += lanes) {
    store(screen.scratch.row(0) + left, 1 - load(loadings + left) * load(loadings + left));
  }
  store(screen.scratch.row(0) + screen.gram.columns, broadcast(1e100));
  return rss;
}

template <bool single>
Index list_middles(const TripleScreen& screen, Index first, Index begin, Index end, double limit,
                   Index* middles) {
  const Index responses = single ? 1 : screen.responses.rows;
  const double rss = take_first(screen, first, begin);
  const double* loadings = screen.gram.row(first);
  const double* residuals = screen.scratch.row(0);
  const View products = screen.scratch.row_range(1, responses);
  Index count = 0;
  for (Index middle = begin; middle < end; ++middle) {
    const double inverse = 1 / residuals[middle];
    const double inherited = screen.errors[first] + screen.errors[middle];
    // What a last column must gain, with the errors counted in its favour.
    double needed = rss - limit - screen.rss * inherited * inverse;
    for (Index response = 0; response < responses; ++response) {
      needed -= products(response, middle) * products(response, middle) * inverse;
    }
    const Pack slack = broadcast(3 * screen.rss * inverse);
    Mask is_promising{};
    for (Index last = screen.successors[middle]; last < screen.gram.columns; last += lanes) {
      const Pack product = multiply_add(broadcast(-loadings[middle]), load(loadings + last),
                                        load(screen.gram.row(middle) + last));
      const Pack multiple = product * inverse;
      Pack gain = slack * (load(screen.errors + last) + inherited);
      for (Index response = 0; response < responses; ++response) {
        const Pack left = multiply_add(-multiple, broadcast(products(response, middle)),
                                       load(products.row(response) + last));
        gain = multiply_add(left, left, gain);
      }
      is_promising |= gain >= needed * multiply_add(-multiple, product, load(residuals + last));
    }
    // The bounds are of first order, so they need three digits in the middle's residual.
    const bool is_sound = needed > 0 && residuals[middle] > 1e3 * inherited;
    middles[count] = middle;
    count += !is_sound || any(is_promising) ? 1 : 0;
  }
  return count;
}

Index promising_middles(const TripleScreen& arguments, Index first, Index begin, Index end,
                        double limit, Index* middles) {
  const TripleScreen screen = arguments;
  return screen.responses.rows == 1
             ? list_middles<true>(screen, first, begin, end, limit, middles)
             : list_middles<false>(screen, first, begin, end, limit, middles);
}

SPLINEFAST_INLINE Pack gather(const GroupCholesky& group, Index lane, Index row, Index column) {
  Pack values;
  SPLINEFAST_UNROLL
  for (Index offset = 0; offset < lanes; ++offset) {
    const Index* columns = group.columns + (lane + offset) * group.size;
    // Negative rows count from the end, and are the same for every candidate.
    values[offset] =
        group.products.row(row < 0 ? group.products.rows + row : columns[row])[columns[column]];
  }
  return values;
}

void factor(const GroupCholesky& arguments, GroupScores& scores) {
  const GroupCholesky group = arguments;
  const Index size = group.size;
  const Index knots = size - group.responses;
  for (Index lane = 0; lane < group_size; lane += lanes) {
    // Rows of the lower factor, and then the growths.
    const Lanes work{group.work + lane};
    const Lanes growths = work.from(size * size);
    Pack rss{};
    Pack variance{};
    Pack doubt{};
    for (Index column = 0; column < size; ++column) {
      const Lanes own = work.from(column * size);
      const Index known = smaller(column, knots);
      const Pack squares = gather(group, lane, column, column) - inner_product(own, own, known);
      const Pack length = gather(group, lane, -1, column);
      const Pack start = gather(group, lane, -2, column);
      if (column >= knots) {
        rss += squares;
        variance += start * start + length * length;
        for (Index earlier = 0; earlier < knots; ++earlier) {
          const Pack error = own[earlier] * growths[earlier];
          variance = multiply_add(error, error, variance);
        }
        continue;
      }
      const Pack probe = finish_probe(start - inner_product(own, growths, known), length);
      const Mask is_resolved =
          squares * (group.largest_growth * group.largest_growth) > probe * probe;
      doubt += is_resolved ? Pack{} : broadcast(1);
      const Pack inverse = is_resolved ? 1 / square_root(squares) : Pack{};
      growths.set(column, probe * inverse);
      for (Index row = column + 1; row < size; ++row) {
        const Lanes other = work.from(row * size);
        other.set(column,
                  (gather(group, lane, column, row) - inner_product(own, other, known)) * inverse);
      }
    }
    store(scores.rss + lane, rss);
    store(scores.variance + lane, variance);
    store(scores.doubt + lane, doubt);
  }
}

}  // namespace

SPLINEFAST_EXPORT_KERNELS(ScreenKernels, orthogonalize, project, promising_middles, factor)

}  // namespace splinefast
