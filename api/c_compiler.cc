// The C API's compiler, which only libferrule holds.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <string>
#include <vector>

#include "api/c_boundary.h"
#include "api/c_graph.h"
#include "api/c_types.h"
#include "compiler/compile.h"
#include "devices/devices.h"
#include "runtime/ports.h"

namespace ferrule {
namespace {

// The sizes of the structs that may grow, as first released.
constexpr std::size_t first_options_bytes =
    offsetof(ferrule_compile_options, context) + sizeof(void*);
constexpr std::size_t first_graph_bytes = offsetof(ferrule_graph, output_count) + sizeof(size_t);

/// A caller's struct, from whichever release's header, as this release declares it.
template <typename Struct>
Struct in_this_release(const Struct* given, std::size_t first_bytes, std::string_view name) {
  Struct own{};
  if (given == nullptr) return own;
  const std::size_t size = given->struct_size == 0 ? first_bytes : given->struct_size;
  constexpr std::size_t max_struct_bytes = 4096;
  require(size >= first_bytes && size <= max_struct_bytes,
          "'{}' has a struct_size of {}; set it to the struct's sizeof", name, size);
  const std::size_t known = std::min(size, sizeof own);
  const auto* bytes = reinterpret_cast<const unsigned char*>(given);
  require(std::all_of(bytes + known, bytes + size, [](unsigned char byte) { return byte == 0; }),
          "'{}' sets a member that this release of Ferrule lacks; install a later one", name);
  std::memcpy(&own, given, known);
  return own;
}

void require_consent(bool answer, std::string_view callback) {
  require(answer, "the {} callback stopped the compilation", callback);
}

std::vector<Tensor> read_sample(const ferrule_compile_options& given, std::span<const Port> ports,
                                std::int64_t index) {
  std::vector<ferrule_tensor> views(ports.size());
  require_consent(given.calibration->read(given.context, index, views.data()), "calibration");
  std::vector<Tensor> sample(ports.size());
  for (std::size_t i = 0; i < ports.size(); ++i) {
    check_input(ports[i], dtype_of(views[i]), shape_of(views[i]));
    copy_into(sample[i], views[i]);
  }
  return sample;
}

Samples open_calibration(const ferrule_compile_options& given, std::span<const Port> ports) {
  const PortViews views(ports);
  std::int64_t count = 0;
  require_consent(given.calibration->open(given.context, views.data(), views.size(), &count),
                  "calibration");
  require(count > 0, "calibration needs at least one sample, not {}", count);
  Samples samples{count, [&given, inputs = std::vector(ports.begin(), ports.end())](
                             std::int64_t index) { return read_sample(given, inputs, index); }};
  if (given.sequence_starts != nullptr) {
    std::size_t size = 0;
    const std::int64_t* starts = given.sequence_starts(given.context, &size);
    if (size > 0) samples.file_starts.assign(non_null(starts, "sequence_starts"), starts + size);
    require(std::ranges::is_sorted(samples.file_starts),
            "the sequences' starts must be in ascending order");
  }
  return samples;
}

/// The first release's members stand for some of the settings.
CompileSettings settings_of(const ferrule_compile_options& given) {
  CompileSettings settings{
      .target = given.target != nullptr ? given.target : "",
      .hosts = strings_of(given.hosts, given.host_count, "hosts"),
      .ranges = given.ranges != nullptr ? given.ranges : "",
      .float_layers = strings_of(given.float_layers, given.float_layer_count, "float_layers"),
      .layer_outputs = given.keep_tensors ? "kept" : ""};
  require(std::isfinite(given.goal_sqnr_db), "the goal for SQNR must be a number of dB");
  if (given.goal_sqnr_db > 0) settings.goal_sqnr_db = given.goal_sqnr_db;
  for (const std::string& text : strings_of(given.settings, given.setting_count, "settings")) {
    assign(settings, text);
  }
  return settings;
}

ImportOptions import_options_of(const ferrule_compile_options& given) {
  ImportOptions options;
  for (std::size_t i = 0; i < given.fixed_input_count; ++i) {
    const ferrule_fixed_input& input = non_null(given.fixed_inputs, "fixed_inputs")[i];
    const std::string name = non_null(input.name, "name");
    require(!options.shapes.contains(name) && !options.bindings.contains(name),
            "input '{}' is fixed twice; give it one shape or one value", name);
    if (input.value.data != nullptr) {
      copy_into(options.bindings[name], input.value);
    } else {
      const std::span<const std::int64_t> shape = shape_of(input.value);
      options.shapes[name].assign(shape.begin(), shape.end());
    }
  }
  for (std::size_t i = 0; i < given.dimension_count; ++i) {
    const auto& [name, min, max] = non_null(given.dimensions, "dimensions")[i];
    require(options.dimensions.emplace(non_null(name, "name"), ir::Range{min, max}).second,
            "the dimension '{}' is given twice", name);
  }
  return options;
}

/// The result refers to `given`.
CompileOptions options_of(const ferrule_compile_options& given) {
  CompileOptions options{.settings = settings_of(given), .inputs = import_options_of(given)};
  if (given.like != nullptr) options.like = contents_of(*given.like).get();
  if (const auto& [mean, deviation, count] = given.camera; count > 0) {
    options.camera = {{non_null(mean, "mean"), mean + count},
                      {non_null(deviation, "std"), deviation + count}};
  }
  if (given.calibration != nullptr) {
    non_null(given.calibration->open, "open");
    non_null(given.calibration->read, "read");
    options.simulator = open_device("sim");
    options.calibration = [&given](std::span<const Port> ports) {
      return open_calibration(given, ports);
    };
  }
  if (given.progress != nullptr) {
    options.progress = [&given](std::string_view stage, std::int64_t done, std::int64_t total) {
      require_consent(given.progress(given.context, std::string(stage).c_str(), done, total),
                      "progress");
    };
  }
  return options;
}

}  // namespace
}  // namespace ferrule

ferrule_status ferrule_compile(const char* path, const ferrule_compile_options* options,
                               ferrule_bundle** bundle, ferrule_error** error) {
  using namespace ferrule;
  return guarded(error, [&] {
    *non_null(bundle, "bundle") = nullptr;
    const auto given = in_this_release(options, first_options_bytes, "options");
    *bundle = make_handle(compile(non_null(path, "path"), options_of(given)));
  });
}

ferrule_status ferrule_compile_graph(const ferrule_graph* graph,
                                     const ferrule_compile_options* options,
                                     ferrule_bundle** bundle, ferrule_error** error) {
  using namespace ferrule;
  return guarded(error, [&] {
    *non_null(bundle, "bundle") = nullptr;
    const auto given = in_this_release(options, first_options_bytes, "options");
    CompileOptions all = options_of(given);
    const onnx::Model model =
        model_of(in_this_release(non_null(graph, "graph"), first_graph_bytes, "graph"), all.inputs);
    *bundle = make_handle(compile(model, all));
  });
}
