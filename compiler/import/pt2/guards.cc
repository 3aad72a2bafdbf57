// Parses the Python that PyTorch's ShapeGuardPythonPrinter writes.
#include "compiler/import/pt2/guards.h"

#include <algorithm>
#include <cctype>
#include <string_view>
#include <utility>

#include "base/letter_case.h"
#include "compiler/ir/text/scanner.h"

namespace ferrule::pt2 {
namespace {

struct Infix {
  std::string_view token;
  int precedence;
  std::string_view target;
};

constexpr int not_precedence = 3;
constexpr int sign_precedence = 7;
constexpr int max_guard_depth = 200;

/// A token comes before any that it starts with.
constexpr Infix infixes[] = {
    {"or", 1, "or_"}, {"and", 2, "and_"},    {"==", 4, "eq"},     {"!=", 4, "ne"}, {"<=", 4, "le"},
    {">=", 4, "ge"},  {"<", 4, "lt"},        {">", 4, "gt"},      {"+", 5, "add"}, {"-", 5, "sub"},
    {"**", 8, "pow"}, {"//", 6, "floordiv"}, {"/", 6, "truediv"}, {"*", 6, "mul"}, {"%", 6, "mod"},
};

/// Only its letters and digits, in lower case, which is as much of L['inputs'][0] as is sure to
/// survive in the input's name, inputs_0.
std::string letters_of(std::string_view text) {
  std::string letters;
  for (const unsigned char c : text) {
    if (std::isalnum(c)) letters += static_cast<char>(c);
  }
  return lower_case(letters);
}

class GuardParser {
 public:
  GuardParser(const Program& program, std::string_view guard, std::vector<Node>& nodes)
      : program_(program), guard_(guard), text_(guard), nodes_(nodes) {}

  void run() {
    const Item holds = expression(0, 0);
    if (!text_.at_end()) text_.unexpected("an operator");
    readable_ += guard_.substr(copied_);
    const std::string message = "the model was exported for inputs where " + readable_;
    add("aten._assert_scalar", {{"self", {holds}}, {"assert_msg", {message}}});
  }

 private:
  Item add(const std::string& target, std::vector<Argument> arguments) {
    Name result{fmt::format("guard.{}", nodes_.size()), false};
    nodes_.push_back({{target, "guard"}, target, std::move(arguments), {result}});
    return result;
  }

  Item apply(const std::string& target, const Item& a) { return add(target, {{"a", {a}}}); }
  Item apply(const std::string& target, const Item& a, const Item& b) {
    return add(target, {{"a", {a}}, {"b", {b}}});
  }

  /// Takes the operators that bind more tightly than `precedence`.
  Item expression(int precedence, int depth) {
    require(depth <= max_guard_depth, "it is nested more than {} deep", max_guard_depth);
    Item left = term(depth + 1);
    while (true) {
      const std::string_view rest = guard_.substr(text_.offset());
      const auto* infix = std::ranges::find_if(
          infixes, [&](const Infix& each) { return rest.starts_with(each.token); });
      if (infix == std::end(infixes) || infix->precedence <= precedence) return left;
      text_.expect(infix->token);
      const int limit = infix->token == "**" ? sign_precedence : infix->precedence;
      left = apply(fmt::format("_operator.{}", infix->target), left, expression(limit, depth + 1));
    }
  }

  Item term(int depth) {
    if (text_.accept("not")) return apply("torch.sym_not", expression(not_precedence, depth));
    if (text_.accept("-")) return apply("_operator.neg", expression(sign_precedence, depth));
    if (text_.accept("True")) return true;
    if (text_.accept("False")) return false;
    if (text_.accept("(")) {
      Item inner = expression(0, depth);
      text_.expect(")");
      return inner;
    }
    if (std::isdigit(static_cast<unsigned char>(text_.peek()))) {
      const std::size_t end = guard_.find_first_not_of("0123456789", text_.offset());
      const bool is_real = end < guard_.size() && (guard_[end] == '.' || guard_[end] == 'e');
      return is_real ? Item(text_.number<double>()) : Item(text_.number<std::int64_t>());
    }
    const std::size_t start = text_.offset();
    return text_.accept("L") ? source(start) : function_call(depth);
  }

  Item function_call(int depth) {
    std::string name(text_.word());
    while (text_.accept(".")) name += fmt::format(".{}", text_.word());
    if (name == "min" || name == "max") name.insert(0, "torch.sym_");
    if (name == "abs") name.insert(0, "_operator.");
    text_.expect("(");
    Item result = expression(0, depth);
    if (text_.peek() != ',') result = apply(name, result);
    while (text_.accept(",")) result = apply(name, result, expression(0, depth));
    text_.expect(")");
    return result;
  }

  /// An integer input, as in L['n'], or a tensor's size, as in L['batch']['x'].size()[0].
  Item source(std::size_t start) {
    std::string path;
    bool is_size = false;
    while (!is_size && (text_.peek() == '[' || text_.peek() == '.')) {
      if (text_.accept(".size()[")) {
        is_size = true;
      } else if (text_.accept(".")) {
        path += text_.word();
      } else {
        const std::string_view rest = guard_.substr(text_.offset());
        const std::string_view subscript = rest.substr(0, rest.find(']'));
        text_.expect(subscript);
        text_.expect("]");
        path += subscript;
      }
    }
    const Name input = input_at(letters_of(path));
    Item result = input;
    readable_ += fmt::format("{}{}", guard_.substr(copied_, start - copied_), input.text);
    if (is_size) {
      const auto axis = text_.number<std::int64_t>();
      text_.expect("]");
      result = add("aten.sym_size", {{"self", {input}}, {"dim", {axis}}});
      readable_ += fmt::format(".shape[{}]", axis);
    }
    copied_ = guard_.find_last_not_of(' ', text_.offset() - 1) + 1;
    return result;
  }

  Name input_at(const std::string& path) const {
    const auto only_match = [&](const auto& matches) -> const Name* {
      if (std::ranges::count_if(program_.inputs, matches) != 1) return nullptr;
      return &*std::ranges::find_if(program_.inputs, matches);
    };
    const Name* found = only_match([&](const Name& name) { return letters_of(name.text) == path; });
    if (!found) {
      // A name that Python or PyTorch uses gets a suffix, and strict tracing may count the inputs.
      found = only_match([&](const Name& name) {
        const std::size_t position = &name - program_.inputs.data();
        return letters_of(name.text) == path + "1" || path == fmt::format("flatargs{}", position);
      });
    }
    require(found != nullptr, "it isn't clear which input it speaks of");
    return *found;
  }

  const Program& program_;
  std::string_view guard_;
  ir::Scanner text_;
  std::vector<Node>& nodes_;
  std::string readable_;  ///< The first `copied_` characters, with the inputs under their names.
  std::size_t copied_ = 0;
};

}  // namespace

std::vector<Node> guards_as_nodes(const Program& program) {
  std::vector<Node> nodes;
  for (const std::string& guard : program.guards) {
    // How the example inputs lay in memory has no bearing on results.
    const auto mentions = [&](std::string_view part) { return guard.find(part) != guard.npos; };
    if (mentions(".stride()") || mentions(".storage_offset()")) continue;
    try {
      GuardParser(program, guard, nodes).run();
    } catch (const Error& error) {
      fail("the model assumes that {}, which can't be checked: {}; export it with fixed shapes",
           guard, error.what());
    }
  }
  return nodes;
}

}  // namespace ferrule::pt2
