// What a caller asks of the compiler, and what that comes to once defaults are filled in.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/progress.h"
#include "compiler/host/cpu_model.h"
#include "compiler/import/options.h"
#include "compiler/quantize/camera.h"
#include "compiler/quantize/quantize.h"
#include "compiler/settings/settings.h"
#include "hw/targets/target.h"
#include "runtime/device.h"
#include "runtime/samples.h"

namespace ferrule {

struct CompileOptions {
  CompileSettings settings;
  SampleSource calibration;  ///< Without it or saved ranges, a float model stays float.
  ImportOptions inputs;
  std::optional<PixelNormalisation> camera;  ///< Makes the image input take uint8 NHWC pixels.
  /// An earlier bundle of the model. Its target, hosts, ranges, float layers and camera serve where
  /// the members above give none.
  const Bundle* like = nullptr;
  /// Runs a calibrated bundle, to check it against the float model. Needed with `calibration`.
  std::shared_ptr<Device> simulator;
  Progress progress = ignore_progress;
};

/// How far a graph is rewritten for the accelerator before it is quantized: not at all, by
/// `fit_to_jobs`, or by `fit_to_rows` too. A float model's kept tensors match a bundle's only if
/// both went as far.
enum class Fitting { none, jobs, rows };

struct ResolvedOptions {
  Target target;
  std::vector<host::CpuModel> cpus;
  QuantizeOptions quantization;
  LayerOutputs layer_outputs = LayerOutputs::none;
  Fitting fitting = Fitting::jobs;
  std::optional<PixelNormalisation> camera;
};

/// Reads the files that the settings name, and refuses a value that makes no sense.
ResolvedOptions resolve(const CompileOptions& options);

}  // namespace ferrule
