#include "runtime/bundle.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/overloaded.h"
#include "hw/isa/registers.h"
#include "hw/isa/table.h"

namespace ferrule {
namespace {

constexpr std::int64_t max_slots = 1 << 20;
constexpr std::int64_t max_symbols = 1 << 20;

bool within(std::int64_t address, std::int64_t size, std::int64_t limit) {
  return address >= 0 && size >= 0 && size <= limit && address <= limit - size;
}

void verify_dtype(DType dtype) {
  const auto code = static_cast<std::size_t>(dtype);
  require(code < dtypes.size(), "element type {} is unknown", code);
}

/// Walks a bundle in the order of execution.
class Verifier {
 public:
  explicit Verifier(const Bundle& bundle) : bundle_(bundle) {}

  void verify_all() {
    if (bundle_.accelerator) verify_image(*bundle_.accelerator);
    if (bundle_.preprocessing) verify(*bundle_.preprocessing);
    require(bundle_.symbol_count >= 0 && bundle_.symbol_count <= max_symbols,
            "{} symbols are out of range", bundle_.symbol_count);
    require(bundle_.head == Head::none || (bundle_.head <= Head::boxes && bundle_.preprocessing),
            "its detector's head is unknown, or has no size for photos");
    if (const auto& timing = bundle_.host_timing) {
      require(std::isfinite(timing->clock_mhz + timing->bytes_per_second) &&
                  timing->clock_mhz >= 1 && timing->bytes_per_second >= 1,
              "its host's speed is out of range");
    }
    verify_layers();

    for (const Port& port : bundle_.inputs) {
      verify_port(port);
      write(port.slot);
    }
    for (const State& state : bundle_.states) {
      verify_port(state.input);
      write(state.input.slot);
    }
    for (const Step& step : bundle_.steps) {
      std::visit([&](const auto& alternative) { verify_step(alternative); }, step);
    }
    for (const Port& port : bundle_.outputs) {
      verify_port(port);
      read(port.slot);
    }
    for (const State& state : bundle_.states) {
      verify_port(state.output);
      read(state.output.slot);
    }
  }

 private:
  void read(Slot slot) const {
    require(written_.contains(slot), "slot {} is read before it is written", slot);
  }

  void write(Slot slot) {
    require(slot >= 0 && slot < max_slots, "slot {} is out of range", slot);
    require(written_.insert(slot).second, "slot {} is written twice", slot);
  }

  static void verify_image(const AcceleratorImage& image) {
    isa::validate(image.hardware);
    require(std::isfinite(image.clock_mhz) && image.clock_mhz >= 0,
            "a clock of {} MHz is out of range", image.clock_mhz);
    require(image.aperture_bytes >= std::ssize(image.image) &&
                image.aperture_bytes <= max_aperture_bytes,
            "an aperture of {} bytes for an image of {} is out of range", image.aperture_bytes,
            image.image.size());
  }

  /// Reports add these figures up.
  void verify_layers() const {
    std::int64_t total = 0;
    for (const Layer& layer : bundle_.layers) {
      for (const std::int64_t count :
           {layer.macs, layer.estimated_cycles, layer.read_bytes, layer.written_bytes}) {
        require(count >= 0, "layer '{}' has a negative count", layer.name);
        total = checked_add(total, count);
      }
    }
  }

  static void verify_port(const Port& port) {
    verify_dtype(port.dtype);
    check_rank(port.shape.size());
    for (const PortDimension& dimension : port.shape) {
      require(dimension.min >= 0 && dimension.min <= dimension.max,
              "'{}' has a dimension from {} to {}", port.name, dimension.min, dimension.max);
    }
  }

