// Bitstream files, and what loading one asks of the kernel.
#include "driver/linux/bitstream.h"
#include "driver/linux/board.h"
#include "hw/isa/registers.h"
#include "hw/targets/target.h"
#include "tests/board/fake_kernel.h"
#include "tests/support/errors.h"

namespace ferrule::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Bytes bytes_of(std::initializer_list<int> values) {
  Bytes bytes;
  for (const int value : values) bytes.push_back(static_cast<std::byte>(value));
  return bytes;
}

Bytes swapped_words() { return bytes_of({255, 255, 255, 255, 0x66, 0x55, 0x99, 0xaa, 4, 3, 2, 1}); }

TEST(Bitstream, EveryFormGivesTheSameWords) {
  const Bytes bit_file = make_bit_file("7z020clg400");
  EXPECT_EQ(board::parse_bitstream(bit_file).part, "7z020clg400");
  EXPECT_EQ(board::parse_bitstream(bit_file).words, swapped_words());
  EXPECT_EQ(board::parse_bitstream(std::span(bit_file).last(12)).words, swapped_words());
  EXPECT_EQ(board::parse_bitstream(swapped_words()).words, swapped_words());
}

TEST(Bitstream, DamagedAndForeignFilesAreRefused) {
  const Bytes bit_file = make_bit_file("7z020clg400");
  for (std::size_t size = 2; size < bit_file.size(); ++size) {
    EXPECT_THAT([&] { board::parse_bitstream(std::span(bit_file).first(size)); },
                Refuses("cut short"));
  }
  EXPECT_THAT([] { board::parse_bitstream({}); }, Refuses("no bitstream"));
  EXPECT_THAT([] { board::parse_bitstream(Bytes(5000)); }, Refuses("no bitstream"));
  EXPECT_THAT([] { board::parse_bitstream(std::span<const std::byte>(swapped_words()).first(9)); },
              Refuses("mid-word"));
}

struct Programming {
  Programming(sim::BoardModel model, const std::string& preset, const std::string& part)
      : kernel(std::make_shared<FakeKernel>(model)),
        target(find_target(preset)),
        bit_file(make_bit_file(part)) {}

  std::string operator()() { return board.program(bit_file, *target.hardware, target.clock_mhz); }

  std::shared_ptr<FakeKernel> kernel;
  board::Board board{kernel, {.overlay_timeout = {}}};
  Target target;
  Bytes bit_file;
};

struct Pynq : ::testing::Test {
  Pynq() { kernel.add_core(*program.target.hardware); }

  Programming program{sim::BoardModel::pynq_z2, "pynq-z2", "7z020clg400"};
  FakeKernel& kernel = *program.kernel;
};

