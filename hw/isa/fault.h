// Why the accelerator stops a job.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/error.h"

namespace ferrule::isa {

enum class FaultCode {
  none,
  illegal_instruction,
  outside_aperture,
  bus_error,
  deadlock,
  token_overflow,
  array_clock
};

struct FaultInfo {
  FaultCode code;
  std::string_view name;
  std::string_view meaning;
};

/// Indexed by `FaultCode`.
inline constexpr std::array faults = {
    FaultInfo{FaultCode::none, "none", "the job completed"},
    FaultInfo{FaultCode::illegal_instruction, "illegal_instruction",
              "the instruction is illegal or misaligned"},
    FaultInfo{FaultCode::outside_aperture, "outside_aperture",
              "the instruction or its data lies outside the aperture, the job's memory window"},
    FaultInfo{FaultCode::bus_error, "bus_error", "memory answered with an error"},
    FaultInfo{FaultCode::deadlock, "deadlock",
              "the instruction waits for a token that no earlier one signals"},
    FaultInfo{FaultCode::token_overflow, "token_overflow",
              "the instruction signals a queue that has too many tokens left to take"},
    FaultInfo{FaultCode::array_clock, "array_clock",
              "the array's clock isn't running at twice the core's; load the bitstream again "
              "with `ferrule program`, which restarts its generator"},
};

/// A job that the accelerator stopped.
class Fault : public Error {
 public:
  Fault(FaultCode code, std::int64_t instruction);

  FaultCode code() const { return code_; }
  std::int64_t instruction() const { return instruction_; }

 private:
  FaultCode code_;
  std::int64_t instruction_;
};

}  // namespace ferrule::isa