  void verify_step(const HostStep& step) {
    require(!bundle_.hosts.empty(), "step '{}' has no host code", step.symbol);
    require(step.outputs.size() == step.output_dtypes.size(),
            "step '{}' has {} outputs but {} types", step.symbol, step.outputs.size(),
            step.output_dtypes.size());
    require(std::isfinite(step.estimated_seconds) && step.estimated_seconds >= 0,
            "step '{}' has an impossible time", step.symbol);
    for (const DType dtype : step.output_dtypes) verify_dtype(dtype);
    for (const Slot slot : step.inputs) read(slot);
    for (const Slot slot : step.outputs) write(slot);
  }

  void verify_step(const JobStep& step) {
    require(bundle_.accelerator.has_value(), "a job has no accelerator image");
    const auto [address, length] = step.program;
    require(within(address, checked_multiply(length, isa::instruction_bytes),
                   std::ssize(bundle_.accelerator->image)),
            "a program of {} instructions at {} lies outside the image", length, address);
    const auto& layers = step.layer_of_instruction;
    require(layers.empty() || std::ssize(layers) == length,
            "a program of {} instructions names the layers of {}", length, layers.size());
    for (const std::int32_t layer : layers) {
      require(layer >= 0 && layer < std::ssize(bundle_.layers), "layer {} is out of range", layer);
    }
    if (step.lengths) read(*step.lengths);
    require(step.lengths || step.length_rules.empty(), "a job has rules but no lengths");
    for (const LengthRule& rule : step.length_rules) verify_rule(rule, length);
    for (const JobPort& port : step.inputs) {
      verify_port(port);
      read(port.slot);
    }
    for (const JobPort& port : step.outputs) {
      verify_port(port);
      write(port.slot);
    }
  }

  static void verify_rule(const LengthRule& rule, std::int64_t instructions) {
    const auto is_number = [](std::int64_t value) {
      return value >= 0 && value <= LengthRule::largest;
    };
    require(within(rule.instruction, 1, instructions) &&
                within(rule.first_bit, rule.bits, 8 * isa::instruction_bytes) && rule.bits >= 1 &&
                rule.bits <= 32 && rule.granule >= 1 && rule.least <= rule.most &&
                std::ranges::all_of(std::array{rule.length, rule.first, rule.granule, rule.base,
                                               rule.step, rule.least, rule.most},
                                    is_number),
            "a rule for the lengths of instruction {} is out of range", rule.instruction);
  }

  void verify_port(const JobPort& port) const {
    verify_dtype(port.dtype);
    check_rank(port.shape.size());
    require(std::ranges::all_of(port.shape, [](std::int64_t extent) { return extent > 0; }),
            "a job's tensor at {} has no elements", port.address);
    require(within(port.address, size_bytes(port), bundle_.accelerator->aperture_bytes),
            "a job's tensor of {} bytes at {} lies outside the aperture", size_bytes(port),
            port.address);
  }

  const Bundle& bundle_;
  std::set<Slot> written_;
};

}  // namespace

std::int64_t size_bytes(const JobPort& port) {
  return checked_multiply(checked_product(port.shape), size_bytes(port.dtype));
}

void verify(const Bundle& bundle) {
  try {
    Verifier(bundle).verify_all();
  } catch (const Error& error) {
    fail("the bundle is inconsistent: {}; compile the model again", error.what());
  }
}

bool has_lengths(const Bundle& bundle) {
  return std::ranges::any_of(bundle.steps, [](const Step& step) {
    const auto* job = std::get_if<JobStep>(&step);
    return job != nullptr && job->lengths;
  });
}

std::int64_t slot_count(const Bundle& bundle) {
  Slot largest = -1;
  const auto see = [&](Slot slot) { largest = std::max(largest, slot); };
  for (const Port& port : bundle.inputs) see(port.slot);
  for (const State& state : bundle.states) see(state.input.slot);
  for (const Step& step : bundle.steps) {
    std::visit(Overloaded{[&](const HostStep& host) { std::ranges::for_each(host.outputs, see); },
                          [&](const JobStep& job) {
                            std::ranges::for_each(job.outputs, see, &JobPort::slot);
                          }},
               step);
  }
  return largest + 1;
}

}  // namespace ferrule
