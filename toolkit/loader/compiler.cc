#include "toolkit/loader/compiler.h"

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <memory>

#include "api/c_types.h"
#include "base/error.h"
#include "runtime/bundle_file.h"
#include "toolkit/loader/module.h"

namespace ferrule {
namespace {

/// What the callbacks work with. An exception waits here while the compiler unwinds.
struct Context {
  const CompileRequest& request;
  Samples samples;
  std::vector<Tensor> sample;
  std::exception_ptr failure;
};

template <typename Body>
bool attempt(void* pointer, Body body) {
  auto& context = *static_cast<Context*>(pointer);
  try {
    body(context);
    return true;
  } catch (...) {
    context.failure = std::current_exception();
    return false;
  }
}

bool open_samples(void* pointer, const ferrule_port* inputs, size_t input_count, int64_t* samples) {
  return attempt(pointer, [&](Context& context) {
    std::vector<Port> ports(input_count);
    std::ranges::transform(std::span(inputs, input_count), ports.begin(), port_of);
    context.samples = context.request.calibration(ports);
    *samples = context.samples.count;
  });
}

bool read_sample(void* pointer, int64_t index, ferrule_tensor* inputs) {
  return attempt(pointer, [&](Context& context) {
    context.sample = context.samples.get(index);
    std::ranges::transform(context.sample, inputs, view_of);
  });
}

const int64_t* sequence_starts(void* pointer, size_t* count) {
  const Samples& samples = static_cast<Context*>(pointer)->samples;
  *count = samples.file_starts.size();
  return samples.file_starts.data();
}

bool show_progress(void* pointer, const char* stage, int64_t done, int64_t total) {
  return attempt(pointer, [&](Context& context) { context.request.progress(stage, done, total); });
}

constexpr ferrule_calibration calibration = {open_samples, read_sample};

/// Calls a function of the C API, and throws its error or the callback's that caused it.
template <typename Function, typename... Arguments>
void call(const Module& library, const Context& context, Function function,
          Arguments... arguments) {
  ferrule_error* error = nullptr;
  const ferrule_status status = function(arguments..., &error);
  if (status == FERRULE_OK) return;
  const std::string message = FERRULE_IMPORT(library, ferrule_error_message)(error);
  FERRULE_IMPORT(library, ferrule_error_free)(error);
  if (context.failure) std::rethrow_exception(context.failure);
  throw Error(static_cast<ErrorKind>(status), message);
}

using Handle = std::unique_ptr<ferrule_bundle, void (*)(ferrule_bundle*)>;

/// Likewise, for a function that makes a bundle.
template <typename Function, typename... Arguments>
Handle make(const Module& library, const Context& context, Function function,
            Arguments... arguments) {
  ferrule_bundle* bundle = nullptr;
  call(library, context, function, arguments..., &bundle);
  return {bundle, FERRULE_IMPORT(library, ferrule_bundle_free)};
}

std::vector<ferrule_fixed_input> views_of(const FixedInputs& inputs) {
  std::vector<ferrule_fixed_input> views;
  views.reserve(inputs.shapes.size() + inputs.bindings.size());
  for (const auto& [name, shape] : inputs.shapes) {
    views.push_back({name.c_str(), {.rank = shape.size(), .shape = shape.data()}});
  }
  for (const auto& [name, value] : inputs.bindings) views.push_back({name.c_str(), view_of(value)});
  return views;
}

Handle compile_in(const Module& library, Context& context) {
  const CompileRequest& request = context.request;
  const std::vector<std::string> assignments = to_assignments(request.settings);
  const std::vector<const char*> settings = c_strings(assignments);
  const std::vector<ferrule_fixed_input> fixed = views_of(request.fixed_inputs);
  std::vector<ferrule_dimension> dimensions;
  dimensions.reserve(request.fixed_inputs.dimensions.size());
  for (const auto& [name, min, max] : request.fixed_inputs.dimensions) {
    dimensions.push_back({name.c_str(), min, max});
  }
  require(request.camera_mean.size() == request.camera_std.size(),
          "the camera has {} means, but {} deviations", request.camera_mean.size(),
          request.camera_std.size());
  Handle like(nullptr, nullptr);
  if (request.like != nullptr) {
    const Bytes file = serialize_bundle(*request.like);
    like = make(library, context, FERRULE_IMPORT(library, ferrule_bundle_parse), file.data(),
                file.size());
  }
  const ferrule_compile_options options{
      .struct_size = sizeof(ferrule_compile_options),
      .fixed_inputs = fixed.data(),
      .fixed_input_count = fixed.size(),
      .dimensions = dimensions.data(),
      .dimension_count = dimensions.size(),
      .calibration = request.calibration ? &calibration : nullptr,
      .camera = {request.camera_mean.data(), request.camera_std.data(), request.camera_mean.size()},
      .like = like.get(),
      .progress = show_progress,
      .context = &context,
      .settings = settings.data(),
      .setting_count = settings.size(),
      .sequence_starts = sequence_starts};
  return make(library, context, FERRULE_IMPORT(library, ferrule_compile), request.model.c_str(),
              &options);
}

SelfCheck check_of(const Module& library, const ferrule_bundle* bundle) {
  SelfCheck check;
  std::size_t count = 0;
  const auto* outputs = FERRULE_IMPORT(library, ferrule_bundle_accuracy)(bundle, &count);
  for (const auto& [name, samples, sqnr_db, classified, agreeing] : std::span(outputs, count)) {
    check.outputs.push_back({name, samples, sqnr_db, classified, agreeing});
  }
  const auto* warnings = FERRULE_IMPORT(library, ferrule_bundle_warnings)(bundle, &count);
  check.warnings.assign(warnings, warnings + count);
  return check;
}

}  // namespace

Compilation compile_model(const CompileRequest& request) {
  const Module library(FERRULE_COMPILER_MODULE, "compile models");
  Context context{request};
  Handle compiled = compile_in(library, context);

  void* data = nullptr;
  std::size_t size_bytes = 0;
  call(library, context, FERRULE_IMPORT(library, ferrule_bundle_serialize), compiled.get(), &data,
       &size_bytes);
  const std::unique_ptr<void, void (*)(void*)> file(data, std::free);
  SelfCheck check = check_of(library, compiled.get());
  compiled.reset();
  return {parse_bundle({static_cast<const std::byte*>(data), size_bytes}), std::move(check)};
}

}  // namespace ferrule
