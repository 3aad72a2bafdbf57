// Reads the JSON whose schema is PyTorch's torch/_export/serde/schema.py.
#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <string_view>
#include <tuple>
#include <utility>

#include "compiler/import/pt2/program.h"

namespace ferrule::pt2 {
namespace {

using Json = nlohmann::json;

/// PyTorch raises it for each breaking change.
constexpr int schema_major_version = 8;
constexpr int max_nesting = 32;

/// A union is an object with one member.
std::pair<std::string_view, const Json&> alternative(const Json& json) {
  const auto& members = json.get_ref<const Json::object_t&>();
  require(members.size() == 1, "the archive is damaged: a union has {} members", members.size());
  return {members.begin()->first, members.begin()->second};
}

const Json::array_t& list(const Json& json) { return json.get_ref<const Json::array_t&>(); }

/// `get` would cast a real number, whatever its size.
std::int64_t whole_number(const Json& json) {
  const bool fits = json.is_number_unsigned()
                        ? std::in_range<std::int64_t>(json.get<std::uint64_t>())
                        : json.is_number_integer();
  if (!fits) {
    fail("the archive is damaged: expected a 64-bit integer, got {}",
         json.is_number() ? json.dump() : json.type_name());
  }
  return json.get<std::int64_t>();
}

std::optional<DType> element_type(const Json& code) {
  switch (whole_number(code)) {
    case 1: return DType::uint8;
    case 2: return DType::int8;
    case 3: return DType::int16;
    case 4: return DType::int32;
    case 5: return DType::int64;
    case 6: return DType::float16;
    case 7: return DType::float32;
    case 8: return DType::float64;
    case 12: return DType::boolean;
    case 13: return DType::bfloat16;
    case 28: return DType::uint16;
    case 34: return DType::uint32;
    case 35: return DType::uint64;
    default: return std::nullopt;
  }
}

double real_number(const Json& json) {
  if (json == "Infinity") return std::numeric_limits<double>::infinity();
  if (json == "-Infinity") return -std::numeric_limits<double>::infinity();
  return json == "NaN" ? std::numeric_limits<double>::quiet_NaN() : json.get<double>();
}

std::string expression_of(const Json& size) {
  const auto [kind, content] = alternative(size);
  return kind == "as_int" ? std::to_string(whole_number(content))
                          : content.at("expr_str").get<std::string>();
}

/// What depends on data has no example, and counts as 1.
std::int64_t example_of(const Json& size) {
  const auto [kind, content] = alternative(size);
  if (kind == "as_int") return whole_number(content);
  return content.at("hint").is_null() ? 1 : whole_number(content.at("hint").at("as_int"));
}

/// Nothing unless the tensor is dense, and of a type that the IR has.
std::optional<Record> tensor_record(const Json& meta) {
  constexpr int strided = 7;
  constexpr int complex64 = 10, complex128 = 11;
  const Json& code = meta.at("dtype");
  const bool is_complex = code == complex64 || code == complex128;
  const std::optional<DType> dtype =
      is_complex ? (code == complex64 ? DType::float32 : DType::float64) : element_type(code);
  if (!dtype || meta.at("layout") != strided) return std::nullopt;
  Record record{.dtype = *dtype,
                .example = {.offset = example_of(meta.at("storage_offset"))},
                .is_complex = is_complex};
  for (const Json& size : list(meta.at("sizes"))) {
    record.example.steps.push_back(example_of(meta.at("strides").at(record.sizes.size())));
    record.example.sizes.push_back(example_of(size));
    record.sizes.push_back(expression_of(size));
  }
  return record;
}

/// As "key,path,class". Empty if none is recorded.
std::string innermost_module(const Json& metadata) {
  const std::string stack = metadata.value("nn_module_stack", "");
  const std::string module = stack.substr(stack.rfind(';') + 1);
  return module.find(",_empty_nn_module_stack") == std::string::npos ? module : "";
}

std::optional<std::string> module_path(const std::string& module) {
  // A path may have commas of its own, and then its key has as many.
  const auto commas = std::ranges::count(module, ',');
  if (commas < 2) return std::nullopt;
  std::size_t start = 0;
  for (std::int64_t k = 0; k < commas / 2; ++k) start = module.find(',', start) + 1;
  return module.substr(start, module.rfind(',') - start);
}

/// Such as "layer1.0.conv1/conv2d_1". Ranges files hold these, so a path ends at a comma.
std::string node_name(const std::string& module, const std::string& name) {
  const std::size_t start = module.find(',') + 1;
  const std::string path = module.substr(start, module.find(',', start) - start);
  return path.empty() ? name : path + "/" + name;
}

/// A subgraph's names are its own, so they are prefixed or replaced by the caller's.
struct Scope {
  std::string prefix;
  std::map<std::string, Item> replacements;

