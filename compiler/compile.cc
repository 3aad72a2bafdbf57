#include "compiler/compile.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/file.h"
#include "compiler/check/accuracy.h"
#include "compiler/check/import.h"
#include "compiler/check/placement.h"
#include "compiler/check/variety.h"
#include "compiler/dump.h"
#include "compiler/generate.h"
#include "compiler/handwritten.h"
#include "compiler/host/host.h"
#include "compiler/import/pt2.h"
#include "compiler/import/tflite.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/text.h"
#include "compiler/passes/recognise.h"
#include "compiler/passes/rules.h"
#include "compiler/passes/simplify.h"
#include "compiler/quantize/adopt.h"
#include "compiler/quantize/finite.h"
#include "compiler/quantize/float_original.h"
#include "compiler/quantize/job_forms.h"
#include "compiler/quantize/kept_tensors.h"
#include "compiler/quantize/opening.h"
#include "compiler/quantize/prepare.h"
#include "compiler/quantize/ranges_file.h"
#include "compiler/quantize/roles.h"
#include "compiler/states.h"
#include "runtime/cpu.h"
#include "runtime/listing.h"

namespace ferrule {
namespace {

constexpr std::int64_t max_ir_file_bytes = 1 << 30;  // It may hold weights.
constexpr std::int64_t max_asm_file_bytes = 16 << 20;

/// Gives each node without a name a display name, by which options can pick it.
ir::Graph with_every_node_shown(const ir::Graph& graph) {
  const auto is_nameless = [](ir::Value value) {
    return !value.inputs().empty() && value.location().shown().empty();
  };
  if (std::ranges::none_of(graph.values(), is_nameless)) return graph;
  ir::Builder b;
  return ir::copy_graph(b, graph, [&](ir::Value value, std::vector<ir::Value> inputs) {
    ir::Location location = value.location();
    if (is_nameless(value)) location.display_name = fmt::format("%{}", value.id());
    return b.copy(value, std::move(inputs), std::move(location));
  });
}

ir::Graph read_ir(const std::filesystem::path& path, const ImportOptions& options) {
  require(options.shapes.empty() && options.bindings.empty() && options.dimensions.empty(),
          "--shape, --bind and --dim apply to imported models; edit the inputs in {} instead",
          path.string());
  return with_every_node_shown(ir::parse(read_text_file(path, max_ir_file_bytes), path.string()));
}

/// A model that finds its scales at run time has none in its types, but its layers are integer.
bool is_quantized(const ir::Graph& graph) {
  return std::ranges::any_of(graph.values(), [](ir::Value value) {
    const bool is_layer = ir::is<ir::Conv>(value) || ir::is<ir::MatMul>(value);
    return value.type().quantization || (is_layer && value.dtype() == DType::int32);
  });
}

/// One model's way through the stages.
class Pipeline {
 public:
  /// `model` is its name, for messages.
  Pipeline(std::string model, const CompileOptions& options)
      : model_(std::move(model)),
        options_(options),
        resolved_(resolve(options)),
        dump_(options.settings.dump) {}

  Compilation from_assembly(const std::filesystem::path& path) const {
    require(!quantizes(), "{} holds instructions, so there is nothing to quantize", model_);
    require(options_.settings.states.empty(), "{} holds instructions, so it can't have --state",
            model_);
    Bundle bundle =
        assemble_handwritten(read_text_file(path, max_asm_file_bytes), model_, resolved_.target);
    dump_.write(DumpStage::instructions, [&] { return list_instructions(bundle); });
    return {std::move(bundle)};
  }

  enum class Format {
    text,    ///< Its quantize and dequantize nodes stay as they are, rather than being adopted.
    tflite,  ///< Its images have their channels last, and it may have variables.
    other,
  };

