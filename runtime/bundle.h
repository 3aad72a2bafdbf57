// A compiled model, in memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/dtype.h"
#include "base/file.h"
#include "hw/isa/hardware.h"
#include "runtime/accelerator.h"
#include "runtime/lengths.h"
#include "runtime/tensor.h"
#include "runtime/vision/preprocessing.h"

namespace ferrule {

/// Steps hand tensors to each other through numbered slots, each written once in a run.
using Slot = std::int64_t;

/// One dimension of a model's input or output.
struct PortDimension {
  std::string name;  ///< The symbolic expression; empty if static, when min equals max.
  std::int64_t min = 0;
  std::int64_t max = 0;  ///< The largest int64 if unbounded.
};

/// One of the model's inputs or outputs.
struct Port {
  std::string name;
  DType dtype = DType::float32;
  std::vector<PortDimension> shape;
  Slot slot = 0;
};

/// A call of one function in the host code; see host_abi.h.
struct HostStep {
  std::string symbol;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<DType> output_dtypes;
  std::vector<std::string> failures;  ///< The message for each status from 1 up.
  double estimated_seconds = 0;       ///< See `Bundle::host_timing`. Sizes are as for a `Layer`.
};

/// A dense tensor that a job reads or writes in the aperture.
struct JobPort {
  Slot slot = 0;
  std::int64_t address = 0;
  DType dtype = DType::int8;
  Extents shape;
};

std::int64_t size_bytes(const JobPort& port);

/// One accelerator job. If the inputs' first dimensions are n times their ports', it runs n times
/// and the outputs are concatenated.
struct JobStep {
  Program program;
  std::vector<JobPort> inputs;
  std::vector<JobPort> outputs;
  std::vector<std::int32_t> layer_of_instruction;  ///< Indices into `Bundle::layers`.

  /// A vector of int64, if the program has rules. Ports have their largest sizes all the same.
  std::optional<Slot> lengths;
  std::vector<LengthRule> length_rules;
};

using Step = std::variant<HostStep, JobStep>;

/// A shared object with every host step's function, for one kind of CPU.
struct HostCode {
  std::string cpu;                    ///< Such as "x86-64-v3".
  std::string architecture;           ///< "x86_64", "aarch64" or "armv7".
  std::vector<std::string> features;  ///< What the CPU must have to run it.
  Bytes library;
};

/// What the accelerator needs: `image` holds programs and weights, and starts the aperture.
struct AcceleratorImage {
  isa::Hardware hardware;
  double clock_mhz = 0;
  std::int64_t aperture_bytes = 0;
  Bytes image;
};

/// A piece of the model in the user's own terms, for reports and faults. Figures are for one
/// inference, with a job's lengths at their longest, and other open dimensions at their smallest
/// positive size.
struct Layer {
  std::string name;       ///< The model's name for its main node.
  std::string operation;  ///< Such as "conv 3x3/2 + add".
  bool on_accelerator = false;
  std::string reason;  ///< Why it is on the host.
  std::int64_t macs = 0;
  std::int64_t estimated_cycles = 0;
  std::string tiling;  ///< How the accelerator cuts up the work, such as "14x56 x 64 channels".
  std::int64_t read_bytes = 0;     ///< By the accelerator, from memory, instructions apart.
  std::int64_t written_bytes = 0;  ///< Likewise.
  std::string display_name;  ///< Its author's name for it, such as "layer2.0.conv1", if known.
  bool is_wide = false;      ///< Whether its result is int16.
  std::int64_t widening_cycles = 0;  ///< What that adds to its own and its readers' cycles.

  /// The name to show to users.
  const std::string& shown_name() const { return display_name.empty() ? name : display_name; }
};

/// The CPU for which the host steps' times were estimated.
struct HostTiming {
  std::string cpu;
  double clock_mhz = 0;
  double bytes_per_second = 0;  ///< Between the CPU and its memory.
};

/// What it takes, beside the model, to compile the same arithmetic again without data.
struct Recipe {
  std::string ranges;  ///< The text of a ranges file; empty if the compiler didn't calibrate.
  std::vector<std::string> float_layers;  ///< Those named, and those that an accuracy goal chose.
  std::vector<float> camera_mean;         ///< Empty unless the input became a camera's pixels.
  std::vector<float> camera_std;
  bool is_fitted = false;  ///< Whether `ranges` are of a graph that was rewritten to fit jobs.
  bool has_rows = false;   ///< Likewise, to fit the row unit.
};

/// A tensor that a session keeps: one run's output is the next run's input. It starts as zeros,
/// with each dimension at its least. A cache that jobs keep in their own memory is a state without
/// elements, which has its length.
struct State {
  Port input, output;
};

/// How a detector's outputs hold its boxes; see vision/heads.h. The values are stored.
enum class Head : std::uint8_t { none, yolov5, yolov8, yolox, detr, boxes };

struct Bundle {
  std::string target;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<State> states;  ///< Their ports aren't among those above.
  std::vector<Step> steps;

  std::vector<HostCode> hosts;  ///< The first that the CPU can run is used.
  Tensor host_constants;        ///< uint8, shared by all hosts.
  std::int64_t symbol_count = 0;
  std::optional<AcceleratorImage> accelerator;

  std::vector<Layer> layers;
  std::string ir;  ///< The printed graph, without weights.
  std::optional<Preprocessing> preprocessing;
  std::vector<std::string> labels;
  Recipe recipe;
  Head head = Head::none;                 ///< Only with `preprocessing`.
  std::optional<HostTiming> host_timing;  ///< Release 1 made no estimate.
};

/// Refuses a bundle in which a slot, address, size or index is out of range, or a slot is read
/// before it is written. Host code and instructions are beyond its sight.
void verify(const Bundle& bundle);

/// Whether a job's work depends on the lengths of a run.
bool has_lengths(const Bundle& bundle);

/// One more than the largest slot of a verified bundle.
std::int64_t slot_count(const Bundle& bundle);

}  // namespace ferrule