  Item find(const Json& name, bool is_tensor) const {
    const auto text = name.get<std::string>();
    const auto found = replacements.find(text);
    return found != replacements.end() ? found->second : Name{prefix + text, is_tensor};
  }

  Item item(std::string_view kind, const Json& content) const {
    if (kind == "as_optional_tensor" || kind.starts_with("as_sym_")) {
      std::tie(kind, std::ignore) = alternative(content);
      return plain_item(kind, content.front());
    }
    return plain_item(kind, content);
  }

  Item plain_item(std::string_view kind, const Json& content) const {
    if (kind == "as_none") return {};
    if (kind == "as_tensor") return find(content.at("name"), true);
    if (kind == "as_name") return find(content, false);
    if (kind == "as_bool") return content.get<bool>();
    if (kind == "as_int") return whole_number(content);
    if (kind == "as_float") return real_number(content);
    if (kind == "as_complex")
      return std::complex(real_number(content.at("real")), real_number(content.at("imag")));
    if (kind == "as_string") return content.get<std::string>();
    if (kind == "as_scalar_type") {
      if (const std::optional<DType> dtype = element_type(content)) return *dtype;
    }
    return std::string(kind);  // Any operator that reads it will refuse it.
  }

  /// A list's kind is the plural of its items'.
  std::vector<Item> items(const Json& argument) const {
    const auto [kind, content] = alternative(argument);
    if (!content.is_array()) return {item(kind, content)};
    std::vector<Item> result;
    for (const Json& each : content) result.push_back(item(kind.substr(0, kind.size() - 1), each));
    return result;
  }

  std::vector<Item> all_items(const Json& arguments) const {
    std::vector<Item> result;
    for (const Json& each : list(arguments)) std::ranges::move(items(each), back_inserter(result));
    return result;
  }
};

class Decoder {
 public:
  explicit Decoder(const std::filesystem::path& path) : archive_(path) {}

  Program run() {
    const Json model = Json::parse(archive_.text("models/model.json"));
    const std::int64_t version = whole_number(model.at("schema_version").at("major"));
    require(version == schema_major_version,
            "the archive has schema version {} rather than {}; export it with torch 2.9 to 2.12",
            version, schema_major_version);

    const Json& module = model.at("graph_module");
    for (const Json& spec : list(module.at("signature").at("input_specs"))) add_input(spec);
    Scope scope;
    add_graph(module.at("graph"), scope, 0);
    for (const Json& spec : list(module.at("signature").at("output_specs"))) {
      const auto [kind, content] = alternative(spec);
      for (const char* state : {"buffer_name", "parameter_name"}) {
        if (content.contains(state)) refuse_change_to(content.at(state).get<std::string>());
      }
      if (kind != "user_output") continue;
      std::ranges::move(scope.items(content.at("arg")), back_inserter(program_.outputs));
    }

    for (const auto& [name, limits] : model.at("range_constraints").items()) {
      ir::Range& range = program_.ranges[name];
      if (!limits.at("min_val").is_null()) range.min = whole_number(limits.at("min_val"));
      if (!limits.at("max_val").is_null()) range.max = whole_number(limits.at("max_val"));
    }
    program_.guards = model.value("guards_code", std::vector<std::string>());
    return std::move(program_);
  }

