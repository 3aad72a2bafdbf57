#include "selftest/selftest.h"

#include <gmock/gmock.h>

#include <set>

#include "hw/isa/table.h"
#include "hw/targets/target.h"
#include "runtime/executor.h"
#include "sim/functional/functional.h"

namespace ferrule::testing {
namespace {

std::unique_ptr<Device> simulator() {
  return make_local_device([](const isa::Hardware& hardware) {
    return sim::make_functional_model(hardware, {.contents_seed = 1});
  });
}

isa::Hardware pynq() { return *find_target("pynq-z2").hardware; }

TEST(Selftest, EveryOpcodeAndBufferHasAKnownAnswer) {
  std::set<isa::Opcode> opcodes;
  std::set<isa::Buffer> buffers;
  for (const KnownAnswer& answer : known_answers(*find_target("pynq-z2-plus").hardware)) {
    for (const isa::Instruction& instruction : answer.program) {
      if (instruction.opcode == answer.subject) opcodes.insert(instruction.opcode);
      const auto* transfer = std::get_if<isa::Transfer>(&instruction.operands);
      if (transfer != nullptr) buffers.insert(transfer->buffer);
    }
  }
  for (const isa::OpcodeInfo& info : isa::opcodes) {
    EXPECT_TRUE(opcodes.contains(info.opcode)) << info.name << " needs one in known_answers.cc";
  }
  EXPECT_EQ(buffers.size(), isa::buffer_names.size());
}

TEST(Selftest, PassesOnTheSmallestAndLargestHardware) {
  isa::Hardware smallest, largest;
  for (const isa::Parameter& parameter : isa::parameters) {
    smallest.*parameter.member = parameter.min;
    largest.*parameter.member = parameter.max;
  }
  for (const isa::Hardware& hardware : {smallest, pynq(), largest}) {
    for (const KnownAnswer& answer : known_answers(hardware)) {
      const Check check = check_answer(*simulator(), hardware, answer);
      EXPECT_TRUE(check.passed) << hardware.lanes << " lanes: " << check.detail;
    }
  }
}

TEST(Selftest, AnswersAreNeitherConstantNorSaturated) {
  for (const KnownAnswer& answer : known_answers(pynq())) {
    EXPECT_GT(std::set(answer.output.begin(), answer.output.end()).size(), 60) << answer.name;
  }
}

TEST(Selftest, FailsWhenItsSubjectIsSlightlyWrong) {
  for (KnownAnswer answer : known_answers(pynq())) {
    for (isa::Instruction& instruction : answer.program) {
      if (instruction.opcode != answer.subject) continue;
      if (auto* transfer = std::get_if<isa::Transfer>(&instruction.operands)) --transfer->row_bytes;
      if (auto* compute = std::get_if<isa::Compute>(&instruction.operands)) {
        ++compute->input_zero_point;
      }
    }
    const Check check = check_answer(*simulator(), pynq(), answer);
    EXPECT_FALSE(check.passed) << answer.name;
    EXPECT_THAT(check.detail, ::testing::ContainsRegex("byte [0-9]+ of [0-9]+ is "));
  }
}

}  // namespace
}  // namespace ferrule::testing
