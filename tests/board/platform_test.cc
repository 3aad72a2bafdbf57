// The calls that the Linux platform makes, against a kernel that records them.
#include "driver/linux/platform.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <set>

#include "driver/linux/board.h"
#include "driver/linux/dma.h"
#include "driver/linux/prerequisites.h"
#include "hw/targets/target.h"
#include "tests/board/fake_kernel.h"
#include "tests/support/errors.h"

namespace ferrule::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using namespace std::chrono_literals;

constexpr const char* state = "/sys/class/fpga_manager/fpga0/state";

struct Platform : ::testing::Test {
  Platform() { kernel->add_core(*find_target("pynq-z2").hardware); }

  std::unique_ptr<driver::Platform> open() {
    auto platform = board::open_platform(*kernel);
    kernel->take_calls();
    return platform;
  }

  /// Each failed check, as "name: detail".
  std::vector<std::string> failures(std::optional<double> limit_mhz = {}) const {
    std::vector<std::string> lines;
    for (const Check& check : board::check_prerequisites(kernel, limit_mhz)) {
      if (!check.passed) lines.push_back(check.name + ": " + check.detail);
    }
    return lines;
  }

  std::shared_ptr<FakeKernel> kernel = std::make_shared<FakeKernel>(sim::BoardModel::pynq_z2);
};

