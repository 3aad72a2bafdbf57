#include "compiler/ops/einsum.h"

#include <algorithm>
#include <string>

#include "compiler/ops/arithmetic.h"

namespace ferrule::ops {
namespace {

constexpr std::string_view ellipsis = "...";
constexpr std::size_t max_einsum_operands = 64;

/// A value with a character for each axis. Those under an ellipsis are 1, 2 and so on from the
/// right, which lines them up as broadcasting does, and which `max_rank` keeps below the letters.
struct Term {
  Value value;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  const ir::Dim& extent(char label) const { return value.shape()[labels.find(label)]; }
  ir::Shape extents(std::string_view some) const {
    ir::Shape shape;
    for (const char label : some) shape.push_back(extent(label));
    return shape;
  }
};

std::string keep_if(std::string labels, const auto& condition) {
  std::erase_if(labels, [&](char label) { return !condition(label); });
  return labels;
}

bool contains(std::string_view labels, char label) {
  return labels.find(label) != std::string_view::npos;
}

bool is_letter(char label) {
  return (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z');
}

/// The labels of `text`, whose ellipsis, if any, stands for `hidden` axes.
std::string expand(std::string text, std::int64_t hidden) {
  const std::size_t dots = text.find(ellipsis);
  std::string letters = text;
  if (dots != std::string::npos) letters.erase(dots, ellipsis.size());
  require(std::ranges::all_of(letters, is_letter),
          "expected letters and at most one '...', got '{}'", text);
  for (std::int64_t k = 1; dots != std::string::npos && k <= hidden; ++k) {
    letters.insert(dots, 1, static_cast<char>(k));
  }
  return letters;
}

Term arrange(Builder& b, const Term& term, const std::string& labels) {
  Axes order;
  for (const char label : labels)
    order.push_back(static_cast<std::int64_t>(term.labels.find(label)));
  return {b.add(ir::Transpose{order}, term.value), labels};
}

/// Takes the diagonal wherever a label repeats.
Term drop_repeats(Builder& b, Term term) {
  for (std::int64_t i = 0; i < std::ssize(term.labels);) {
    const char label = term.labels[i];
    const auto j = static_cast<std::int64_t>(term.labels.rfind(label));
    if (j == i) {
      ++i;
      continue;
    }
    Axes order = axes_from(0, term.value.rank());
    std::erase_if(order, [&](std::int64_t axis) { return axis == i || axis == j; });
    order.insert(order.begin() + i, {i, j});
    const Value adjacent = b.add(ir::Transpose{order}, term.value);
    const ir::Dim& side = adjacent.dim(i);
    ir::Shape shape = adjacent.shape();
    shape.erase(shape.begin() + i);
    shape[i] = side * side;
    require(side.is_static(), "the diagonal along '{}' needs a static size; fix it with --shape",
            label);
    term.value =
        b.add(ir::Slice{i, 0, side, side.value() + 1}, b.add(ir::Reshape{shape}, adjacent));
    term.labels.erase(j, 1);
  }
  return term;
}

Term sum_all_but(Builder& b, const Term& term, const auto& is_kept) {
  Axes axes = axes_from(0, term.value.rank());
  std::erase_if(axes, [&](std::int64_t axis) { return is_kept(term.labels[axis]); });
  if (axes.empty()) return term;
  return {reduce(b, term.value, ir::Reduction::sum, axes, false), keep_if(term.labels, is_kept)};
}

/// The product, summed over the labels that aren't `needed` later.
Term contract(Builder& b, Term left, Term right, const std::string& needed) {
  // Against an extent of 1, which would broadcast, each side can be summed alone.
  const std::string inner = keep_if(left.labels, [&](char label) {
    return right.has(label) && !contains(needed, label) && left.extent(label) != 1 &&
           right.extent(label) != 1;
  });
  const auto is_kept = [&](char label) { return contains(needed + inner, label); };
  left = sum_all_but(b, left, is_kept);
  right = sum_all_but(b, right, is_kept);

  const std::string batch =
      keep_if(left.labels, [&](char label) { return right.has(label) && !contains(inner, label); });
  const std::string rows = keep_if(left.labels, [&](char label) { return !right.has(label); });
  const std::string columns = keep_if(right.labels, [&](char label) { return !left.has(label); });
  const auto as_matrices = [&](const Term& term, const std::string& first,
                               const std::string& second) {
    ir::Shape shape = term.extents(batch);
    shape.insert(shape.end(),
                 {ir::product(term.extents(first)), ir::product(term.extents(second))});
    return b.add(ir::Reshape{shape}, arrange(b, term, batch + first + second).value);
  };
  const Value lefts = as_matrices(left, rows, inner);
  const Value product = b.add(ir::MatMul{}, lefts, as_matrices(right, inner, columns));

  ir::Shape shape(product.shape().begin(), product.shape().end() - 2);
  for (const ir::Shape& part : {left.extents(rows), right.extents(columns)}) {
    shape.insert(shape.end(), part.begin(), part.end());
  }
  return {b.add(ir::Reshape{shape}, product), batch + rows + columns};
}

}  // namespace

Value einsum(Builder& b, std::string_view equation, std::span<const Value> operands) {
  require(operands.size() <= max_einsum_operands, "expected at most {} operands, got {}",
          max_einsum_operands, operands.size());
  const std::string text = keep_if(std::string(equation), [](char c) { return c != ' '; });
  const std::size_t arrow = text.find("->");
  const std::string inputs = text.substr(0, arrow);
  require(std::ranges::count(inputs, ',') + 1 == std::ssize(operands),
          "the equation '{}' doesn't have a term for each of {} operands", equation,
          operands.size());

  std::vector<Term> terms;
  std::string all;
  std::int64_t most_hidden = 0;
  for (std::size_t start = 0; const Value operand : operands) {
    const std::string term = inputs.substr(start, inputs.find(',', start) - start);
    start += term.size() + 1;
    const std::int64_t hidden = operand.rank() - std::ranges::count_if(term, is_letter);
    const std::string labels = expand(term, hidden);
    require(std::ssize(labels) == operand.rank(), "the term '{}' doesn't fit {}", term,
            operand.type());
    most_hidden = std::max(most_hidden, hidden);
    all += labels;
    terms.push_back(drop_repeats(b, {operand, labels}));
  }

  std::string lone = keep_if(
      all, [&](char label) { return is_letter(label) && std::ranges::count(all, label) == 1; });
  std::ranges::sort(lone);
  const std::string result =
      expand(arrow == std::string::npos ? std::string(ellipsis) + lone : text.substr(arrow + 2),
             most_hidden);
  for (const char label : result) {
    require(contains(all, label) && std::ranges::count(result, label) == 1,
            "the result of '{}' must have distinct labels of the operands", equation);
  }

  Term product = terms.front();
  for (std::size_t i = 1; i < terms.size(); ++i) {
    std::string needed = result;
    for (std::size_t later = i + 1; later < terms.size(); ++later) needed += terms[later].labels;
    product = contract(b, product, terms[i], needed);
  }
  const Term summed = sum_all_but(b, product, [&](char label) { return contains(result, label); });
  return arrange(b, summed, result).value;
}

}  // namespace ferrule::ops
