// Properties of the generated code other than its results.
#include <elf.h>
#include <gmock/gmock.h>

#include <cstring>
#include <future>

#include "compiler/host/plan/plan.h"
#include "tests/host/harness.h"
#include "tests/support/errors.h"

namespace ferrule::host {
namespace {

using ::testing::ElementsAre;
using ::testing::SizeIs;

CpuModel named(const std::string& name) { return find_cpus({&name, 1}).at(0); }

bool has_instruction(const ir::Graph& graph, const std::string& cpu, const std::string& pattern) {
  return ::testing::Value(assembly(graph, named(cpu)), ::testing::ContainsRegex(pattern));
}

class Code : public HostTest {
 protected:
  ir::Graph residual_blocks(int count) {
    const std::vector<ir::Window> same(2, {3, 1, 1, 1, 1});
    ir::Value x = conv(input({1, 3, 30, 30}), 32, same);
    for (int i = 0; i < count; ++i) {
      x = relu(map(ir::Function::add, {conv(relu(conv(x, 32, same)), 32, same), x}));
    }
    return finish({add(ir::Reduce{ir::Reduction::mean, {2, 3}}, x)});
  }
};

TEST_F(Code, TranscendentalFunctionsAndQuantizingStayInVectors) {
  ir::Value x = input({1024});
  for (const auto function :
       {ir::Function::exp, ir::Function::log, ir::Function::tanh, ir::Function::erf})
    x = map(function, {x});
  const ir::Graph graph = finish({add(ir::Quantize{{{0.1F}, 0}}, x)});
  for (const auto& [cpu, multiply] : {std::pair{"x86-64-v3", "vfmadd[0-9]+ps"},
                                      {"cortex-a53", "fmla\tv[0-9]+.4s"},
                                      {"cortex-a9", "vmul.f32\tq"}}) {
    EXPECT_TRUE(has_instruction(graph, cpu, multiply)) << cpu;
    EXPECT_FALSE(has_instruction(graph, cpu, "(exp|log|tanh|erf)f")) << cpu;
  }
}

TEST_F(Code, TheEstimateFollowsTheWorkAndTheCpu) {
  const auto seconds = [&](std::int64_t rows, const std::string& cpu) {
    const ir::Graph graph = finish({add(ir::MatMul{}, input({rows, 256}), weights({256, 256}))});
    return compile({&graph, 1}, std::array{named(cpu)}).seconds.at(0).at(0);
  };
  // Each CPU's most float32 multiply-adds in a cycle, from its maker's manual.
  for (const auto& [cpu, peak] :
       {std::pair{"x86-64-v3", 16}, {"cortex-a53", 4}, {"cortex-a9", 2}}) {
    const double at_peak = 240.0 * 256 * 256 / peak / (named(cpu).timing().clock_mhz * 1e6);
    EXPECT_GT(seconds(240, cpu), 0.95 * at_peak) << cpu;
    EXPECT_LT(seconds(240, cpu), 4 * at_peak) << cpu;
    EXPECT_NEAR(seconds(960, cpu) / seconds(240, cpu), 4, 0.3) << cpu;
  }
}

TEST(Cpus, NativeBringsItsBaselineLast) {
  const std::vector<CpuModel> cpus = find_cpus(std::vector<std::string>{"native", "native"});
  EXPECT_EQ(cpus.front().name, runnable_cpus().front().name);
  EXPECT_EQ(cpus.back().name, runnable_cpus().back().name);
  EXPECT_LE(cpus.size(), 2);
}

TEST(Cpus, TheBestComesFirstHoweverTheyAreNamed) {
  std::vector<std::string_view> names;
  for (const CpuModel& cpu :
       find_cpus(std::vector<std::string>{"x86-64", "cortex-a9", "x86-64-v3"})) {
    names.push_back(cpu.name);
  }
  EXPECT_THAT(names, ElementsAre("x86-64-v3", "x86-64", "cortex-a9"));
}

TEST(Cpus, NamesMayBeInAnyLetterCase) {
  EXPECT_EQ(named("Cortex-A9").name, "cortex-a9");
  EXPECT_EQ(named("NATIVE").name, native_cpu().name);
}

TEST(Cpus, AnUnknownNameListsTheChoices) {
  EXPECT_THAT([] { named("pentium"); },
              testing::Refuses("'pentium'", "native", "x86-64-v3", "cortex-a53"));
}

TEST_F(Code, ConvUsesEachCpusVectors) {
  const ir::Graph graph = residual_blocks(0);
  EXPECT_TRUE(has_instruction(graph, "x86-64-v4", "vfmadd...ps[^\n]*zmm"));
  EXPECT_TRUE(has_instruction(graph, "x86-64-v3", "vfmadd...ps[^\n]*ymm"));
  EXPECT_TRUE(has_instruction(graph, "x86-64", "mulps"));
  EXPECT_TRUE(has_instruction(graph, "cortex-a53", "fmla\tv[0-9]+.4s"));
  EXPECT_TRUE(has_instruction(graph, "cortex-a9", "v(mla|mul).f32\tq"));
}

TEST_F(Code, QuantizedConvUsesEachCpusDotProduct) {
  const ir::Value x = add(ir::Quantize{{{0.02F}, 5}}, input({1, 3, 8, 8}));
  const ir::Graph graph = finish({conv(x, 32, {{3}, {3}})});
  EXPECT_TRUE(has_instruction(graph, "cascadelake", "vpdpbusd[^\n]*zmm"));
  EXPECT_TRUE(has_instruction(graph, "x86-64-v4", "vpmaddwd[^\n]*zmm"));
  EXPECT_TRUE(has_instruction(graph, "x86-64-v3", "vpmaddwd[^\n]*ymm"));
  EXPECT_TRUE(has_instruction(graph, "x86-64", "pmaddwd"));
  EXPECT_TRUE(has_instruction(graph, "cortex-a55", "sdot\tv[0-9]+.4s"));
  EXPECT_TRUE(has_instruction(graph, "cortex-a53", "sadalp\tv[0-9]+.4s"));
  EXPECT_TRUE(has_instruction(graph, "cortex-a9", "vpadal.s16\tq"));
}

TEST_F(Code, QuantizeIsVectorised) {
  const ir::Graph graph = finish({add(ir::Quantize{{{0.3F}, 1}}, input({1, 3, 32, 32}))});
  EXPECT_TRUE(has_instruction(graph, "x86-64", "divps"));
  EXPECT_TRUE(has_instruction(graph, "cortex-a53", "fdiv\tv[0-9]+.4s"));
}

TEST_F(Code, EachCpuGetsALibraryForItsMachine) {
  const ir::Value x = input({ir::Dim(ir::Symbol{"n"}), 3, 9, 9}, DType::float16);
  const ir::Value y =
      map(ir::Function::tanh, {conv(add(ir::Cast{DType::float32}, x), 8, {{3}, {3}})});
  const ir::Graph graph =
      finish({add(ir::Cast{DType::bfloat16}, y), add(ir::Cast{DType::int64}, y)});
  for (const HostCode& host : make_bundle(graph, cpu_models()).hosts) {
    SCOPED_TRACE(host.cpu);
    // The members up to the machine lie alike in both classes of ELF.
    Elf32_Ehdr header;
    std::memcpy(&header, host.library.data(), sizeof(header));
    EXPECT_EQ(header.e_type, ET_DYN);
    const std::string text(reinterpret_cast<const char*>(host.library.data()), host.library.size());
    EXPECT_NE(text.find("libm.so.6"), std::string::npos);
    if (host.architecture == "armv7") {
      EXPECT_EQ(header.e_machine, EM_ARM);
      EXPECT_NE(header.e_flags & EF_ARM_ABI_FLOAT_HARD, 0);
      EXPECT_NE(text.find("libgcc_s.so.1"), std::string::npos);
    } else {
      EXPECT_EQ(header.e_machine, host.architecture == "aarch64" ? EM_AARCH64 : EM_X86_64);
    }
  }
}

TEST_F(Code, ThreadsCompilingAtOnceGiveTheSameBytes) {
  const ir::Graph graph = residual_blocks(1);
  const Bundle first = make_bundle(graph);
  std::vector<std::future<Bundle>> others(3);
  for (auto& other : others)
    other = std::async(std::launch::async, [&] { return make_bundle(graph); });
  for (auto& other : others) {
    const Bundle bundle = other.get();
    EXPECT_TRUE(bundle.hosts[0].library == first.hosts[0].library);
    EXPECT_TRUE(bundle.host_constants == first.host_constants);
  }
}

TEST_F(Code, AnyNumberOfThreadsGivesTheSameBits) {
  const ir::Graph graph = residual_blocks(2);
  const Bundle bundle = make_bundle(graph);
  const std::vector<Tensor> inputs = random_inputs(graph);
  const Tensor alone = load(bundle)->run(inputs)[0];
  for (const int threads : {2, 5})
    expect_close(load(bundle, threads)->run(inputs)[0], alone, exact);
}

TEST_F(Code, EpiloguesAreFusedAndRepeatedLayersShareCodeAndScratch) {
  const Plan few = make_plan(std::vector{residual_blocks(2)});
  const Plan many = make_plan(std::vector{residual_blocks(20)});
  // One for each conv, and one for the mean.
  EXPECT_THAT(many.steps[0].phases[0].launches, SizeIs(42));
  EXPECT_EQ(many.kernels.size(), few.kernels.size());
  EXPECT_THAT(many.steps[0].cells, SizeIs(3));
}

TEST_F(Code, EqualConstantsAreStoredOnce) {
  const ir::Value x = input({4, 64});
  const Tensor matrix = random(DType::float32, {64, 64});
  const ir::Value y =
      add(ir::MatMul{}, add(ir::MatMul{}, x, constant(matrix)), constant(matrix.clone()));
  EXPECT_EQ(make_plan(std::vector{finish({add(ir::Reduce{ir::Reduction::max, {0}}, y)})})
                .constants.size_bytes(),
            matrix.size_bytes());
}

}  // namespace
}  // namespace ferrule::host
