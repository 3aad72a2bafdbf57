// A fusion's formats and arithmetic, as the fields of a task.
#pragma once

#include <optional>
#include <span>

#include "compiler/accel/fusion.h"
#include "compiler/accel/network.h"

namespace ferrule::accel {

/// That of its requantize, or after its curve or its rows' factors.
std::optional<ir::Requantize> last_rounding(const Fusion& fusion);

/// What the hardware takes for a type's zero point: that of the high byte if the type is int16, and
/// 0 if the channels have their own.
std::int64_t shared_zero_point(const ir::Type& type);

/// A `sum` of one tap that leaves the stored integers unchanged.
Task copy(const View& from, const View& to);

/// Likewise, but with the fusion's zero points, bias, requantization, residual and table or curve.
Task with_output_stage(const Fusion& fusion, std::span<const View> operands, const View& result);

/// Makes a task, whose operands have zero points of 0, round its result as the channels from
/// `first_channel` on do. There is one rescale for all channels, or one for each.
void set_rounding(Task& task, const ir::Requantize& rounding,
                  std::span<const isa::Rescale> rescales, std::int64_t first_channel = 0);

/// A second rescale for a 16-bit residual or a curve's result. The hardware shifts those by their
/// low bits unasked, so the shift may come out negative, which it can't do.
isa::Rescale of_wide_operand(isa::Rescale rescale);

/// Whether the factor of a 16-bit residual or of a curve's result is one that the hardware has.
bool has_small_second_factor(const Fusion& fusion);

}  // namespace ferrule::accel