  Compilation from_graph(Format format,
                         const std::function<ir::Graph(const ImportOptions&)>& import) const {
    options_.progress("importing", 0, 1);
    ImportOptions inputs = options_.inputs;
    std::vector<std::string> state_names = options_.settings.states;
    inputs.carries_lstm_state = format == Format::tflite && std::erase(state_names, "lstm") > 0;
    ir::Graph graph = import(inputs);
    if (format == Format::tflite)
      std::ranges::move(tflite_states(graph), back_inserter(state_names));
    const std::vector<StateLink> states = find_states(graph, state_names);
    if (const auto again = for_growing_states(graph, states, inputs)) graph = import(*again);
    graph = dumped(DumpStage::imported, std::move(graph));
    require_sound_weights(graph);
    const std::vector<std::string> import_warnings =
        check::check_import(graph, !quantizes() && resolved_.target.hardware);
    graph = dumped(DumpStage::simplified, simplified(format, graph));
    options_.progress("importing", 1, 1);
    const std::optional<PixelNormalisation>& camera = resolved_.camera;
    if (camera) graph = take_pixels(graph, *camera);

    require(!quantizes() || !is_quantized(graph),
            "{} is quantized already; leave out --calibrate and --ranges", model_);
    // Kept tensors are compared between a float and a quantized compilation, which must name them
    // alike.
    QuantizeOptions steering = resolved_.quantization;
    steering.load_trial = std::bind_front(&Pipeline::load_trial, this);
    if ((quantizes() || keeps_tensors()) && !is_quantized(graph)) {
      graph = dumped(DumpStage::prepared, prepared(graph, states, steering));
    }
    Compilation result =
        quantizes() ? quantize_and_check(graph, states, steering) : as_it_is(graph, states);
    if (camera) {
      result.bundle.recipe.camera_mean = camera->mean;
      result.bundle.recipe.camera_std = camera->std;
    }
    if (auto warning =
            resolved_.target.hardware ? check::check_placement(result.bundle) : std::nullopt) {
      result.check.warnings.push_back(std::move(*warning));
    }
    std::ranges::copy(import_warnings, back_inserter(result.check.warnings));
    return result;
  }

 private:
  bool quantizes() const { return options_.calibration || resolved_.quantization.ranges; }
  bool keeps_tensors() const { return resolved_.layer_outputs == LayerOutputs::kept; }

  ir::Graph dumped(DumpStage stage, ir::Graph graph) const {
    dump_.write(stage, [&] { return print(graph, ir::Weights::elided); });
    return graph;
  }

  ir::Graph simplified(Format format, ir::Graph graph) const {
    if (format != Format::text && quantizes()) graph = quantizer::float_original(graph);
    if (format != Format::text && std::ranges::any_of(graph.values(), ir::is<ir::Dequantize>)) {
      const std::optional<isa::Hardware>& hardware = resolved_.target.hardware;
      graph = adopt_quantization(quantizer::open_for_integers(graph),
                                 hardware && hardware->has_wide_arithmetic());
    }
    graph = passes::recognise_composites(passes::simplify(graph));
    return format == Format::tflite ? passes::simplify(graph, {passes::delay_layout_change})
                                    : graph;
  }

  /// Sets `steering.is_fitted`.
  ir::Graph prepared(const ir::Graph& graph, std::span<const StateLink> states,
                     QuantizeOptions& steering) const {
    using namespace quantizer;
    // A ranges file names the nodes of the graph that it was made for.
    const RangesNames names = steering.ranges ? read_names(*steering.ranges) : RangesNames{};
    const bool fits = steering.ranges ? names.is_fitted : resolved_.fitting != Fitting::none;
    const bool uses_rows = steering.ranges ? names.has_rows : resolved_.fitting == Fitting::rows;
    require(!uses_rows || steering.wide,
            "{} was saved for a target that runs norms and attention in integers, which {} can't; "
            "use --calibrate instead",
            steering.ranges ? steering.ranges->name : "", resolved_.target.name);
    const bool keeps_resizes = fits && std::ranges::any_of(graph.values(), is_awkward_resize);
    const RowOptions rows{states};
    const ir::Graph plain =
        prepare(graph, steering.ranges, keeps_resizes, uses_rows ? &rows : nullptr);
    const std::optional<ir::Graph> fitted = fits ? fit_to_jobs(plain) : std::nullopt;
    steering.is_fitted = fitted.has_value() || keeps_resizes;
    return open_named(fitted.value_or(plain), steering);
  }

  /// Scheduling for the accelerator is a hundred times quicker than generating host code, and gives
  /// the same integers.
  std::unique_ptr<Session> load_trial(const ir::Graph& graph) const {
    const Target target = resolved_.target.hardware ? resolved_.target : plus_preset_for({});
    Bundle bundle;
    try {
      bundle = generate(graph, target, std::array{host::native_cpu()});
    } catch (const Error&) {
      return quantizer::load_on_host(graph);  // Only the host takes open sizes.
    }
    return options_.simulator->load(std::make_shared<const Bundle>(std::move(bundle)), {});
  }

