// fuzz_seeds FOLDER
//
// Adds, to the seeds that seeds.py has put in a folder for each reader, those that take Ferrule's
// own code to make.
#include "compiler/import/onnx.h"
#include "compiler/ir/text.h"
#include "compiler/quantize/adopt.h"
#include "compiler/quantize/quantize.h"
#include "hw/isa/codec.h"
#include "hw/targets/target.h"
#include "runtime/bundle_file.h"
#include "tests/fuzz/readers.h"
#include "tests/sim/random_job.h"

namespace ferrule::fuzz {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_in(const fs::path& folder) {
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

void add_ir_and_ranges(const fs::path& folder, FileBatch& seeds) {
  constexpr std::size_t max_text_bytes = 3000;
  for (const fs::path& model : files_in(folder / "onnx")) {
    if (model.stem().string().ends_with("external")) continue;
    const std::string text = ir::print(adopt_quantization(import_onnx(model)));
    if (text.size() <= max_text_bytes) seeds.add(folder / "ir" / model.stem(), text);
  }
  const Tensor sample = Tensor::of<float>({1, 2, 4}, {1, -1, 0.5, 0, 0.25, 1, -0.5, 0.75});
  const Samples samples{1, [&](std::int64_t) { return std::vector{sample}; }};
  const Quantized quantized = quantize(ranges_subject(), samples, ignore_progress);
  seeds.add(folder / "ranges/measured", quantized.ranges);
  seeds.add(folder / "ir/quantized", ir::print(quantized.graph));
}

/// Code and weights are opaque to the reader, so mutations there are wasted.
void trim_bundles(const fs::path& folder, FileBatch& seeds) {
  for (const fs::path& path : files_in(folder)) {
    Bundle bundle = load_bundle(path);
    for (HostCode& host : bundle.hosts) host.library.resize(8);
    bundle.ir.resize(8);
    seeds.add(path, serialize_bundle(bundle));
  }
}

void add_instructions(const fs::path& folder, FileBatch& seeds) {
  constexpr std::size_t run = 4;
  constexpr std::int64_t near_bytes = 1024;
  std::vector<isa::Instruction> program =
      testing::random_job(*find_target("small").hardware, 1).program;
  for (isa::Instruction& instruction : program) {
    instruction.wait = 0;
    if (auto* transfer = std::get_if<isa::Transfer>(&instruction.operands)) {
      transfer->memory.address %= near_bytes;
    }
  }
  for (std::size_t first = 0; first + run <= program.size(); first += run) {
    Bytes input = isa::encode(std::span(program).subspan(first, run));
    input.push_back(static_cast<std::byte>(first / run));
    seeds.add(folder / std::to_string(first), input);
  }
}

}  // namespace
}  // namespace ferrule::fuzz

int main(int argc, char** argv) {
  ferrule::invariant(argc == 2, "there is a FOLDER");
  const std::filesystem::path folder = argv[1];
  ferrule::FileBatch seeds;
  ferrule::fuzz::add_ir_and_ranges(folder, seeds);
  ferrule::fuzz::trim_bundles(folder / "bundle", seeds);
  ferrule::fuzz::add_instructions(folder / "instructions", seeds);
  seeds.commit();
}