 private:
  void add_input(const Json& spec) {
    const auto [kind, content] = alternative(spec);
    if (kind == "user_input") {
      for (const Item& item : Scope().items(content.at("arg"))) {
        if (const auto* name = std::get_if<Name>(&item)) program_.inputs.push_back(*name);
      }
    } else if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant") {
      const bool is_weight = kind == "parameter" || content.value("persistent", false);
      const auto label = content.at(fmt::format("{}_name", kind)).get<std::string>();
      try {
        program_.weights.push_back({content.at("arg").at("name").get<std::string>(), label,
                                    weight(is_weight ? "weights" : "constants", label)});
      } catch (const Error& error) {
        fail("the weight '{}': {}", label, error.what());
      }
    }
  }

  Tensor weight(const std::string& folder, const std::string& label) {
    Json& index = indices_[folder];
    if (index.is_null()) {
      index = Json::parse(archive_.text(fmt::format("data/{0}/model_{0}_config.json", folder)));
    }
    const Json& entry = index.at("config").at(label);
    require(!entry.at("use_pickle").get<bool>(),
            "it is a tensor subclass, which is pickled; export the model with plain tensors");
    std::optional<Record> record = tensor_record(entry.at("tensor_meta"));
    require(record.has_value(), "sparse and 8-bit float tensors aren't supported");
    if (record->is_complex) record->example = record->example.of_parts();

    const auto file = fmt::format("data/{}/{}", folder, entry.at("path_name").get<std::string>());
    const auto [place, is_new] = tensors_.try_emplace({file, record->dtype, record->example});
    if (is_new) place->second = read_tensor(archive_, file, record->dtype, record->example);
    return place->second;
  }

  void add_graph(const Json& graph, Scope& scope, int depth) {
    require(depth <= max_nesting, "subgraphs are nested more than {} deep", max_nesting);
    for (const auto& [name, meta] : graph.at("tensor_values").items()) {
      if (const auto record = tensor_record(meta)) program_.records[scope.prefix + name] = *record;
    }
    for (const auto& [name, value] : graph.at("sym_int_values").items()) {
      program_.records[scope.prefix + name] = {DType::int64, {}, {}, expression_of(value)};
    }
    for (const auto& [table, dtype] : {std::pair{"sym_bool_values", DType::boolean},
                                       std::pair{"sym_float_values", DType::float64}}) {
      for (const auto& each : graph.at(table).items()) {
        program_.records[scope.prefix + each.key()] = {dtype};
      }
    }
    for (const Json& node : list(graph.at("nodes"))) {
      if (!inline_subgraph(node, scope, depth)) add_node(node, scope, depth);
    }
  }

  /// `torch.no_grad()` and `torch.autocast(enabled=False)` wrap a subgraph and change nothing.
  bool inline_subgraph(const Json& node, Scope& scope, int depth) {
    const bool is_autocast = node.at("target") == "torch.ops.higher_order.wrap_with_autocast";
    if (is_autocast ? node.at("inputs").at(2).at("arg").at("as_bool").get<bool>()
                    : node.at("target") != "torch.ops.higher_order.wrap_with_set_grad_enabled") {
      return false;
    }
    const std::size_t position = is_autocast ? 4 : 1;
    bind(scope, node.at("outputs"), add_subgraph(node, position, position + 1, scope, depth));
    return true;
  }

  static void bind(Scope& scope, const Json& names, const std::vector<Item>& values) {
    const std::vector<Item> items = Scope().all_items(names);
    for (std::size_t i = 0; i < std::min(items.size(), values.size()); ++i) {
      if (const auto* name = std::get_if<Name>(&items[i]))
        scope.replacements[name->text] = values[i];
    }
  }

