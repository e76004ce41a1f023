#include "blocks/products.hpp"

#include "blocks/kernels.hpp"
#include "core/dense.hpp"
#include "core/parallel.hpp"

namespace splinefast::blocks {
namespace {

// Rows in one product of matrices, which then stay in the cache.
constexpr Index dense_rows = 128;
// Rows for which a pair of blocks is tallied, before the next pair takes the cache.
constexpr Index sparse_rows = 8 * dense_rows;

using Sums = std::vector<Matrix>;

// Adds up body(top, height) over runs of rows. The runs do not depend on the threads, so neither do
// the sums. `size` counts the entries of one set of them.
template <class Body>
Sums sum_of_runs(Index rows, double size, double cycles_per_row, const Body& body) {
  constexpr double large_sums = 1e5;  // which take long to clear and to add
  const Index most = size > large_sums ? 2 : 8;
  const Index height = round_up(divide_up(rows, most), 2 * dense_rows);
  std::vector<Sums> runs(divide_up(rows, height));
  for_row_runs(rows, height, cycles_per_row,
               [&](Index top, Index count) { runs[top / height] = body(top, count); });
  for (const Sums& run : std::span(runs).subspan(1)) {
    for (std::size_t part = 0; part < run.size(); ++part) {
      add_scaled(1, run[part].data, runs[0][part].data, run[part].rows * run[part].row_stride);
    }
  }
  return std::move(runs[0]);
}

// target(cell of first, cell of second) += the product of their weights and the row's
void add_pair(const Touches& first, const Touches& second, const double* weights, Index rows,
              MutableView target) {
  with_count(first.count, [&](auto height) {
    with_count(second.count, [&](auto width) {
      for (Index row = 0; row < rows; ++row) {
        for (Index own = row * height; own < (row + 1) * height; ++own) {
          double* sums = target.row(first.cells[own]);
          const double factor = weights[row] * first.weights[own];
          for (Index other = row * width; other < (row + 1) * width; ++other) {
            sums[second.cells[other]] += factor * second.weights[other];
          }
        }
      }
    });
  });
}

enum : std::size_t { dense_part, mixed_part, cell_part };

// The dense columns with themselves and the sides, the cells with those, and the cells with the
// cells of their own and earlier blocks, but for the diagonal block's.
Sums tally(const Columns& columns, const double* weights, View sides, Index first, Index height) {
  const std::vector<Block>& blocks = columns.layout.blocks();
  const Index terms = std::ssize(columns.terms);
  const Index dense = terms + columns.extra.columns;
  const Index full = std::ssize(blocks) - (columns.has_diagonal ? 1 : 0);
  const Index cells = columns.layout.cells();
  Sums sums;
  sums.push_back(Matrix::zeros(dense, dense + sides.columns));
  sums.push_back(Matrix::zeros(cells, dense + sides.columns));
  sums.push_back(Matrix::zeros(cells, columns.has_diagonal ? blocks.back().first_cell : cells));

  const Matrix values(dense, dense_rows);
  const Matrix weighted = Matrix::padded(smaller(sparse_rows, height), dense + sides.columns);
  Locator locator(columns.layout);
  std::vector<Touches> scratch(blocks.size());
  std::vector<const Touches*> touches(blocks.size());
  for (Index top = first; top < first + height; top += sparse_rows) {
    checkpoint();
    const Index rows = smaller(sparse_rows, first + height - top);
    for (Index start = top; start < top + rows; start += dense_rows) {
      const MutableView own = values.column_range(0, smaller(dense_rows, top + rows - start));
      const MutableView target = weighted.row_range(start - top, own.columns);
      fill_transposed(columns.x.row_range(start, own.columns), columns.terms, own);
      if (dense > terms) {
        copy(columns.extra.row_range(start, own.columns).transposed(),
             own.row_range(terms, dense - terms));
      }
      copy(own.transposed(), target.column_range(0, dense), {.row_scale = weights + start});
      copy(sides.row_range(start, own.columns), target.column_range(dense, sides.columns));
      multiply_upper(own, target, sums[dense_part], Update::add);
    }
    locator.move_to(columns.x.row_range(top, rows));
    for (Index index = 0; index < std::ssize(blocks); ++index) {
      const Block& block = blocks[index];
      const Touches& own = *(touches[index] = &locator.touches(block, scratch[index]));
      kernels<BlockKernels>().scatter(weighted.row_range(0, rows), own.cells.data(),
                                      own.weights.data(), own.count,
                                      sums[mixed_part].row_range(block.first_cell, block.cells));
      for (Index other = 0; other < smaller(index + 1, full); ++other) {
        add_pair(own, *touches[other], weights + top, rows,
                 sums[cell_part].block(block.first_cell, blocks[other].first_cell, block.cells,
                                       blocks[other].cells));
      }
    }
  }
  return sums;
}

Index width_of(const Block& block, View directions) {
  return directions.rows > 0 ? directions.columns : block.cells;
}

// Takes rows that stand for a block's cells to rows for its columns.
void reduce(View directions, View source, MutableView target) {
  if (directions.rows == 0) return copy(source, target);
  multiply(directions.transposed(), source, target);
}

void check(const Layout& layout, const std::vector<View>& directions, Index rows) {
  require(rows > 0 && directions.size() == layout.blocks().size(),
          "there must be rows, and directions for each block");
  for (std::size_t index = 0; index < directions.size(); ++index) {
    require(directions[index].rows == 0 || directions[index].rows == layout.blocks()[index].cells,
            "a block's directions must have a row for each cell");
  }
}

}  // namespace

Products products_of(const Columns& columns, const double* weights, View sides) {
  const std::vector<Block>& blocks = columns.layout.blocks();
  check(columns.layout, columns.directions, columns.x.rows);
  require(!columns.has_diagonal || (!blocks.empty() && columns.directions.back().rows == 0),
          "the diagonal block must keep its cells");
  const Index dense = std::ssize(columns.terms) + columns.extra.columns;
  const Index levels = columns.has_diagonal ? blocks.back().cells : 0;
  const double entries = static_cast<double>(dense + columns.layout.cells() - levels) *
                         static_cast<double>(dense + columns.layout.cells());
  const double cycles = dense * (2 + dense / 24.0 + blocks.size()) + 2 * square(blocks.size());
  const Sums sums = sum_of_runs(columns.x.rows, entries, cycles, [&](Index top, Index height) {
    return tally(columns, weights, sides, top, height);
  });

  Indices starts{dense};
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    starts.push_back(starts.back() + width_of(blocks[index], columns.directions[index]));
  }
  const Index size = starts.back() - levels;
  Products result{Matrix(size, size + sides.columns), Matrix(levels, size + sides.columns)};
  const MutableView gram = result.gram;
  copy(sums[dense_part].column_range(0, dense).transposed(), gram.block(0, 0, dense, dense));
  copy(sums[dense_part].column_range(dense, sides.columns),
       gram.block(0, size, dense, sides.columns));
  const int workers = worker_count(std::ssize(blocks), 4 * entries);
  parallel_for(std::ssize(blocks), workers, [&](Index index, int /*worker*/) {
    const Block& block = blocks[index];
    const View directions = columns.directions[index];
    const MutableView target =
        starts[index] < size ? gram.row_range(starts[index], starts[index + 1] - starts[index])
                             : MutableView(result.levels);
    const View mixed = sums[mixed_part].row_range(block.first_cell, block.cells);
    reduce(directions, mixed.column_range(0, dense), target.column_range(0, dense));
    reduce(directions, mixed.column_range(dense, sides.columns),
           target.column_range(size, sides.columns));
    for (Index other = 0; other <= index && starts[other] < size; ++other) {
      const View pair = sums[cell_part].block(block.first_cell, blocks[other].first_cell,
                                              block.cells, blocks[other].cells);
      const MutableView part =
          target.column_range(starts[other], starts[other + 1] - starts[other]);
      if (columns.directions[other].rows == 0) {
        reduce(directions, pair, part);
        continue;
      }
      const Matrix half(target.rows, pair.columns);
      reduce(directions, pair, half);
      multiply(half, columns.directions[other], part);
    }
  });
  for (Index row = 0; row + 1 < size; ++row) {
    copy(gram.block(row + 1, row, size - row - 1, 1).transposed(),
         gram.block(row, row + 1, 1, size - row - 1));
  }
  return result;
}

