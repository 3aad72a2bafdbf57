// The normal form, and arithmetic that keeps it.
#include "compiler/ir/dim.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "base/arithmetic.h"

namespace ferrule::ir {
namespace {

using Factor = std::shared_ptr<const Atom>;
using Factors = std::vector<Factor>;

/// Bounds the time that one operation takes, and the depth of recursion.
constexpr std::int64_t max_weight = 2000;

std::strong_ordering compare_factor(const Factor& a, const Factor& b) {
  if (a == b) return std::strong_ordering::equal;
  return std::tie(a->kind, a->symbol, a->left, a->right) <=>
         std::tie(b->kind, b->symbol, b->left, b->right);
}

bool precedes(const Factor& a, const Factor& b) { return compare_factor(a, b) < 0; }

std::strong_ordering compare_factors(const Factors& a, const Factors& b) {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(),
                                                compare_factor);
}

std::int64_t weight_of(std::span<const Term> terms) {
  std::int64_t weight = 0;
  for (const Term& term : terms) {
    for (const Factor& factor : term.factors) weight += factor->weight;
  }
  return weight;
}

void require_weight(std::int64_t weight, std::int64_t limit) {
  require(weight <= limit,
          "a symbolic size has grown past {} terms; fix the inputs' shapes with --shape",
          max_weight);
}

/// With the constant as a term without factors.
std::vector<Term> all_terms(const Dim& dim) {
  std::vector<Term> terms(dim.terms().begin(), dim.terms().end());
  if (dim.constant() != 0) terms.push_back({dim.constant(), {}});
  return terms;
}

}  // namespace

/// The only maker of expressions that aren't static.
struct NormalForm {
  /// Here a term may be without factors.
  static Dim sum(std::vector<Term> terms) {
    std::ranges::sort(terms, [](const Term& a, const Term& b) {
      return compare_factors(a.factors, b.factors) < 0;
    });
    Dim result;
    std::vector<Term> merged;
    for (Term& term : terms) {
      if (term.factors.empty()) {
        result.constant_ = checked_add(result.constant_, term.coefficient);
      } else if (!merged.empty() && compare_factors(merged.back().factors, term.factors) == 0) {
        merged.back().coefficient = checked_add(merged.back().coefficient, term.coefficient);
      } else {
        merged.push_back(std::move(term));
      }
    }
    std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
    require_weight(weight_of(merged), max_weight);
    // Keeps negation, and so every greatest common divisor, from overflowing.
    for (const Term& term : merged) checked_multiply(term.coefficient, -1);
    if (!merged.empty()) result.terms_ = std::make_shared<std::vector<Term>>(std::move(merged));
    return result;
  }

  static Dim shifted(Dim dim, std::int64_t offset) {
    dim.constant_ = checked_add(dim.constant_, offset);
    return dim;
  }
};

namespace {

Dim from_atom(Atom atom) {
  if (atom.range.min == atom.range.max) return atom.range.min;
  atom.weight = 1 + weight_of(atom.left.terms()) + weight_of(atom.right.terms());
  return NormalForm::sum({{1, {std::make_shared<Atom>(std::move(atom))}}});
}

Dim quotient_atom(const Dim& a, const Dim& b) {
  return from_atom(
      {.kind = Atom::Kind::floor_divide, .left = a, .right = b, .range = a.range() / b.range()});
}

/// `dim` as quotient * divisor + rest, where the quotient takes each term that `divisor` divides.
std::pair<Dim, Dim> split_multiples(const Dim& dim, const Term& divisor) {
  std::vector<Term> quotient;
  std::vector<Term> rest;
  for (Term& term : all_terms(dim)) {
    if (term.coefficient % divisor.coefficient == 0 &&
        std::ranges::includes(term.factors, divisor.factors, precedes)) {
      Term& part = quotient.emplace_back(Term{term.coefficient / divisor.coefficient, {}});
      std::ranges::set_difference(term.factors, divisor.factors, std::back_inserter(part.factors),
                                  precedes);
    } else {
      rest.push_back(std::move(term));
    }
  }
  return {NormalForm::sum(std::move(quotient)), NormalForm::sum(std::move(rest))};
}

/// Leaves quotients whose numerator has no multiple of the divisor, no factor in common with it, no
/// plain quotient inside, and a constant in (-divisor, 0].
Dim divide_by_positive(const Dim& a, std::int64_t divisor) {
  if (a.is_static()) return floor_divide(a.constant(), divisor);
  const auto [whole, terms] = split_multiples(a - a.constant(), {divisor, {}});
  if (whole != 0) return whole + divide_by_positive(terms + a.constant(), divisor);

  std::int64_t common = divisor;
  for (const Term& term : terms.terms()) common = std::gcd(common, term.coefficient);
  if (common > 1) return divide_by_positive(divide_by_positive(a, common), divisor / common);

  for (const Term& term : terms.terms()) {
    const Atom& inner = *term.factors[0];
    if (term.coefficient == 1 && term.factors.size() == 1 &&
        inner.kind == Atom::Kind::floor_divide && inner.right.is_static()) {
      // (x // c + y) // d is (x + c * y) // (c * d).
      return (inner.left + (a - NormalForm::sum({term})) * inner.right) / (inner.right * divisor);
    }
  }

  const std::int64_t remainder = a.constant() % divisor;
  const std::int64_t carry = a.constant() / divisor + (remainder > 0 ? 1 : 0);
  return quotient_atom(terms + (remainder > 0 ? remainder - divisor : remainder), divisor) + carry;
}

Dim extremum(Atom::Kind kind, const Dim& a, const Dim& b) {
  const bool is_min = kind == Atom::Kind::min;
  if (proven(at_most(a, b))) return is_min ? a : b;
  if (proven(at_most(b, a))) return is_min ? b : a;
  const auto pick = [&](std::int64_t x, std::int64_t y) {
    return is_min ? std::min(x, y) : std::max(x, y);
  };
  const Range x = a.range();
  const Range y = b.range();
  return from_atom({.kind = kind,
                    .left = std::max(a, b),
                    .right = std::min(a, b),
                    .range = {pick(x.min, y.min), pick(x.max, y.max)}});
}

}  // namespace

