#include "compiler/compile.h"

#include <algorithm>
#include <utility>

#include "base/file.h"
#include "compiler/generate.h"
#include "compiler/handwritten.h"
#include "compiler/host/host.h"
#include "compiler/import/pt2.h"
#include "compiler/ir/text.h"
#include "compiler/passes/simplify.h"
#include "compiler/quantize/adopt.h"
#include "compiler/quantize/finite.h"
#include "compiler/quantize/kept_tensors.h"
#include "compiler/quantize/prepare.h"

namespace ferrule {
namespace {

constexpr std::int64_t max_ir_file_bytes = 1 << 30;  // It may hold weights.
constexpr std::int64_t max_asm_file_bytes = 16 << 20;

ir::Graph checked(ir::Graph graph) {
  require_sound_weights(graph);
  return graph;
}

ir::Graph read_model(const std::filesystem::path& path, const ImportOptions& options) {
  if (is_pytorch_file(path)) return checked(import_pt2(path, options));
  if (path.extension() != ".ir") return adopt_quantization(checked(import_onnx(path, options)));
  require(options.shapes.empty() && options.bindings.empty() && options.dimensions.empty(),
          "--shape, --bind and --dim apply to imported models; edit the inputs in {} instead",
          path.string());
  return checked(ir::parse(read_text_file(path, max_ir_file_bytes), path.string()));
}

std::vector<std::string> hosts_of(const CompileOptions& options) {
  if (!options.hosts.empty()) return options.hosts;
  if (!options.target.host) return {"native"};
  try {
    host::find_cpus({&*options.target.host, 1});
  } catch (const Error& error) {
    fail("the field 'host' of the target {} is wrong: {}", options.target.name, error.what());
  }
  return {"native", *options.target.host};
}

/// A model that finds its scales at run time has none in its types, but its layers are integer.
bool is_quantized(const ir::Graph& graph) {
  return std::ranges::any_of(graph.values(), [](ir::Value value) {
    const bool is_layer = ir::is<ir::Conv>(value) || ir::is<ir::MatMul>(value);
    return value.type().quantization || (is_layer && value.dtype() == DType::int32);
  });
}

/// Quantizes `graph` if the options ask for that, and notes how in `recipe`.
ir::Graph with_final_types(const ir::Graph& graph, const std::string& model,
                           const CompileOptions& options, Recipe& recipe) {
  const auto& [float_layers, goal, ranges] = options.quantization;
  if (options.calibration || ranges) {
    require(!is_quantized(graph), "{} is quantized already; leave out --calibrate and --ranges",
            model);
    const Samples samples =
        options.calibration ? options.calibration(host::input_ports(graph)) : Samples{};
    Quantized result =
        quantize(graph, samples, options.progress, options.quantization, options.keep_tensors);
    recipe.ranges = std::move(result.ranges);
    recipe.float_layers.assign(result.float_layers.begin(), result.float_layers.end());
    return result.graph;
  }
  require(float_layers.empty() && !goal, "--keep-float and --goal-sqnr steer quantization; {}",
          is_quantized(graph) ? "this model is quantized already, so give them its float original"
                              : "add --calibrate");
  require(is_quantized(graph) || !options.target.hardware,
          "{} is a float model, or has wider integers than the int8 that the {} accelerator runs; "
          "give --calibrate some typical inputs, or use --target cpu to leave it as it is",
          model, options.target.name);
  return options.keep_tensors ? quantizer::keep_tensors(graph) : graph;
}

/// `model` is its name, for messages.
Bundle compile_graph(const std::string& model, const std::function<ir::Graph()>& import,
                     const CompileOptions& options) {
  const std::vector<host::CpuModel> cpus = host::find_cpus(hosts_of(options));
  options.progress("importing", 0, 1);
  ir::Graph graph = passes::simplify(import());
  options.progress("importing", 1, 1);

  Recipe recipe;
  if (options.camera) {
    graph = take_pixels(graph, *options.camera);
    recipe.camera_mean = options.camera->mean;
    recipe.camera_std = options.camera->std;
  }
  // Kept tensors are compared between a float and a quantized compilation, which must name them
  // alike.
  const bool may_quantize =
      options.calibration || options.quantization.ranges || options.keep_tensors;
  if (may_quantize && !is_quantized(graph)) graph = quantizer::prepare(graph);
  graph = with_final_types(graph, model, options, recipe);
  Bundle bundle = generate(graph, options.target, cpus, options.progress);
  bundle.recipe = std::move(recipe);
  return bundle;
}

}  // namespace

Bundle compile(const std::filesystem::path& model, const CompileOptions& options) {
  if (model.extension() == ".asm") {
    require(!options.calibration && !options.quantization.ranges,
            "{} holds instructions, so there is nothing to quantize", model.string());
    return assemble_handwritten(read_text_file(model, max_asm_file_bytes), model.string(),
                                options.target);
  }
  return compile_graph(model.string(), [&] { return read_model(model, options.inputs); }, options);
}

Bundle compile(const onnx::Model& model, const CompileOptions& options) {
  const auto import = [&] {
    return adopt_quantization(checked(import_onnx(model, options.inputs)));
  };
  return compile_graph("the graph", import, options);
}

}  // namespace ferrule