  /// Adds the graph that is the node's input at `position`, on its inputs from `first_operand` on.
  /// Gives the outputs.
  std::vector<Item> add_subgraph(const Json& node, std::size_t position, std::size_t first_operand,
                                 const Scope& scope, int depth) {
    const Json& inputs = node.at("inputs");
    const Json& graph = inputs.at(position).at("arg").at("as_graph").at("graph");
    std::vector<Item> operands;
    for (std::size_t i = first_operand; i < list(inputs).size(); ++i)
      std::ranges::move(scope.items(inputs.at(i).at("arg")), back_inserter(operands));
    Scope inner{fmt::format("block{}.", ++blocks_)};
    bind(inner, graph.at("inputs"), operands);
    add_graph(graph, inner, depth + 1);
    return inner.all_items(graph.at("outputs"));
  }

  /// A `torch.cond` takes its condition, its two graphs and their operands.
  std::vector<Branch> read_branches(const Json& node, const Scope& scope, int depth) {
    std::vector<Branch> branches;
    for (const std::size_t position : {1, 2}) {
      std::vector<Node> before = std::exchange(program_.nodes, {});
      std::vector<Item> outputs = add_subgraph(node, position, 3, scope, depth);
      branches.push_back({std::exchange(program_.nodes, std::move(before)), std::move(outputs)});
    }
    return branches;
  }

  void add_node(const Json& json, const Scope& scope, int depth) {
    const bool is_conditional = json.at("target") == "torch.ops.higher_order.cond";
    std::vector<Branch> branches =
        is_conditional ? read_branches(json, scope, depth) : std::vector<Branch>();
    Node& node = program_.nodes.emplace_back(Node{.branches = std::move(branches)});
    node.target = node.origin.operator_name = json.at("target").get<std::string>();
    if (constexpr std::string_view prefix = "torch.ops."; node.target.starts_with(prefix)) {
      const std::string name = node.origin.operator_name = node.target.substr(prefix.size());
      node.target = name.substr(0, name.find('.', name.find('.') + 1));
    }
    for (const Json& input : list(json.at("inputs"))) {
      if (input.at("arg").contains("as_none")) continue;
      node.arguments.push_back({input.at("name").get<std::string>(), scope.items(input.at("arg"))});
    }
    if (is_conditional) node.arguments.resize(1);
    for (const Item& item : scope.all_items(json.at("outputs"))) {
      const auto* name = std::get_if<Name>(&item);
      node.outputs.push_back(name ? std::optional(*name) : std::nullopt);
    }
    const bool has_result = !node.outputs.empty() && node.outputs[0];
    const Json& metadata = json.at("metadata");
    const std::string module = innermost_module(metadata);
    node.module = module_path(module);
    node.origin.node = node_name(module, has_result ? node.outputs[0]->text : node.target);
    node.origin.source = source_line(metadata.value("stack_trace", ""));
  }

  Archive archive_;
  Program program_;
  std::map<std::string, Json> indices_;
  std::map<std::tuple<std::string, DType, Strides>, Tensor> tensors_;  ///< So that ties stay one.
  int blocks_ = 0;
};

}  // namespace

Program decode(const std::filesystem::path& path) {
  try {
    return Decoder(path).run();
  } catch (const Json::parse_error&) {
    fail("{} is damaged: the description of its program isn't valid JSON; export it again",
         path.string());
  } catch (const Json::exception&) {
    fail(
        "{} is damaged: the description of its program lacks a field, or has one of the wrong "
        "kind; export it again with torch 2.9 to 2.12",
        path.string());
  }
}

void refuse_change_to(const std::string& weight) {
  fail(
      "the model changes its own '{}', but a bundle keeps no state between runs; call eval() "
      "before exporting, or make the state an input and an output",
      weight);
}

}  // namespace ferrule::pt2