std::vector<Matrix> pair_scores(View x, const Layout& layout, const std::vector<View>& directions,
                                View residuals) {
  check(layout, directions, x.rows);
  Index width = 0;
  for (const View own : directions) width += own.rows > 0 ? own.columns : 0;
  const double entries = 2.0 * residuals.columns * square(width);
  return sum_of_runs(x.rows, entries, 8.0 * width + entries / 24, [&](Index first, Index height) {
    Sums sums;
    for (Index part = 0; part < 2 * residuals.columns; ++part) {
      sums.push_back(Matrix::zeros(width, width));
    }
    const Matrix features(dense_rows, width);
    const Matrix squares(dense_rows, width);
    const Matrix weighted(dense_rows, width);
    Vector factors(dense_rows);
    Locator locator(layout);
    Touches scratch;
    for (Index top = first; top < first + height; top += dense_rows) {
      checkpoint();
      const Index rows = smaller(dense_rows, first + height - top);
      locator.move_to(x.row_range(top, rows));
      fill(features, 0);
      for (Index index = 0, left = 0; index < std::ssize(directions); ++index) {
        const View own = directions[index];
        if (own.rows == 0) continue;
        const Touches& touches = locator.touches(layout.blocks()[index], scratch);
        with_count(touches.count, [&](auto count) {
          for (Index entry = 0; entry < rows * count; ++entry) {
            const double* values = own.row(touches.cells[entry]);
            double* target = features.row(entry / count) + left;
            const double weight = touches.weights[entry];
            for (Index column = 0; column < own.columns; ++column) {
              target[column] += weight * values[column];
            }
          }
        });
        left += own.columns;
      }
      for (Index row = 0; row < rows; ++row) {
        std::transform(features.row(row), features.row(row) + width, squares.row(row), square);
      }
      for (Index part = 0; part < std::ssize(sums); ++part) {
        const bool is_squared = part % 2 == 1;
        for (Index row = 0; row < rows; ++row) {
          const double residual = residuals(top + row, part / 2);
          factors[row] = is_squared ? square(residual) : residual;
        }
        const View values = (is_squared ? squares : features).row_range(0, rows);
        copy(values, weighted.row_range(0, rows), {.row_scale = factors.data()});
        multiply_upper(values.transposed(), weighted.row_range(0, rows), sums[part], Update::add);
      }
    }
    return sums;
  });
}

}  // namespace splinefast::blocks
