#include <iterator>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "compiler/ir/analysis.h"
#include "compiler/ir/interpret.h"
#include "compiler/ir/text.h"
#include "compiler/ir/text/syntax.h"

namespace ferrule::ir {
namespace {

/// The most weights or scales in a list that is never elided.
constexpr std::int64_t short_list = 8;

/// The iterations of an unrolled loop that are never elided. The first often differs from the rest.
constexpr std::int64_t shown_iterations = 2;

class Printer {
 public:
  explicit Printer(Weights weights) : weights_(weights) {}

  std::string print(const Graph& graph) {
    put("{} {}\n", text_magic, text_version);
    declare_symbols(graph);
    write_bodies(graph);
    write_statements(graph, "");
    return std::move(text_);
  }

  std::string print(Value value) {
    write_node(value);
    return std::move(text_);
  }

 private:
  template <typename... Args>
  void put(fmt::format_string<Args...> format, Args&&... args) {
    text_ += fmt::format(format, std::forward<Args>(args)...);
  }

  /// A body may find sizes that nothing around it knows.
  void declare_symbols(const Graph& graph) {
    for (const Symbol& symbol : symbols_of(graph)) {
      if (declared_.insert(symbol).second)
        put("symbol {} {}\n", in_quotes_unless_word(symbol.name), to_string(symbol.range));
    }
  }

  /// Inner bodies come first, and bodies that read alike are written once.
  void write_bodies(const Graph& graph) {
    for (const Value value : graph.values()) {
      const Body* body = body_of(value.op());
      if (!body || body_numbers_.contains(&body->graph())) continue;
      write_bodies(body->graph());
      declare_symbols(body->graph());
      std::string before = std::exchange(text_, {});
      write_statements(body->graph(), "  ");
      const auto [entry, is_new] =
          body_texts_.emplace(std::exchange(text_, std::move(before)), body_texts_.size());
      body_numbers_[&body->graph()] = entry->second;
      if (is_new) put("body @{} {{\n{}}}\n", entry->second, entry->first);
    }
  }

  void write_statements(const Graph& graph, std::string_view indent) {
    bool was_skipped = false;
    for (const Value value : graph.values()) {
      const std::optional<Repeat>& repeat = value.location().repeat;
      const bool is_skipped =
          weights_ == Weights::elided && repeat && repeat->iteration >= shown_iterations;
      if (is_skipped && !was_skipped) put("{}# ... the loop's other iterations\n", indent);
      was_skipped = is_skipped;
      if (is_skipped) continue;
      text_ += indent;
      write_node(value);
      put("\n");
    }
    for (const auto& [label, value] : graph.outputs()) {
      put("{}output {} = %{}\n", indent, in_quotes(label), value.id());
    }
  }

  void write_node(Value value) {
    std::visit(
        [&]<typename Primitive>(const Primitive& op) {
          put("%{} = {}", value.id(), Primitive::name);
          if (!value.inputs().empty()) write_list(value.inputs(), '(', ')');
          if (std::tuple_size_v<decltype(Primitive::attributes())> == 0) return;
          put(" ");
          write(op);
        },
        value.op());
    if (!is<Input>(value) && !is<Constant>(value)) {
      put(" : ");
      write(value.type());
    }
    const auto& [name, display_name, composite, repeat] = value.location();
    if (!name.empty()) put(" at {}", in_quotes(name));
    if (!name.empty() && !display_name.empty()) put(" as {}", in_quotes(display_name));
    if (!composite.empty()) put(" in {}", in_quotes(composite));
    if (repeat) put(" origin {} iteration {}", repeat->origin, repeat->iteration);
  }

  template <typename Items>
  void write_list(const Items& items, char open = '[', char close = ']') {
    text_ += open;
    for (const auto& item : items) {
      if (&item != items.data()) text_ += ", ";
      write(item);
    }
    text_ += close;
  }

  /// Writes "[...]" if a list of `count` weights is to be left out.
  bool elide(std::int64_t count) {
    const bool is_elided = weights_ == Weights::elided && count > short_list;
    if (is_elided) put("[...]");
    return is_elided;
  }

  void write(Value value) { put("%{}", value.id()); }
  void write(const std::string& text) { text_ += in_quotes(text); }
  void write(DType dtype) { text_ += name_of(dtype); }

  /// A node that is printed alone has no bodies before it.
  void write(const Body& body) {
    const auto number = body_numbers_.find(&body.graph());
    text_ += number == body_numbers_.end() ? "..." : fmt::format("@{}", number->second);
  }

  void write(const Parameters& parameters) { write_list(parameters, '{', '}'); }

  void write(const Parameter& parameter) {
    put("{}=", in_quotes_unless_word(parameter.name));
    std::visit([&](const auto& value) { write(value); }, parameter.value);
  }

  void write(const std::vector<float>& scales) {
    if (!elide(std::ssize(scales))) write_list(scales);
  }

  void write(const ZeroPoints& zero_points) {
    if (zero_points.is_shared()) return write(zero_points.values().front());
    if (!elide(std::ssize(zero_points.values()))) write_list(zero_points.values());
  }

  void write(const Type& type) {
    put("{}", type);
    if (!type.quantization) return;
    put(" ");
    write(*type.quantization);
  }

  void write(const Tensor& tensor) {
    put("{} ", describe(tensor.dtype(), tensor.shape()));
    if (elide(tensor.size())) return;
    with_written_type(tensor.dtype(), [&]<typename T>(T) {
      const Tensor numbers = convert(dtype_of<T>(), tensor);
      write_list(numbers.elements<T>());
    });
  }

  /// Leaves out attributes that have their default value, unless they choose a kind.
  template <Record T>
  void write(const T& record) {
    const T defaults{};
    const char* separator = "";
    put("{{");
    for_each_attribute<T>([&]<typename Member>(std::string_view name, Member T::* member) {
      if (!std::is_enum_v<Member> && record.*member == defaults.*member) return;
      put("{}{}=", std::exchange(separator, ", "), name);
      write(record.*member);
    });
    put("}}");
  }

  template <typename T>
  void write(const T& value) {
    if constexpr (is_vector<T>) {
      write_list(value);
    } else if constexpr (is_optional<T>) {
      write(*value);
    } else if constexpr (std::is_enum_v<T>) {
      text_ += enumerators(value).at(static_cast<std::size_t>(value));
    } else {
      put("{}", value);
    }
  }

  Weights weights_;
  std::string text_;
  std::set<Symbol> declared_;
  std::map<std::string, std::size_t> body_texts_;
  std::unordered_map<const Graph*, std::size_t> body_numbers_;
};

}  // namespace

std::string print(const Graph& graph, Weights weights) { return Printer(weights).print(graph); }

std::string print(Value value, Weights weights) { return Printer(weights).print(value); }

}  // namespace ferrule::ir