TEST_F(Pynq, LoadsThroughTheFpgaManagerAndSetsTheClockAndPort) {
  kernel.put("/lib/firmware/ferrule.bin", "an earlier and longer bitstream");
  kernel.poke("/dev/mem", 0xf800'0170, 0x0040'0530);
  kernel.poke("/dev/mem", 0xf800'0178, 1);
  kernel.poke("/dev/mem", 0xf800'8000, 1);
  kernel.poke("/dev/mem", 0xf800'8014, 0xf01);

  EXPECT_EQ(program(), "programmed the Zynq-7000: a 16x16 array with a 64-bit port, at 100.0 MHz");
  EXPECT_THAT(kernel.calls, ElementsAre("write /sys/class/fpga_manager/fpga0/flags 0",
                                        "write /sys/class/fpga_manager/fpga0/firmware ferrule.bin",
                                        "map /dev/uio1 at 0x0 size 4096"));
  EXPECT_EQ(read_file(kernel.root() / "lib/firmware/ferrule.bin"), swapped_words());
  EXPECT_EQ(kernel.peek("/dev/mem", 0xf800'0170), 0x0010'0a00);
  EXPECT_EQ(kernel.peek("/dev/mem", 0xf800'0178), 0);
  EXPECT_EQ(kernel.peek("/dev/mem", 0xf800'8000), 0);
  EXPECT_EQ(kernel.peek("/dev/mem", 0xf800'8014), 0xf00);
}

TEST_F(Pynq, NeverRunsFasterThanAsked) {
  program.target.clock_mhz = 75;
  EXPECT_THAT(program(), HasSubstr("71.4 MHz"));
  program.target.clock_mhz = 5;
  EXPECT_THAT(program(), HasSubstr("5.0 MHz"));
  EXPECT_EQ(kernel.peek("/dev/mem", 0xf800'0170), 0x0040'3200);
  program.target.clock_mhz = 0.1;
  EXPECT_THAT(std::ref(program), Refuses("as slowly as 0.1 MHz"));
}

TEST_F(Pynq, RefusesBeforeChangingAnything) {
  program.bit_file = make_bit_file("xck26-sfvc784-2LV-c");
  EXPECT_THAT(std::ref(program), Refuses("part xck26-sfvc784-2LV-c", "Zynq-7000"));
  program.bit_file = make_bit_file("7z020clg400");
  program.target = find_target("kv260");
  EXPECT_THAT(std::ref(program), Refuses("bus_bytes = 16", "at most 8"));
  program.target = find_target("pynq-z2");
  {
    const auto in_use = program.board.accelerator();
    kernel.take_calls();
    EXPECT_THAT(std::ref(program), Refuses("models are loaded"));
  }
  kernel.remove("/sys/class/fpga_manager/fpga0/firmware");
  EXPECT_THAT(std::ref(program), Refuses("a kernel from Xilinx"));
  EXPECT_THAT(kernel.calls, IsEmpty());
  EXPECT_EQ(kernel.peek("/dev/mem", 0xf800'0170), 0x0040'0500);
}

TEST_F(Pynq, ReportsWhatWentWrongInTheFpga) {
  program.target = find_target("small");
  EXPECT_THAT(std::ref(program), Refuses("bitstream has lanes = 16", "target has 8", "--target"));
  EXPECT_EQ(board::Chip(kernel).clock_mhz(), 10) << "slow enough for any core, but running";
  kernel.refuses_bitstreams = true;
  EXPECT_THAT(std::ref(program), Refuses("refused the bitstream", "dmesg"));
}

TEST_F(Pynq, SuitsThePortToADesignThatAnotherToolLoaded) {
  kernel.poke("/dev/mem", 0xf800'8000, 1);
  program.board.accelerator();
  EXPECT_EQ(kernel.peek("/dev/mem", 0xf800'8000), 0);
}

TEST_F(Pynq, ChecksItsClockWhileModelsAreLoaded) {
  program();
  const auto in_use = program.board.accelerator();
  const std::vector<Check> checks = program.board.check(80);
  EXPECT_EQ(checks.back().name, "clock");
  EXPECT_FALSE(checks.back().passed);
}

TEST_F(Pynq, SetsBothPortsOfThePlusPresetAndLeavesTheOthersAlone) {
  for (const std::uint32_t port : {0xf800'8000, 0xf800'9000, 0xf800'a000, 0xf800'b000}) {
    kernel.poke("/dev/mem", port, 1);
    kernel.poke("/dev/mem", port + 0x14, 0xf01);
  }
  program.target = find_target("pynq-z2-plus");
  EXPECT_THAT(std::ref(program), Refuses("bitstream has isa = 1"));
  EXPECT_EQ(kernel.peek("/dev/mem", 0xf800'a000), 1) << "that design gives HP2 no clock";

  kernel.add_core(*program.target.hardware);
  EXPECT_THAT(program(),
              HasSubstr("2 64-bit ports and ISA 2, at 125.0 MHz, and 250.0 in the array"));
  for (const auto& [port, narrow] :
       {std::pair{0xf800'8000, 0}, {0xf800'9000, 1}, {0xf800'a000, 0}, {0xf800'b000, 1}}) {
    EXPECT_EQ(kernel.peek("/dev/mem", port), narrow);
    EXPECT_EQ(kernel.peek("/dev/mem", port + 0x14), 0xf00 | narrow);
  }
}

TEST_F(Pynq, ChecksTheArraysClock) {
  program.target = find_target("pynq-z2-plus");
  kernel.add_core(*program.target.hardware);
  program();
  const auto array_check = [&] {
    const std::vector<Check> checks = program.board.check({});
    const auto found = std::ranges::find(checks, "array clock", &Check::name);
    return found == checks.end() ? std::nullopt : std::optional(found->passed);
  };
  EXPECT_EQ(array_check(), true);
  kernel.poke("/dev/uio1", static_cast<int>(isa::Register::array_clock_good), 0);
  EXPECT_EQ(array_check(), false);
  EXPECT_THAT(std::ref(program), Refuses("isn't running at twice the core's", "own --target"));
}

struct Kv260 : ::testing::Test {
  Kv260() {
    kernel.put("/lib/firmware/ferrule-kv260.dtbo", "");
    std::filesystem::create_directories(kernel.root() / overlays.substr(1));
    kernel.core_in_overlay = program.target.hardware;
  }

  const std::string overlays = "/sys/kernel/config/device-tree/overlays";
  Programming program{sim::BoardModel::kv260, "kv260", "xck26-sfvc784-2LV-c"};
  FakeKernel& kernel = *program.kernel;
};

TEST_F(Kv260, AppliesTheOverlayOnceAndAfterTheBitstream) {
  const std::string flags = "write /sys/class/fpga_manager/fpga0/flags 0";
  const std::string load = "write /sys/class/fpga_manager/fpga0/firmware ferrule.bin";
  const std::string map = "map /dev/uio1 at 0x0 size 4096";
  EXPECT_THAT(program(), HasSubstr("UltraScale+: a 32x32 array with a 128-bit port, at 200.0 MHz"));
  EXPECT_THAT(kernel.take_calls(),
              ElementsAre(flags, load, "renew " + overlays + "/ferrule",
                          "write " + overlays + "/ferrule/path ferrule-kv260.dtbo", map));
  program();
  EXPECT_THAT(kernel.take_calls(), ElementsAre(flags, load, map));
}

TEST_F(Kv260, SetsTheClockAndEachPortWidth) {
  kernel.poke("/dev/mem", 0xff5e'00c0, 0x0001'1402);
  for (const auto& [bus_bytes, code] : {std::pair{4, 2}, {8, 1}, {16, 0}}) {
    program.target.hardware->bus_bytes = bus_bytes;
    kernel.add_core(*program.target.hardware);
    kernel.poke("/dev/mem", 0xfd38'0000, 0x3b3);
    program();
    EXPECT_EQ(kernel.peek("/dev/mem", 0xfd38'0000), 0x3b0 | code);
    EXPECT_EQ(kernel.peek("/dev/mem", 0xfd38'0014), code);
  }
  EXPECT_EQ(kernel.peek("/dev/mem", 0xfd61'5000), 0x800);
  EXPECT_EQ(kernel.peek("/dev/mem", 0xff5e'00c0), 0x0101'0500);
}

TEST_F(Kv260, SetsAllFourPortsOfThePlusPreset) {
  program.target = find_target("kv260-plus");
  kernel.add_core(*program.target.hardware);
  std::vector<std::uint32_t> widths;
  for (const std::uint32_t port : {0xfd38'0000, 0xfd39'0000, 0xfd3a'0000, 0xfd3b'0000}) {
    widths.insert(widths.end(), {port, port + 0x14});
  }
  for (const std::uint32_t address : widths) kernel.poke("/dev/mem", address, 0x3b2);
  EXPECT_THAT(program(), HasSubstr("4 128-bit ports and ISA 2, at 250.0 MHz"));
  for (const std::uint32_t address : widths) EXPECT_EQ(kernel.peek("/dev/mem", address), 0x3b0);
}

/// Fails each of the kernel's calls in turn, and then the design itself.
void expect_the_clock_runs_after_any_failure(Programming& program) {
  FakeKernel& kernel = *program.kernel;
  kernel.add_core(*program.target.hardware);
  const auto expect_running = [&] {
    EXPECT_THROW(program(), Error);
    const bool was_injected = std::exchange(kernel.calls_until_failure, 0) == 0;
    EXPECT_NO_THROW(board::Chip(kernel).clock_mhz());
    return was_injected;
  };
  // With the wrong core, the calls that follow that finding are reached too.
  program.target.hardware->accumulators /= 2;
  int nth = 0;
  do kernel.calls_until_failure = ++nth;
  while (expect_running());
  EXPECT_GT(nth, 30);

  kernel.poke("/dev/uio1", 0, 0);
  expect_running();
  kernel.refuses_bitstreams = true;
  expect_running();
}

TEST_F(Pynq, NoFailureStopsTheClock) { expect_the_clock_runs_after_any_failure(program); }
TEST_F(Kv260, NoFailureStopsTheClock) { expect_the_clock_runs_after_any_failure(program); }

TEST_F(Kv260, SaysWhyThereIsNoDevice) {
  kernel.core_in_overlay.reset();
  EXPECT_THAT(std::ref(program), Refuses("uio_pdrv_genirq.of_id=generic-uio"));
  kernel.remove(overlays);
  EXPECT_THAT(std::ref(program), Refuses("mount -t configfs"));
  kernel.remove("/lib/firmware/ferrule-kv260.dtbo");
  EXPECT_THAT(std::ref(program), Refuses("install Ferrule's package"));
}

}  // namespace
}  // namespace ferrule::testing