TEST_F(Platform, MapsTheRegistersOfTheDeviceNamedFabric) {
  kernel->put("/sys/class/uio/uio1/name", "fabric@40000000\n");
  const auto platform = board::open_platform(*kernel);
  EXPECT_THAT(kernel->calls, ElementsAre("map /dev/uio1 at 0x0 size 4096"));
  EXPECT_EQ(platform->read_register(0), isa::identity);
  platform->write_register(0x1c, 0xdead'beef);
  EXPECT_EQ(kernel->peek("/dev/uio1", 0x1c), 0xdead'beef);
}

TEST_F(Platform, UnmasksTheInterruptBeforeEachWaitAndReadsOnlyWhatIsThere) {
  const auto platform = open();
  EXPECT_TRUE(platform->wait_for_interrupt(5ms));
  kernel->interrupt_wired = false;
  EXPECT_FALSE(platform->wait_for_interrupt(7ms));
  EXPECT_THAT(kernel->calls,
              ElementsAre("write /dev/uio1 1", "poll /dev/uio1 5000 us", "read /dev/uio1 4 bytes",
                          "write /dev/uio1 1", "poll /dev/uio1 7000 us"));
}

TEST_F(Platform, TouchesNoRegisterOfAnEmptyOrUnclockedFpga) {
  const auto opening = [&] { board::open_platform(*kernel); };
  kernel->put(state, "unknown\n");
  EXPECT_THAT(opening, Refuses("no bitstream", "ferrule program"));
  kernel->put(state, "operating\n");
  kernel->poke("/dev/mem", 0xf800'0178, 1);
  EXPECT_THAT(opening, Refuses("clock is stopped", "ferrule program"));
  EXPECT_THAT(kernel->calls, IsEmpty());
}

TEST_F(Platform, TakesCacheableBuffersFromZocl) {
  kernel->add_zocl();
  const auto platform = open();
  auto memory = platform->allocate(8192);
  EXPECT_EQ(memory->bus_address(), 0x8'1690'0000);
  ASSERT_EQ(memory->bytes().size(), 8192);
  memory->bytes()[4096] = std::byte{42};
  EXPECT_EQ(kernel->peek("/dev/dri/renderD129", 0x1'0000'1000), 42);
  memory->sync_to_device(3, 100);
  memory->sync_to_host(4096, 50);
  memory.reset();
  EXPECT_THAT(
      kernel->calls,
      ElementsAre("CREATE_BO size 8192 flags 0x1000000", "INFO_BO handle 7", "MAP_BO handle 7",
                  "map /dev/dri/renderD129 at 0x100000000 size 8192",
                  "SYNC_BO handle 7 direction 0 offset 3 size 100",
                  "SYNC_BO handle 7 direction 1 offset 4096 size 50", "close /dev/dri/renderD129"));
}

TEST_F(Platform, SaysHowMuchZoclLacks) {
  kernel->add_zocl();
  const auto platform = open();
  const auto allocating = [&] { platform->allocate(4 << 20); };
  kernel->create_error = ENOMEM;
  EXPECT_THAT(allocating, Refuses("4194304 contiguous bytes are needed", "2097152 available"));
  kernel->create_error = EINVAL;
  EXPECT_THAT(allocating, Refuses("zocl cannot allocate", "Invalid argument"));
}

TEST_F(Platform, SynchronisesRangesOfUdmabuf) {
  sim::put_udmabuf_files(kernel->root(), 0x1f00'0000, 0x4000);
  const auto platform = open();
  const auto first = platform->allocate(0x1000);
  const auto second = platform->allocate(0x2000);
  EXPECT_EQ(second->bus_address(), 0x1f00'1000);
  second->bytes()[0] = std::byte{42};
  EXPECT_EQ(kernel->peek("/dev/udmabuf0", 0x1000), 42);
  second->sync_to_device(0x13, 0x20);
  second->sync_to_host(0x1ff0, 0x10);
  second->sync_to_host(0, 0);
  const std::string write = "write /sys/class/u-dma-buf/udmabuf0/";
  EXPECT_THAT(
      kernel->calls,
      ElementsAre("map /dev/udmabuf0 at 0x0 size 16384", write + "sync_for_device 0x1005",
                  write + "sync_for_device 0x100000002005",
                  write + "sync_for_device 0x101000000035", write + "sync_for_cpu 0x2ff000000019"));
}

TEST_F(Platform, ReusesAndMergesFreedPartsOfUdmabuf) {
  sim::put_udmabuf_files(kernel->root(), 0x1f00'0000, 0x4000);
  const auto platform = open();
  auto first = platform->allocate(0x1000);
  auto second = platform->allocate(0x1000);
  const auto third = platform->allocate(0x1000);
  first.reset();
  EXPECT_THAT([&] { platform->allocate(0x2000); },
              Refuses("8192 contiguous bytes are needed", "4096 available", "udmabuf0=BYTES"));
  second.reset();
  EXPECT_EQ(platform->allocate(0x2000)->bus_address(), 0x1f00'0000);
}

TEST_F(Platform, SharesUdmabufAmongTheOwnersInAProcess) {
  sim::put_udmabuf_files(kernel->root(), 0x1f00'0000, 0x4000);
  const auto one = open(), other = open();
  auto first = one->allocate(0x1000);
  const auto second = other->allocate(0x1000);
  const auto third = one->allocate(0x1000);
  EXPECT_EQ(second->bus_address(), 0x1f00'1000);
  EXPECT_EQ(third->bus_address(), 0x1f00'2000);
  first.reset();
  EXPECT_EQ(other->allocate(0x1000)->bus_address(), 0x1f00'0000);
}

TEST_F(Platform, TakesBuffersFromTheDmaHeapAndFlushesThemItself) {
  kernel->add_dma_heap("reserved");
  const auto platform = open();
  auto memory = platform->allocate(8192);
  EXPECT_EQ(memory->bus_address(), 0x8'0100'0000);
  ASSERT_EQ(memory->bytes().size(), 8192);
  memory->bytes()[4096] = std::byte{42};
  EXPECT_EQ(kernel->peek("/dmabuf", 4096), 42);
  memory->sync_to_device(3, 100);
  memory->sync_to_host(4096, 50);
  memory->sync_to_host(5, 0);
  EXPECT_THAT(kernel->calls,
              ElementsAre("ALLOC /dev/dma_heap/reserved size 8192 fd 0 flags 0x80002 0",
                          "map /dmabuf at 0x0 size 8192", "flush offset 0 size 8192",
                          "flush offset 3 size 100", "flush offset 4096 size 50"));
  memory.reset();
  EXPECT_THAT(kernel->held_in("/dmabuf"), IsEmpty());
}

TEST_F(Platform, ChoosesTheDefaultPoolsHeapAndOnlyAfterTheModules) {
  const auto source = [&] { return board::open_dma(*kernel)->name(); };
  const std::string pools = "/sys/firmware/devicetree/base/reserved-memory";
  kernel->add_dma_heap("system");
  kernel->add_dma_heap("secure@0");
  kernel->put(pools + "/secure@0/reusable", "");
  EXPECT_THAT(source, Refuses("no source of DMA memory", "CONFIG_DMABUF_HEAPS_CMA"));
  kernel->put(pools + "/linux,cma/linux,cma-default", "");
  for (const std::string name : {"linux,cma", "reserved", "default_cma_region"}) {
    kernel->add_dma_heap(name);
    EXPECT_EQ(source(), "the DMA heap at /dev/dma_heap/" + name);
  }
  sim::put_udmabuf_files(kernel->root(), 0x1f00'0000, 0x4000);
  EXPECT_THAT(source(), HasSubstr("u-dma-buf"));
  kernel->add_zocl();
  EXPECT_THAT(source(), HasSubstr("zocl"));
}

TEST_F(Platform, SaysHowMuchTheDmaHeapLacks) {
  kernel->add_dma_heap("reserved");
  const auto platform = open();
  const auto allocating = [&] { platform->allocate(4 << 20); };
  kernel->create_error = ENOMEM;
  EXPECT_THAT(allocating, Refuses("4194304 contiguous bytes", "2097152 available", "cma=256M"));
  kernel->create_error = EINVAL;
  EXPECT_THAT(allocating, Refuses("cannot allocate", "Invalid argument"));
}

TEST_F(Platform, RefusesAHeapBufferWhoseAddressIsInDoubt) {
  static constexpr std::uint64_t present = std::uint64_t{1} << 63;
  kernel->add_dma_heap("reserved");
  const auto platform = open();
  const auto allocating = [&] { platform->allocate(0x3000); };
  kernel->pagemap_entry = [](std::uint64_t) { return 0; };
  EXPECT_THAT(allocating, Refuses("hides its buffers' addresses", "modprobe u-dma-buf"));
  kernel->pagemap_entry = [](std::uint64_t) { return present; };
  EXPECT_THAT(allocating, Refuses("CAP_SYS_ADMIN", "run as root"));
  kernel->pagemap_entry = [](std::uint64_t page) { return present + 0x100 + page + page / 2; };
  EXPECT_THAT(allocating, Refuses("isn't contiguous"));
  kernel->remove("/proc/self/pagemap");
  EXPECT_THAT(allocating, Refuses("no /proc/self/pagemap", "modprobe u-dma-buf"));
  EXPECT_THAT(kernel->held_in("/dmabuf"), IsEmpty());
}

// Release 1 takes the whole lock, and so stands for any other process here.
TEST_F(Platform, StaysOwnedUntilTheLastAcceleratorGoes) {
  const auto lock = kernel->open("/run/ferrule.lock", O_RDWR | O_CREAT);
  auto first = board::Board(kernel).accelerator();
  auto second = board::Board(kernel).accelerator();
  EXPECT_EQ(kernel->read_number("/run/ferrule.lock"), getpid());
  first.reset();
  EXPECT_FALSE(lock->try_lock(board::LockMode::exclusive));
  second.reset();
  ASSERT_TRUE(lock->try_lock(board::LockMode::exclusive));

  const auto owning = [&] { board::Board board(kernel); };
  EXPECT_THAT(owning, Refuses("in use")) << "though the file still has this process's id";
  kernel->write_text("/run/ferrule.lock", "1");
  EXPECT_THAT(owning, Refuses("in use by process 1;"));
}

TEST_F(Platform, StartsNoJobOnADesignThatAnotherToolLoaded) {
  struct Change {
    const char* file;
    std::uint64_t offset;
    std::uint32_t value;
    const char* evidence;
  };
  kernel->add_zocl();
  board::Board board(kernel);
  const auto accelerator = board.accelerator();
  const auto aperture = accelerator->allocate(4096);
  const auto running = [&] { accelerator->run(*aperture, {0, 1}); };
  for (const auto& [file, offset, value, evidence] :
       {Change{"/dev/uio1", 0, 0, "no Ferrule accelerator"},
        Change{"/dev/uio1", 4, 2, "another target or release"},
        Change{"/dev/uio1", isa::parameters_offset, 8, "another target"},
        Change{"/dev/mem", 0xf800'0170, 0x0010'0500, "its clock"},
        Change{"/dev/mem", 0xf800'0178, 1, "its clock"},
        Change{"/dev/mem", 0xf800'8014, 1, "ports' widths"}}) {
    const std::uint32_t before = kernel->peek(file, offset);
    kernel->poke(file, offset, value);
    EXPECT_THAT(running, Refuses("design was replaced", evidence, "ferrule program"));
    EXPECT_THAT([&] { board.accelerator(); }, Refuses("design was replaced"));
    EXPECT_FALSE(board.known_hardware());
    kernel->poke(file, offset, before);
    EXPECT_EQ(board.accelerator(), accelerator);
  }
  kernel->put(state, "write\n");
  EXPECT_THAT(running, Refuses("holds no bitstream"));
  EXPECT_EQ(kernel->peek("/dev/uio1", 0x1c), 0) << "the doorbell was written";
}

TEST_F(Platform, LeavesTheFpgaAloneOnceItsClockIsSetForAnotherDesign) {
  board::Board board(kernel);
  EXPECT_FALSE(board.known_hardware());
  board.accelerator();
  EXPECT_EQ(board.known_hardware(), find_target("pynq-z2").hardware);
  kernel->poke("/dev/mem", 0xf800'0170, 0x0010'0a00);
  kernel->take_calls();
  EXPECT_FALSE(board.known_hardware());
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT([&] { board.accelerator(); }, Refuses("design was replaced"));
  }
  EXPECT_THAT(kernel->calls, IsEmpty()) << "the registers were mapped";
  board.check({});
  EXPECT_NO_THROW(board.accelerator());
}

TEST_F(Platform, LeavesAMachineThatIsNoBoardAlone) {
  kernel->remove("/sys/firmware");
  EXPECT_THAT([&] { board::Board board(kernel); }, Refuses("no Zynq", "--device tcp://"));
  EXPECT_FALSE(kernel->exists("/run/ferrule.lock"));
  EXPECT_THAT(failures(), ElementsAre(HasSubstr("board: this machine is no Zynq")));
}

struct FailingKernel : Platform {
  static constexpr std::int64_t pool_bytes = 0x4000;

  /// Fails each call in turn, from taking the board to synchronising an aperture that fills
  /// u-dma-buf's pool. Gives the kinds of call that there were.
  std::set<std::string> fail_each_call() {
    std::set<std::string> kinds;
    for (int nth = 1;; ++nth) {
      SCOPED_TRACE(nth);
      std::optional<board::Board> owner;
      std::shared_ptr<Accelerator> accelerator;
      const auto attempt = [&] {
        if (!owner) owner.emplace(kernel);
        if (!accelerator) accelerator = owner->accelerator();
        const auto aperture = accelerator->allocate(pool_bytes);
        aperture->sync_to_device(0, pool_bytes);
        aperture->sync_to_host(0, pool_bytes);
      };

      kernel->calls_until_failure = nth;
      try {
        attempt();
        EXPECT_GT(kernel->calls_until_failure, 0) << "a failed call went unreported";
        return kinds;
      } catch (const Error& error) {
        EXPECT_EQ(error.kind(), ErrorKind::device) << error.what();
        if (kernel->calls_until_failure > 0) throw;
      }
      kinds.insert(kernel->failed_call);
      EXPECT_THAT(kernel->held_in("/dev/dri"), IsEmpty()) << "zocl frees a buffer with its file";
      EXPECT_THAT(kernel->held_in("/dmabuf"), IsEmpty()) << "and so does a heap";

      EXPECT_NO_THROW(attempt());
      EXPECT_FALSE(kernel->held_in("/").empty());
      accelerator.reset();
      owner.reset();
      EXPECT_THAT(kernel->held_in("/"), IsEmpty());
    }
  }
};

TEST_F(FailingKernel, LeavesNothingOfZocls) {
  kernel->add_zocl();
  EXPECT_THAT(fail_each_call(), ElementsAre("ioctl", "mmap", "open", "read", "write"));
}

TEST_F(FailingKernel, LeavesNothingOfUdmabufs) {
  sim::put_udmabuf_files(kernel->root(), 0x1f00'0000, pool_bytes);
  EXPECT_THAT(fail_each_call(), ElementsAre("mmap", "open", "read", "write"));
}

TEST_F(FailingKernel, LeavesNothingOfTheDmaHeaps) {
  kernel->add_dma_heap("reserved");
  EXPECT_THAT(fail_each_call(), ElementsAre("ioctl", "mmap", "open", "pread", "read", "write"));
}

TEST_F(Platform, ASignalToEndTheProgramWaitsForTheJob) {
  static volatile std::sig_atomic_t received = 0;
  kernel->add_zocl();
  const auto accelerator = board::Board(kernel).accelerator();
  const auto aperture = accelerator->allocate(4096);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    received = 0;
    const auto earlier = std::signal(number, [](int delivered) { received = delivered; });
    kernel->while_waiting = [&] {
      std::raise(number);
      EXPECT_EQ(int{received}, 0) << "the core is still running";
      kernel->poke("/dev/uio1", 0x20, kernel->peek("/dev/uio1", 0x1c));  // Completes the job.
    };
    EXPECT_NO_THROW(accelerator->run(*aperture, {0, 1}));
    EXPECT_EQ(int{received}, number);
    std::signal(number, earlier);
  }
}

struct Prerequisites : Platform {
  Prerequisites() { kernel->add_zocl(); }
};

TEST_F(Prerequisites, AllPassOnAGoodBoard) {
  std::string report;
  for (const Check& check : board::check_prerequisites(kernel)) {
    report += fmt::format("{} {}: {}\n", check.passed, check.name, check.detail);
  }
  EXPECT_EQ(report,
            "true board: Zynq-7000\n"
            "true UIO: /dev/uio1\n"
            "true DMA memory: zocl at /dev/dri/renderD129, 2097152 bytes available\n"
            "true bitstream: the target pynq-z2\n"
            "true clock: 50.0 MHz\n"
            "true interrupt: reaches the CPU\n");
}

TEST_F(Prerequisites, EachMissingDriverHasItsRemedy) {
  kernel->remove("/sys/class/uio");
  kernel->remove("/sys/class/drm");
  kernel->put(state, "power off\n");
  EXPECT_THAT(failures(), ElementsAre(HasSubstr("uio_pdrv_genirq.of_id=generic-uio"),
                                      ::testing::ContainsRegex("xrt-dkms.*modprobe u-dma-buf"),
                                      HasSubstr("load one with `ferrule program`")));
}

TEST_F(Prerequisites, ADmaHeapServesOnlyWhereCachesCanBeFlushed) {
  kernel->remove("/sys/class/drm");
  kernel->add_dma_heap("reserved");
  EXPECT_THAT(failures(), IsEmpty());
  kernel->is_arm64 = false;
  EXPECT_THAT(failures(), ElementsAre(::testing::ContainsRegex(
                              "DMA memory: .*only a 64-bit ARM program.*modprobe u-dma-buf")));
}

TEST_F(Prerequisites, TheDeviceTreeMustHaveTheCoresAddress) {
  kernel->put("/sys/class/uio/uio1/maps/map0/addr", "0x43c00000\n");
  EXPECT_THAT(failures(), ::testing::Contains(HasSubstr(
                              "UIO: the UIO device 'fabric' is at 0x43c00000, but the core's "
                              "registers are at 0x40000000")));
}

TEST_F(Prerequisites, AnotherDesignIsNoCore) {
  kernel->poke("/dev/uio1", 0, 0);
  EXPECT_THAT(failures(), ElementsAre(HasSubstr("bitstream: the device is no Ferrule")));
}

TEST_F(Prerequisites, AnotherDesignIsNoticedWhileModelsAreLoaded) {
  board::Board board(kernel);
  const auto in_use = board.accelerator();
  kernel->poke("/dev/uio1", 0, 0);
  const Check bitstream = board.check({}).at(2);
  EXPECT_FALSE(bitstream.passed);
  EXPECT_THAT(bitstream.detail, HasSubstr("design was replaced"));
}

TEST_F(Prerequisites, TheClockMayNotExceedTheTargets) {
  kernel->poke("/dev/mem", 0xf800'0170, 0x0010'0800);
  EXPECT_THAT(failures(), ElementsAre(HasSubstr("125.0 MHz, above the target's 100")));
  EXPECT_THAT(failures(125), IsEmpty());
  kernel->poke("/dev/mem", 0xf800'0170, 0x0010'0820);
  EXPECT_THAT(failures(), ElementsAre(HasSubstr("unknown rate")));
}

TEST_F(Prerequisites, TheInterruptMustBeWired) {
  kernel->interrupt_wired = false;
  EXPECT_THAT(failures(), ElementsAre(HasSubstr("connect it to bit 0 of IRQ_F2P")));
}

}  // namespace
}  // namespace ferrule::testing