  Compilation as_it_is(const ir::Graph& graph, const std::vector<StateLink>& states) const {
    const QuantizeOptions& steering = resolved_.quantization;
    const WideOptions wide = steering.wide.value_or(WideOptions{});
    const bool chooses_widths =
        wide.budget || !wide.int8_layers.empty() || !wide.int16_layers.empty();
    require(steering.float_layers.empty() && !steering.goal_sqnr_db && !chooses_widths,
            "{} steer quantization; {}",
            chooses_widths ? "--int16-budget, --int16 and --int8" : "--keep-float and --goal-sqnr",
            is_quantized(graph) ? "this model is quantized already, so give them its float original"
                                : "add --calibrate");
    require(is_quantized(graph) || !resolved_.target.hardware,
            "{} is a float model, and the {} accelerator runs integers; "
            "give --calibrate some typical inputs, or use --target cpu to leave it as it is",
            model_, resolved_.target.name);
    return {generate(keeps_tensors() ? quantizer::keep_tensors(graph) : graph, resolved_.target,
                     resolved_.cpus,
                     {.progress = options_.progress, .dump = dump_, .states = states})};
  }

  Compilation quantize_and_check(const ir::Graph& graph, const std::vector<StateLink>& states,
                                 const QuantizeOptions& steering) const {
    const Progress& progress = options_.progress;
    const Samples samples = options_.calibration
                                ? options_.calibration(without_states(host::input_ports(graph),
                                                                      states, &StateLink::input))
                                : Samples{};
    Quantized quantized = quantize(graph, with_states(samples, graph, states), progress, steering,
                                   resolved_.layer_outputs);
    dump_.write(DumpStage::ranges, [&] { return quantized.ranges; });

    // The check runs the very bundle. One that is only for other CPUs borrows code for this one.
    std::vector<host::CpuModel> cpus = resolved_.cpus;
    const auto runs_here = [](const host::CpuModel& cpu) {
      return can_run(this_cpu(), cpu.code({}));
    };
    const bool borrows =
        quantized.evidence && states.empty() && std::ranges::none_of(cpus, runs_here);
    if (borrows) cpus.push_back(host::native_cpu());
    const auto bundle = std::make_shared<Bundle>(
        generate(dumped(DumpStage::quantized, hold_states_in_integers(quantized.graph, states)),
                 resolved_.target, cpus,
                 {progress, dump_, std::move(quantized.float_reasons),
                  std::move(quantized.widening_cycles), states}));
    bundle->recipe = {std::move(quantized.ranges),
                      {quantized.float_layers.begin(), quantized.float_layers.end()}};
    bundle->recipe.is_fitted = steering.is_fitted;
    bundle->recipe.has_rows = quantizer::has_rows(graph);

    const bool has_saved_ranges = resolved_.quantization.ranges.has_value();
    SelfCheck found;
    if (quantized.evidence) {
      // The samples bring float's states, which only a bundle without any can be given.
      found = check::check_accuracy(
          *(states.empty() ? options_.simulator->load(bundle, {}) : load_trial(quantized.graph)),
          *quantized.evidence,
          {options_.settings.min_sqnr_db, has_saved_ranges,
           steering.wide ? "" : plus_preset_for(*resolved_.target.hardware).name, progress});
    }
    std::erase_if(found.outputs, [&](const OutputAccuracy& each) {
      return std::ranges::count(bundle->states, each.name,
                                [](const State& state) { return state.output.name; }) > 0;
    });
    if (quantized.rescue) found.warnings.insert(found.warnings.begin(), *quantized.rescue);
    if (borrows) bundle->hosts.pop_back();
    if (auto warning = has_saved_ranges ? std::nullopt : check::check_variety(samples)) {
      found.warnings.push_back(std::move(*warning));
    }
    return {std::move(*bundle), std::move(found)};
  }

  std::string model_;
  const CompileOptions& options_;
  ResolvedOptions resolved_;
  Dump dump_;
};

}  // namespace

Compilation compile(const std::filesystem::path& model, const CompileOptions& options) {
  using enum Pipeline::Format;
  const Pipeline pipeline(model.string(), options);
  if (model.extension() == ".asm") return pipeline.from_assembly(model);
  if (is_pytorch_file(model)) {
    return pipeline.from_graph(other, std::bind_front(import_pt2, model));
  }
  if (is_tflite_file(model))
    return pipeline.from_graph(Pipeline::Format::tflite, std::bind_front(import_tflite, model));
  if (model.extension() == ".ir") {
    return pipeline.from_graph(text, [&](const auto&) { return read_ir(model, options.inputs); });
  }
  return pipeline.from_graph(other, [&](const auto& inputs) { return import_onnx(model, inputs); });
}

Compilation compile(const onnx::Model& model, const CompileOptions& options) {
  return Pipeline("the graph", options)
      .from_graph(Pipeline::Format::other,
                  [&](const auto& inputs) { return import_onnx(model, inputs); });
}

}  // namespace ferrule
