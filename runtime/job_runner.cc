#include "runtime/job_runner.h"

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "base/error.h"
#include "hw/isa/fault.h"

namespace ferrule {
namespace {

/// How many times the job must run to get through its inputs.
std::int64_t count_runs(const JobStep& step, std::span<const Tensor> slots) {
  if (step.inputs.empty()) return 1;
  const JobPort& first = step.inputs.front();
  const std::int64_t runs = slots[first.slot].size_bytes() / size_bytes(first);
  for (const JobPort& port : step.inputs) {
    const Tensor& input = slots[port.slot];
    if (input.dtype() != port.dtype ||
        input.size_bytes() != checked_multiply(runs, size_bytes(port))) {
      fail("an accelerator job expected {} of {}, found {}; compile the model again with --shape",
           runs, describe(port.dtype, port.shape), describe(input.dtype(), input.shape()));
    }
  }
  return runs;
}

void write(DeviceMemory& memory, std::int64_t address, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  std::ranges::copy(bytes, memory.bytes().begin() + address);
  memory.sync_to_device(address, std::ssize(bytes));
}

void copy_unless_in_place(const std::byte* from, std::int64_t size_bytes, std::byte* to) {
  if (from != to) std::copy_n(from, size_bytes, to);
}

}  // namespace

std::shared_ptr<SharedAperture> load_weights(const Bundle& bundle,
                                             std::shared_ptr<Accelerator> accelerator) {
  const AcceleratorImage& needs = *bundle.accelerator;
  isa::require_same(needs.hardware, accelerator->hardware());
  const std::int64_t shared_bytes = shared_bytes_of(bundle);
  auto aperture =
      std::make_shared<SharedAperture>(std::move(accelerator), needs.aperture_bytes, shared_bytes);
  write(SharedAperture::Tenant(aperture).memory(), 0, std::span(needs.image).first(shared_bytes));
  return aperture;
}

JobRunner::JobRunner(const Bundle& bundle, std::shared_ptr<SharedAperture> aperture)
    : bundle_(bundle),
      tenant_(std::move(aperture)),
      image_bytes_(std::ssize(bundle.accelerator->image)) {
  const AcceleratorImage& needs = *bundle.accelerator;
  const std::unique_lock turn = tenant_.take_turn();
  const std::int64_t shared_bytes = shared_bytes_of(bundle);
  write(aperture_, shared_bytes, std::span(needs.image).subspan(shared_bytes));
  for (const Step& step : bundle.steps) {
    const auto* job = std::get_if<JobStep>(&step);
    if (job == nullptr || !job->lengths) continue;
    const auto program =
        std::span(needs.image)
            .subspan(job->program.address, job->program.length * isa::instruction_bytes);
    adapted_[job].instructions.assign(program.begin(), program.end());
  }
}

void JobRunner::reset() {
  if (bundle_.states.empty()) return;
  const std::unique_lock turn = tenant_.take_turn();
  const std::span<std::byte> rest = aperture_.bytes().subspan(image_bytes_);
  std::ranges::fill(rest, std::byte{});
  aperture_.sync_to_device(image_bytes_, std::ssize(rest));
}

Tensor JobRunner::tensor_at(const JobPort& port) {
  const std::span<std::byte> place = aperture_.bytes().subspan(port.address, size_bytes(port));
  const bool is_aligned =
      reinterpret_cast<std::uintptr_t>(place.data()) % Tensor::alignment_bytes == 0;
  return is_aligned ? Tensor::over(place) : Tensor();
}

void JobRunner::adapt(const JobStep& step, const Tensor& lengths) {
  require(
      lengths.dtype() == DType::int64 &&
          std::ranges::all_of(step.length_rules,
                              [&](const LengthRule& rule) { return rule.length < lengths.size(); }),
      "a job can't take its lengths from {}; compile the model again",
      describe(lengths.dtype(), lengths.shape()));
  const std::span<const std::int64_t> values = lengths.elements<std::int64_t>();
  AdaptedProgram& program = adapted_.at(&step);
  if (std::ranges::equal(values, program.lengths)) return;
  program.lengths.clear();
  apply_lengths(step.length_rules, values, program.instructions);
  write(aperture_, step.program.address, program.instructions);
  program.lengths.assign(values.begin(), values.end());
}

void JobRunner::run(const JobStep& step, std::span<Tensor> slots, Recorder& recorder) {
  const std::int64_t runs = count_runs(step, slots);
  const std::unique_lock turn = tenant_.take_turn();
  // A cache could otherwise write those lines back later, over this job's results.
  for (; !unsent_.empty(); unsent_ = unsent_.subspan(1))
    aperture_.sync_to_device(unsent_[0]->address, size_bytes(*unsent_[0]));
  if (step.lengths) adapt(step, slots[*step.lengths]);
  for (const JobPort& port : step.outputs) {
    shape_ = port.shape;
    if (runs != 1) {
      if (shape_.empty()) shape_.push_back(1);
      shape_[0] = checked_multiply(shape_[0], runs);
    }
    slots[port.slot].reset(port.dtype, shape_);
  }

  std::byte* const aperture = aperture_.bytes().data();
  for (std::int64_t i = 0; i < runs; ++i) {
    for (const JobPort& port : step.inputs) {
      const std::int64_t size = size_bytes(port);
      copy_unless_in_place(slots[port.slot].bytes().data() + i * size, size,
                           aperture + port.address);
      aperture_.sync_to_device(port.address, size);
    }
    const std::optional<isa::Counters> counted = run_once(step);
    for (const JobPort& port : step.outputs) {
      const std::int64_t size = size_bytes(port);
      aperture_.sync_to_host(port.address, size);
      copy_unless_in_place(aperture + port.address, size,
                           slots[port.slot].bytes().data() + i * size);
    }
    recorder.end_job(counted, tenant_.accelerator());
  }
}

std::optional<isa::Counters> JobRunner::run_once(const JobStep& step) {
  try {
    return tenant_.accelerator().run(aperture_, step.program);
  } catch (const isa::Fault& fault) {
    const std::int64_t index = fault.instruction();
    if (index < 0 || index >= std::ssize(step.layer_of_instruction)) throw;
    const Layer& layer = bundle_.layers[step.layer_of_instruction[index]];
    throw fault.reworded(
        fmt::format("in layer '{}' ({}), {}", layer.shown_name(), layer.operation, fault.what()));
  }
}

}  // namespace ferrule
