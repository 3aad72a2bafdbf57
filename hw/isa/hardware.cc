#include "hw/isa/hardware.h"

#include <bit>

#include "base/error.h"

namespace ferrule::isa {

void validate(const Hardware& hardware) {
  for (const Parameter& parameter : parameters) {
    const std::int64_t value = hardware.*parameter.member;
    require(value >= parameter.min && value <= parameter.max &&
                std::has_single_bit(static_cast<std::uint64_t>(value)),
            "{} must be a power of two from {} to {}, not {}", parameter.name, parameter.min,
            parameter.max, value);
    require(value == parameter.min || hardware.isa >= parameter.version, "{} = {} needs isa = {}",
            parameter.name, value, parameter.version);
  }
  require(hardware.bus_bytes <= hardware.lanes, "bus_bytes must be at most lanes ({}), not {}",
          hardware.lanes, hardware.bus_bytes);
  require(hardware.line_bytes() <= 2 * hardware.lanes,
          "ports times bus_bytes must be at most twice lanes ({}), not {}", 2 * hardware.lanes,
          hardware.line_bytes());
  constexpr std::int64_t least_wide_lanes = 16;  // A channel's vector must hold its format.
  require(!hardware.has_wide_arithmetic() || hardware.lanes >= least_wide_lanes,
          "isa {} needs at least {} lanes, not {}", hardware.isa, least_wide_lanes, hardware.lanes);
}

std::vector<std::int64_t> to_list(const Hardware& hardware) {
  std::vector<std::int64_t> values;
  for (const Parameter& parameter : parameters_in(hardware.isa)) {
    values.push_back(hardware.*parameter.member);
  }
  return values;
}

Hardware from_list(std::span<const std::int64_t> values) {
  Hardware hardware;
  for (std::size_t i = 0; i < std::min(values.size(), parameters.size()); ++i) {
    hardware.*parameters[i].member = values[i];
  }
  return hardware;
}

void require_same(const Hardware& compiled_for, const Hardware& device) {
  for (const Parameter& parameter : parameters) {
    require(compiled_for.*parameter.member == device.*parameter.member,
            "the bundle was compiled for hardware with {} = {}, but the device has {}; compile it "
            "again with the device's --target",
            parameter.name, compiled_for.*parameter.member, device.*parameter.member);
  }
}

}  // namespace ferrule::isa
