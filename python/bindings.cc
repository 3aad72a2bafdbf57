// The extension under the package. ferrule/lib/_core.pyi states its interface; reports cross as
// JSON.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <chrono>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "devices/devices.h"
#include "python/arrays.h"
#include "runtime/bundle_file.h"
#include "toolkit/evaluate/recompile.h"
#include "toolkit/loader/photo_options.h"
#include "toolkit/report/html.h"
#include "toolkit/report/json.h"

namespace nb = nanobind;

namespace ferrule::python {
namespace {

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// Throws what a signal's handler raises. Waiting for the GIL can take milliseconds, so it looks
/// only now and then.
class SignalCheck {
 public:
  template <typename... Ignored>
  void operator()(Ignored...) {
    constexpr auto interval = std::chrono::milliseconds(50);
    if (Clock::now() - last_ < interval) return;
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    last_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point last_ = Clock::now();
};

struct SharedBundle {
  explicit SharedBundle(Bundle bundle, SelfCheck found = {})
      : contents(std::make_shared<const Bundle>(std::move(bundle))), check(std::move(found)) {}

  std::shared_ptr<const Bundle> contents;
  SelfCheck check;
  std::shared_ptr<ApertureIndex> apertures = std::make_shared<ApertureIndex>();
};

CompileRequest make_request(
    const std::filesystem::path& model, const std::map<std::string, Extents>& shapes,
    const std::map<std::string, RawInput>& bindings,
    const std::map<std::string, std::tuple<std::int64_t, std::int64_t>>& ranges) {
  CompileRequest request{.model = model, .progress = SignalCheck()};
  FixedInputs& fixed = request.fixed_inputs;
  fixed.shapes.assign(shapes.begin(), shapes.end());
  for (const auto& [name, raw] : bindings) fixed.bindings.emplace_back(name, tensor_in(raw));
  for (const auto& [name, range] : ranges) {
    fixed.dimensions.push_back({name, std::get<0>(range), std::get<1>(range)});
  }
  return request;
}

SharedBundle compile(CompileRequest request, const std::optional<std::vector<Batch>>& calibration,
                     std::vector<std::string> labels, const PhotoOptions& options, bool is_camera) {
  const PhotoDescription photos = resolve(options);
  if (is_camera) take_pixels(request, photos);
  if (calibration) {
    request.calibration = [&](std::span<const Port> ports) {
      return samples_in(*calibration, ports, DynamicBatch::split);
    };
  }
  const nb::gil_scoped_release unlocked;
  auto [bundle, check] = compile_model(request);
  add_descriptions(bundle, photos, std::move(labels));
  return SharedBundle(std::move(bundle), std::move(check));
}

std::unique_ptr<Session> open_session(const SharedBundle& bundle, const std::string& device,
                                      const std::string& key_file, const SessionOptions& session) {
  DeviceOptions options{.key_file = key_file};
  if (device_or_default(device) == "rtl") options.rtl = sim::RtlOptions{.heartbeat = SignalCheck()};
  return open_device(device, options)->load(bundle.contents, session);
}

/// What a run gave, for reports.
struct Run {
  std::shared_ptr<const Bundle> bundle;
  std::string device;
  Measurement measurement;
};

class LoadedModel {
 public:
  LoadedModel(const SharedBundle& bundle, const std::string& device, const std::string& key_file,
              int threads, bool profile)
      : bundle_(bundle.contents),
        device_(device_or_default(device)),
        session_(open_session(bundle, device, key_file,
                              {threads, profile, bundle.apertures.get(), device_})) {}

  Run run(const Batch& inputs) {
    const nb::gil_scoped_release unlocked;
    const Samples samples = samples_in({&inputs, 1}, bundle_->inputs, DynamicBatch::whole);
    return {bundle_, device_, measure(*bundle_, *session_, samples, {}, SignalCheck())};
  }

  LoadedModel(const LoadedModel&) = delete;
  LoadedModel& operator=(const LoadedModel&) = delete;
  ~LoadedModel() { close(); }

  void submit(const Batch& inputs) {
    const nb::gil_scoped_release unlocked;
    const Samples samples = samples_in({&inputs, 1}, bundle_->inputs, DynamicBatch::whole);
    require(samples.count == 1, "the arrays hold {} samples; submit each by itself", samples.count);
    session_->queue().submit({samples.get(0)});
  }

