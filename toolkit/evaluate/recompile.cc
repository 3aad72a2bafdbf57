#include "toolkit/evaluate/recompile.h"

#include <sched.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.h"
#include "devices/devices.h"
#include "runtime/bundle_file.h"
#include "runtime/ports.h"

namespace ferrule {
namespace {

/// Each holds a copy of the model's memory, and so more need --jobs.
constexpr int max_default_workers = 16;

}  // namespace

bool Recompiler::has_model() const { return !request_.model.ends_with(".frl"); }

/// With the bundle's states, and the ranges of its open dimensions, unless the user gave any.
CompileRequest Recompiler::base_request() const {
  CompileRequest request = request_;
  std::vector<Port> ports = bundle_.inputs;
  for (const auto& [input, output] : bundle_.states) {
    request.settings.states.push_back(input.name + "=" + output.name);
    ports.push_back(input);
  }
  auto& dimensions = request.fixed_inputs.dimensions;
  const bool needs_ranges = bundle_.recipe.has_rows || !bundle_.states.empty();
  if (!needs_ranges || !dimensions.empty() || request.model.ends_with(".ir")) return request;
  std::set<std::string> seen;
  for (const Port& port : ports) {
    for (const PortDimension& dimension : port.shape) {
      const bool is_symbol = dimension.name.find_first_of(" (") == std::string::npos;
      if (is_static(dimension) || !is_symbol || !seen.insert(dimension.name).second) continue;
      dimensions.push_back({dimension.name, dimension.min, dimension.max});
    }
  }
  return request;
}

std::shared_ptr<const Bundle> Recompiler::reference() const {
  return has_model() ? in_float(false) : taking_the_data(load_bundle(request_.model));
}

std::shared_ptr<const Bundle> Recompiler::with_tensors_kept() const {
  require(has_model(),
          "to see a bundle's layers, its model is compiled again; give --reference that model "
          "rather than the bundle {}",
          request_.model);
  CompileRequest request = base_request();
  request.like = &bundle_;
  request.settings.layer_outputs = "kept";
  return taking_the_data(compile_model(request).bundle);
}

std::vector<LayerError> Recompiler::layer_errors(int workers, int threads) const {
  require(
      !bundle_.recipe.ranges.empty(),
      "the bundle wasn't quantized by Ferrule, so its layers have no float form to compare with");
  const std::shared_ptr<const Bundle> model = with_tensors_kept();
  const std::shared_ptr<const Bundle> reference = in_float(true);
  const std::unique_ptr<Device> device = open_device("sim");
  std::vector<Evaluator> evaluators(workers);
  for (Evaluator& evaluator : evaluators) {
    evaluator = {device->load(model, {threads}), device->load(reference, {threads})};
  }
  const std::size_t own_outputs = bundle_.outputs.size();
  std::vector<LayerError> errors =
      measure_layer_errors(*model, *reference, own_outputs, evaluators, data_, request_.progress);

  const std::shared_ptr<const Bundle> isolated = with_layers_isolated();
  for (Evaluator& evaluator : evaluators) evaluator = {device->load(isolated, {threads})};
  measure_own_errors(errors, *isolated, own_outputs, evaluators, data_, request_.progress);
  return errors;
}

std::shared_ptr<const Bundle> Recompiler::with_layers_isolated() const {
  CompileRequest request = base_request();
  request.like = &bundle_;
  request.settings.target = "cpu";
  request.settings.hosts = {"native"};
  request.settings.layer_outputs = "isolated";
  return taking_the_data(compile_model(request).bundle);
}

std::shared_ptr<const Bundle> Recompiler::in_float(bool keep_tensors) const {
  CompileRequest request = base_request();
  request.settings.target = "cpu";
  request.camera_mean = bundle_.recipe.camera_mean;
  request.camera_std = bundle_.recipe.camera_std;
  if (keep_tensors) {
    request.settings.layer_outputs = bundle_.recipe.has_rows    ? "rows"
                                     : bundle_.recipe.is_fitted ? "kept"
                                                                : "unfitted";
  }
  return taking_the_data(compile_model(request).bundle);
}

std::shared_ptr<const Bundle> Recompiler::taking_the_data(Bundle other) const {
  const std::vector<Tensor> sample = data_.get(0);
  try {
    check_inputs(other.inputs, sample);
  } catch (const Error& error) {
    fail("the reference {} doesn't take the bundle's inputs: {}{}", request_.model, error.what(),
         other.inputs.size() > sample.size() ? "; repeat any --bind that compile was given" : "");
  }
  return std::make_shared<const Bundle>(std::move(other));
}

int default_workers(int threads, const Samples& data) {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  const std::int64_t useful = std::min<std::int64_t>(CPU_COUNT(&cores) / threads, data.count);
  return static_cast<int>(std::clamp<std::int64_t>(useful, 1, max_default_workers));
}

}  // namespace ferrule
