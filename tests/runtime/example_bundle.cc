#include "tests/runtime/example_bundle.h"

#include "hw/isa/codec.h"
#include "runtime/cpu.h"

namespace ferrule::testing {
namespace {

constexpr std::int64_t row_bytes = 16;
constexpr std::int64_t input_address = 1024;
constexpr std::int64_t output_address = 2048;

Bytes copy_program() {
  const auto row_at = [](std::int64_t address) {
    isa::Transfer transfer;
    transfer.buffer = isa::Buffer::activations;
    transfer.memory.address = address;
    transfer.row_bytes = transfer.item_bytes = row_bytes;
    return transfer;
  };
  return isa::encode(std::vector<isa::Instruction>{{.opcode = isa::Opcode::load,
                                                    .signal = bit_of(isa::Queue::store),
                                                    .operands = row_at(input_address)},
                                                   {.opcode = isa::Opcode::store,
                                                    .wait = bit_of(isa::Queue::load),
                                                    .operands = row_at(output_address)}});
}

}  // namespace

Bundle example_bundle() {
  const std::vector<PortDimension> shape = {{"batch", 1, 8}, {"", 4, 4}};
  const isa::Hardware hardware{.lanes = 16,
                               .bus_bytes = 8,
                               .activation_vectors = 1024,
                               .weight_tiles = 64,
                               .accumulators = 64};
  Bundle bundle{
      .target = "example",
      .inputs = {{"x", DType::float32, shape, 0}},
      .outputs = {{"y", DType::float32, shape, 2}},
      .steps = {HostStep{"scale", {0}, {1}, {DType::float32}, {"first", "second"}},
                JobStep{{0, 2},
                        {{1, input_address, DType::float32, {1, 4}}},
                        {{2, output_address, DType::float32, {1, 4}}},
                        {1, 2}}},
      .hosts = {{"generic", this_cpu().architecture, {}, read_file(FERRULE_TEST_HOST_CODE)}},
      .host_constants = Tensor(DType::uint8, {4}),
      .symbol_count = 1,
      .accelerator = AcceleratorImage{hardware, 100, 4096, copy_program()},
      .layers = {{"double", "multiply", false, "it is float", 4, 0},
                 {"fetch", "load", true, "", 256'000, 1500, "whole", 16, 0, "", true, 700},
                 {"put", "store", true, "", 0, 500, "whole", 0, 16}},
      .ir = "the graph\n",
      .preprocessing =
          Preprocessing{.resize = 4, .height = 2, .width = 2, .mean = {0.5F}, .std = {0.25F}},
      .labels = {"tench, Tinca tinca", "goldfish", "crane", "Crane"},
      .recipe = {"{}", {"double"}, {0.5F}, {0.25F}, true}};
  std::ranges::copy(Tensor::of<float>({}, {2}).bytes(), bundle.host_constants.bytes().begin());
  return bundle;
}

}  // namespace ferrule::testing
