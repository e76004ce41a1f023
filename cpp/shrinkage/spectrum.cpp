#include "shrinkage/spectrum.hpp"

#include <cmath>

#include "components/eigen.hpp"

namespace splinefast::shrinkage {
namespace {

Terms with_responses(Terms terms, const Dictionary& dictionary) {
  for (Index column = dictionary.first_response_column(); column < dictionary.columns(); ++column) {
    terms.push_back(dictionary.term(column));
  }
  return terms;
}

// For wide samples: holds the directions' values on the rows.
class RowSpectrum : public Spectrum {
 public:
  RowSpectrum(const Lines& lines, const Vector& spreads) : sample_(lines.sample()) {
    const Index rows = sample_.rows();
    Vector roots(rows, 1);
    weigh(sample_.data(), roots.data());
    for (double& root : roots) root = std::sqrt(root);
    const Matrix values(rows, lines.size());
    lines.read(0, values, 0.5);
    if (rows < lines.size()) {
      copy(values, values, {.column_scale = spreads.data()});
      const Matrix vectors = decompose(components::gram_of(values));
      directions_ = Matrix::zeros(rows, size());
      copy(vectors.transposed(), directions_);
    } else {
      const Matrix mixing = decompose_lines(lines, spreads);
      directions_ = Matrix::zeros(rows, size());
      multiply(values, copy_of(mixing.transposed()), directions_);
    }
    copy(directions_, directions_, {.row_scale = roots.data()});
  }

  TermProducts products(const Terms& terms) const override {
    const Terms all = with_responses(terms, sample_.dictionary());
    const Index rows = sample_.rows();
    const Index count = std::ssize(terms);
    const Matrix values(std::ssize(all), rows);
    Vector weights(rows, 1);
    weigh(sample_.data(), weights.data());
    for (Index term = 0; term < values.rows; ++term) {
      const Vector own = values_of(sample_, all[term]);
      const double mean = dot(own.data(), weights.data(), rows) / sample_.products().row(0)[0];
      for (Index row = 0; row < rows; ++row) values(term, row) = own[row] - mean;
    }
    TermProducts result{{count, values.rows}, {size(), values.rows}, {}};
    const Matrix columns = copy_of(values.transposed());
    multiply(directions_.transposed(), columns, result.coordinates);
    copy(values, values, {.column_scale = weights.data()});
    multiply(values.row_range(0, count), columns, result.with_terms);
    for (Index response = count; response < values.rows; ++response) {
      double& squares = result.response_squares.emplace_back();
      for (Index row = 0; row < rows; ++row)
        squares += values(response, row) * columns(row, response);
    }
    return result;
  }

  void find_products(const TermPool& pool, Index term, const Vector& shares,
                     double* target) const override {
    Vector values = values_of(sample_, pool.term(term));
    Vector lost(size());
    multiply(as_row(values.data(), sample_.rows()), directions_, as_row(lost.data(), size()));
    for (Index index = 0; index < size(); ++index) lost[index] *= shares[index];
    weigh(sample_.data(), values.data());
    for (Index row = 0; row < sample_.rows(); ++row) {
      values[row] -= dot(directions_.row(row), lost.data(), size());
    }
    sample_.products().project(values.data(), target);
  }

  View coordinates(Index axis, Matrix& scratch) const override {
    return sample_.products().project(directions_, axis, scratch);
  }

 private:
  Sample& sample_;

  Matrix directions_;  // (rows, directions), times the weights
};

// For the rest, with rows or without: holds every column's coordinates.
class ColumnSpectrum : public Spectrum {
 public:
  ColumnSpectrum(const Lines& lines, const Vector& spreads)
      : lines_(lines), sample_(lines.sample()), mixing_(decompose_lines(lines, spreads)) {}