Dim::Dim(const Symbol& symbol) : Dim(from_atom({.symbol = symbol, .range = symbol.range})) {}

std::span<const Term> Dim::terms() const { return terms_ ? *terms_ : std::span<const Term>(); }

std::int64_t Dim::value() const {
  invariant(is_static(), "a dimension is static when its value is read");
  return constant_;
}

const Symbol* Dim::as_symbol() const {
  if (constant_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms()[0];
  const bool is_plain = term.coefficient == 1 && term.factors.size() == 1 &&
                        term.factors[0]->kind == Atom::Kind::symbol;
  return is_plain ? &term.factors[0]->symbol : nullptr;
}

Range Dim::range() const {
  Range total{constant_, constant_};
  for (const Term& term : terms()) {
    Range part{term.coefficient, term.coefficient};
    for (const Factor& factor : term.factors) part = part * factor->range;
    total = total + part;
  }
  return total;
}

bool operator==(const Dim& a, const Dim& b) { return (a <=> b) == 0; }

std::strong_ordering operator<=>(const Dim& a, const Dim& b) {
  if (a.terms_ == b.terms_) return a.constant_ <=> b.constant_;
  const auto order = std::lexicographical_compare_three_way(
      a.terms().begin(), a.terms().end(), b.terms().begin(), b.terms().end(),
      [](const Term& x, const Term& y) {
        const auto by_factors = compare_factors(x.factors, y.factors);
        return by_factors != 0 ? by_factors : x.coefficient <=> y.coefficient;
      });
  return order != 0 ? order : a.constant_ <=> b.constant_;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (b.is_static()) return NormalForm::shifted(a, b.constant());
  if (a.is_static()) return NormalForm::shifted(b, a.constant());
  std::vector<Term> terms = all_terms(a);
  std::ranges::move(all_terms(b), std::back_inserter(terms));
  return NormalForm::sum(std::move(terms));
}

Dim operator-(const Dim& a, const Dim& b) { return a + -b; }

Dim operator-(const Dim& a) { return a * -1; }

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_static() && b.is_static()) return checked_multiply(a.constant(), b.constant());
  if (b == 1) return a;
  const std::vector<Term> left = all_terms(a);
  const std::vector<Term> right = all_terms(b);
  // Like terms merge only afterwards, so there may be more at first.
  require_weight(weight_of(left) * std::ssize(right) + weight_of(right) * std::ssize(left),
                 64 * max_weight);
  std::vector<Term> terms;
  for (const Term& x : left) {
    for (const Term& y : right) {
      Term& term = terms.emplace_back(Term{checked_multiply(x.coefficient, y.coefficient), {}});
      std::ranges::merge(x.factors, y.factors, std::back_inserter(term.factors), precedes);
    }
  }
  return NormalForm::sum(std::move(terms));
}

Dim operator/(const Dim& a, const Dim& b) {
  if (a == 0 || b == 0) return 0;
  if ((b.is_static() ? b.constant() : b.terms()[0].coefficient) < 0) return -a / -b;
  if (b.is_static()) return divide_by_positive(a, b.constant());
  if (b.range().contains(0)) return quotient_atom(a, b);
  if (a == b) return 1;
  if (b.constant() != 0 || b.terms().size() != 1) return quotient_atom(a, b);
  const auto [whole, rest] = split_multiples(a, b.terms()[0]);
  return whole + quotient_atom(rest, b);
}

Dim operator%(const Dim& a, const Dim& b) { return a - a / b * b; }

Dim min(const Dim& a, const Dim& b) { return extremum(Atom::Kind::min, a, b); }

Dim max(const Dim& a, const Dim& b) { return extremum(Atom::Kind::max, a, b); }

Dim product(std::span<const Dim> factors) {
  return std::accumulate(factors.begin(), factors.end(), Dim(1), std::multiplies());
}

std::optional<Dim> coefficient_of(const Dim& dim, const Symbol& symbol) {
  const Dim variable(symbol);
  if (variable.is_static()) return 0;
  const auto [coefficient, rest] = split_multiples(dim, variable.terms()[0]);
  for (const Dim& part : {coefficient, rest}) {
    if (std::ranges::count(symbols_of(part), symbol) != 0) return std::nullopt;
  }
  return coefficient;
}

std::optional<bool> Condition::decide() const {
  if (left.is_static() && right.is_static()) {
    return relation == Relation::equal ? left == right : left.value() <= right.value();
  }
  const Range slack = (right - left).range();
  if (relation == Relation::equal) {
    if (!slack.contains(0)) return false;
    if (slack.min == slack.max) return true;
  } else {
    if (slack.min >= 0) return true;
    if (slack.max < 0) return false;
  }
  return std::nullopt;
}

}  // namespace ferrule::ir