  void submit_frame(const RawInput& frame, std::uint8_t format, float min_score,
                    float max_overlap) {
    const nb::gil_scoped_release unlocked;
    session_->queue().submit(
        {{tensor_in(frame)}, FrameOptions{PixelFormat{format}, {min_score, max_overlap}}});
  }

  std::vector<RawOutput> wait() {
    const std::vector<Tensor> tensors = oldest().outputs;
    std::vector<RawOutput> outputs(tensors.size());
    std::ranges::transform(tensors, outputs.begin(), raw_output);
    return outputs;
  }

  auto wait_frame() {
    std::vector<std::tuple<float, float, float, float, float, std::int32_t>> found;
    for (const auto& [box, score, index] : oldest().detections)
      found.emplace_back(box.left, box.top, box.right, box.bottom, score, index);
    return found;
  }

  void reset() { session_->reset(); }
  void cancel() { session_->queue().cancel(); }

  /// The session's threads may need the GIL to end. Nothing else may be called afterwards.
  void close() {
    const nb::gil_scoped_release unlocked;
    session_.reset();
  }

 private:
  RunResult oldest() {
    const nb::gil_scoped_release unlocked;
    return session_->queue().wait();
  }

  std::shared_ptr<const Bundle> bundle_;
  std::string device_;
  std::unique_ptr<Session> session_;
};

using Powers = std::vector<std::optional<std::tuple<double, double>>>;

/// The report, and for each output its sums of squares of signal and noise.
std::tuple<std::string, Powers> evaluate_on(const SharedBundle& bundle,
                                            const SharedBundle* reference,
                                            const std::vector<Batch>& data, const Truth& truth,
                                            const std::string& device,
                                            const std::string& key_file) {
  const nb::gil_scoped_release unlocked;
  const Samples samples = samples_in(data, bundle.contents->inputs, DynamicBatch::split);
  Evaluator evaluator{open_session(bundle, device, key_file, {})};
  if (reference != nullptr) evaluator.reference = open_session(*reference, "sim", "", {});
  const Evaluation found =
      evaluate(*bundle.contents, {&evaluator, 1}, samples, truth, SignalCheck(),
               {.in_flight = is_simulator(device) ? 1 : max_pending_runs});
  Powers powers(found.noises.size());
  for (std::size_t i = 0; i < powers.size(); ++i) {
    if (const auto& noise = found.noises[i]) powers[i] = {noise->signal, noise->noise};
  }
  return {findings_json({found}), powers};
}

std::vector<LayerError> find_layer_errors(const SharedBundle& bundle, const CompileRequest& request,
                                          const std::vector<Batch>& data) {
  const nb::gil_scoped_release unlocked;
  const Samples samples = samples_in(data, bundle.contents->inputs, DynamicBatch::split);
  require(samples.count > 0, "the data holds no samples");
  return Recompiler(*bundle.contents, request, samples).layer_errors(1, 1);
}

const char* class_of(const Error& error) {
  if (error.kind() == ErrorKind::check) return "AccuracyError";
  switch (error.device_failure()) {
    case DeviceFailure::hang: return "HangError";
    case DeviceFailure::lost_connection: return "LostConnectionError";
    case DeviceFailure::job_fault: return "JobFaultError";
    default: return error.kind() == ErrorKind::device ? "DeviceError" : "InputError";
  }
}

void raise_in_python(const std::exception_ptr& failure, void*) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("ferrule._errors").attr(class_of(error));
    PyErr_SetString(type.ptr(), printable_lines(error.what()).c_str());
  }
}

void bind_bundle(nb::module_& core) {
  nb::class_<SharedBundle>(core, "Bundle")
      .def_static(
          "load", [](const std::filesystem::path& path) { return SharedBundle(load_bundle(path)); },
          WithoutGil())
      .def_static("parse",
                  [](const nb::bytes& file) {
                    return SharedBundle(
                        parse_bundle({static_cast<const std::byte*>(file.data()), file.size()}));
                  })
      .def("serialize",
           [](const SharedBundle& self) {
             const Bytes file = serialize_bundle(*self.contents);
             return nb::bytes(file.data(), file.size());
           })
      .def(
          "save",
          [](const SharedBundle& self, const std::filesystem::path& path) {
            save_bundle(path, *self.contents);
          },
          WithoutGil())
      .def("camera",
           [](const SharedBundle& self) {
             return std::tuple(self.contents->recipe.camera_mean, self.contents->recipe.camera_std);
           })
      .def("labels", [](const SharedBundle& self) { return self.contents->labels; })
      .def("ranges", [](const SharedBundle& self) { return self.contents->recipe.ranges; })
      .def("report", [](const SharedBundle& self) { return bundle_json(*self.contents, {}); })
      .def("warnings",
           [](const SharedBundle& self) {
             std::vector<std::string> lines(self.check.warnings.size());
             std::ranges::transform(self.check.warnings, lines.begin(), printable);
             return lines;
           })
      .def("summary",
           [](const SharedBundle& self) { return summary_report(*self.contents, self.check); });
}

void bind_compiler(nb::module_& core) {
  nb::class_<CompileRequest>(core, "Request")
      .def(nb::new_(&make_request))
      .def("assign",
           [](CompileRequest& self, const std::string& text) { assign(self.settings, text); })
      .def_rw("camera_mean", &CompileRequest::camera_mean)
      .def_rw("camera_std", &CompileRequest::camera_std);
  std::vector<std::string> names;
  names.reserve(compile_settings.size());
  for (const Setting& setting : compile_settings) names.emplace_back(setting.name);
  core.attr("setting_names") = names;
  nb::class_<PhotoOptions>(core, "PhotoOptions")
      .def(nb::init())
      .def_rw("preprocess", &PhotoOptions::preprocess)
      .def_rw("resize", &PhotoOptions::resize)
      .def_rw("crop", &PhotoOptions::crop)
      .def_rw("letterbox", &PhotoOptions::letterbox)
      .def_rw("pad", &PhotoOptions::pad)
      .def_rw("place", &PhotoOptions::place)
      .def_rw("bgr", &PhotoOptions::bgr)
      .def_rw("mean", &PhotoOptions::mean)
      .def_rw("std", &PhotoOptions::std)
      .def_rw("detect", &PhotoOptions::detect);
  core.def("compile", &compile, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
}

void bind_running(nb::module_& core) {
  nb::class_<Run>(core, "Run")
      .def("outputs",
           [](const Run& self) {
             std::vector<RawOutput> outputs(self.measurement.outputs.size());
             std::ranges::transform(self.measurement.outputs, outputs.begin(), raw_output);
             return outputs;
           })
      .def("report",
           [](const Run& self) { return run_json(*self.bundle, self.measurement, {self.device}); })
      .def("trace",
           [](const Run& self) { return trace_json(*self.bundle, self.measurement.profile); })
      .def("page", [](const Run& self, const std::string& title) {
        return html_report(*self.bundle, {title, self.device, self.measurement});
      });
  nb::class_<LoadedModel>(core, "Model")
      .def(nb::init<const SharedBundle&, const std::string&, const std::string&, int, bool>(),
           WithoutGil())
      .def("run", &LoadedModel::run)
      .def("submit", &LoadedModel::submit)
      .def("submit_frame", &LoadedModel::submit_frame)
      .def("wait", &LoadedModel::wait)
      .def("wait_frame", &LoadedModel::wait_frame)
      .def("reset", &LoadedModel::reset, WithoutGil())
      .def("cancel", &LoadedModel::cancel)
      .def("close", &LoadedModel::close);
  core.attr("max_pending") = max_pending_runs;
  core.def("program", &program_device, WithoutGil());
  core.def("evaluate", &evaluate_on, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg());
  core.def("sqnr_db", [](double signal, double noise) { return Noise{signal, noise}.sqnr_db(); });
  core.def("layer_errors", [](const SharedBundle& bundle, const CompileRequest& request,
                              const std::vector<Batch>& data) {
    return findings_json({.layers = find_layer_errors(bundle, request, data)});
  });
}

}  // namespace
}  // namespace ferrule::python

NB_MODULE(_core, core) {
  using namespace ferrule::python;
  nb::register_exception_translator(raise_in_python);
  core.attr("version") = FERRULE_VERSION;
  core.def("write_file", [](const std::filesystem::path& path, const nb::bytes& contents) {
    ferrule::write_file(path, std::string_view(contents.c_str(), contents.size()));
  });
  bind_bundle(core);
  bind_compiler(core);
  bind_running(core);
}