  TermProducts products(const Terms& terms) const override {
    const Dictionary& dictionary = sample_.dictionary();
    CrossProducts& products = sample_.products();
    std::vector<Combination> parts;
    Indices axes;
    for (const Term& term : with_responses(terms, dictionary)) {
      parts.push_back(dictionary.combination(term));
      axes.push_back(term.predictor);
    }
    products.prepare(axes);

    const Index count = std::ssize(terms);
    const Index all = std::ssize(parts);
    TermProducts result{Matrix::zeros(count, all), {size(), all}, Vector(all - count)};
    const Matrix with_lines = Matrix::zeros(all, lines_.size());
    Vector own(lines_.size());
    const double* totals = products.row(0);
    for (Index term = 0; term < all; ++term) {
      for (Index part = 0; part < parts[term].size; ++part) {
        const double factor = parts[term].factors[part];
        const double* row = products.row(parts[term].columns[part]);
        const auto centred = [&](Index other) {
          return factor * (parts[other].of(row) - row[0] / totals[0] * parts[other].of(totals));
        };
        lines_.take_products(row, own.data());
        add_scaled(factor, own.data(), with_lines.row(term), lines_.size());
        if (term >= count) result.response_squares[term - count] += centred(term);
        for (Index other = 0; term < count && other < all; ++other) {
          result.with_terms(term, other) += centred(other);
        }
      }
    }
    multiply(mixing_, copy_of(with_lines.transposed()), result.coordinates);
    return result;
  }

  void prepare() override {
    if (coordinates_.data != nullptr) return;
    const Matrix with_lines = products_with_lines();
    coordinates_ = Matrix::zeros(with_lines.rows, size());
    multiply(with_lines, copy_of(mixing_.transposed()), coordinates_);
  }

  void find_products(const TermPool& pool, Index term, const Vector& shares,
                     double* target) const override {
    Metric(pool).find_products(term, target);
    const Combination parts = pool.combination(term);
    Vector lost(size());
    for (Index part = 0; part < parts.size; ++part) {
      add_scaled(parts.factors[part], coordinates_.row(parts.columns[part]), lost.data(), size());
    }
    for (Index index = 0; index < size(); ++index) lost[index] *= shares[index];
    for (Index column = 1; column < coordinates_.rows; ++column) {
      target[column] -= dot(coordinates_.row(column), lost.data(), size());
    }
  }

  View coordinates(Index axis, Matrix& /*scratch*/) const override {
    const Dictionary& dictionary = sample_.dictionary();
    return coordinates_.row_range(dictionary.first_column(axis), dictionary.axis(axis).width());
  }

 private:
  // (columns, lines)
  Matrix products_with_lines() const {
    CrossProducts& products = sample_.products();
    if (!lines_.is_prepared()) {
      return products.project(lines_.size(),
                              [&](Index top, MutableView block) { lines_.read(top, block, 1); });
    }
    Matrix result(sample_.dictionary().columns(), lines_.size());
    for (Index column = 0; column < result.rows; ++column) {
      lines_.take_products(products.row(column), result.row(column));
    }
    return result;
  }

  const Lines& lines_;
  Sample& sample_;
  Matrix mixing_;
  Matrix coordinates_;  // (columns, directions)
};

}  // namespace

std::unique_ptr<Spectrum> Spectrum::of(const Lines& lines, const Vector& spreads) {
  if (lines.sample().products().is_wide()) return std::make_unique<RowSpectrum>(lines, spreads);
  return std::make_unique<ColumnSpectrum>(lines, spreads);
}

Matrix Spectrum::decompose(MutableView gram) {
  components::Eigensolver solver(gram.rows);
  solver.solve(gram);
  const double rounding = CrossProducts::error * solver.value(0);
  while (size() < gram.rows && solver.value(size()) > rounding) {
    values_.push_back(solver.value(size()));
  }
  Matrix vectors = Matrix::zeros(size(), gram.rows);
  solver.vectors(vectors);
  return vectors;
}

Matrix Spectrum::decompose_lines(const Lines& lines, const Vector& spreads) {
  const Matrix gram = Matrix::zeros(lines.size(), lines.size());
  copy(lines.correlations(), gram, {nullptr, spreads.data(), spreads.data()});
  Matrix mixing = decompose(gram);
  Vector scales = values_;
  for (double& scale : scales) scale = 1 / std::sqrt(scale);
  copy(mixing, mixing, {nullptr, scales.data(), spreads.data()});
  return mixing;
}

}  // namespace splinefast::shrinkage
