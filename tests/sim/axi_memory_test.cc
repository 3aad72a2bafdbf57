#include "sim/rtl/axi_memory.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <vector>

#include "base/file.h"
#include "tests/support/errors.h"

namespace ferrule::testing {
namespace {

using sim::AddressChannel;
using Cycles = std::vector<int>;

constexpr std::uint64_t base = 0x1'0000'0000;

AddressChannel burst(std::uint64_t offset, int beats) {
  return {base + offset, static_cast<std::uint8_t>(beats - 1), 3, 1, 1};
}

/// A master that makes its offers as soon as it can, and notes the cycle of each handshake.
struct Bench {
  explicit Bench(const sim::RtlOptions& options = {})
      : memory({.lanes = 16, .bus_bytes = 8}, options) {
    memory.set_aperture(base, aperture);
    while (!memory.pins(0).arready) memory.tick(std::array<sim::MasterPins, 1>{});
  }

  void run(int cycles) {
    for (const int end = cycle + cycles; cycle < end; ++cycle) {
      const sim::MasterPins master{.ar = offer(reads, ar),
                                   .aw = offer(writes, aw),
                                   .w = offer(beats, w),
                                   .rready = 1,
                                   .bready = 1};
      const sim::MemoryPins& pins = memory.pins(0);
      if (master.ar.valid && pins.arready) ar.push_back(cycle);
      if (master.aw.valid && pins.awready) aw.push_back(cycle);
      if (master.w.valid && pins.wready) w.push_back(cycle);
      if (pins.rvalid) r.push_back(cycle);
      if (pins.bvalid) b.push_back(cycle);
      memory.tick({&master, 1});
    }
  }

  template <typename Channel>
  static Channel offer(const std::vector<Channel>& offers, const Cycles& taken) {
    return taken.size() < offers.size() ? offers[taken.size()] : Channel{};
  }

  Bytes aperture = Bytes(8192);
  sim::AxiMemory memory;
  std::vector<AddressChannel> reads, writes;
  std::vector<sim::WriteChannel> beats;
  Cycles ar, r, aw, w, b;
  int cycle = 0;
};

TEST(AxiMemory, AnswersReadsAfter32CyclesAtABeatACycle) {
  Bench bench;
  bench.reads = {burst(0, 3), burst(64, 2)};
  bench.run(100);
  EXPECT_EQ(bench.ar, (Cycles{0, 1}));
  EXPECT_EQ(bench.r, (Cycles{32, 33, 34, 35, 36}));
}

TEST(AxiMemory, LandsAWriteWithItsResponse32CyclesAfterItsLastBeat) {
  Bench bench;
  bench.writes = {burst(8, 2)};
  bench.beats = {{{1, 2}, 0b10, 0, 1}, {{3}, 0b01, 1, 1}};
  bench.run(32);
  EXPECT_EQ(bench.aperture, Bytes(8192));
  bench.run(10);
  EXPECT_EQ(bench.w, (Cycles{0, 1}));
  EXPECT_EQ(bench.b, Cycles{33});
  Bytes expected(8192);
  expected[9] = std::byte{2};
  expected[16] = std::byte{3};
  EXPECT_EQ(bench.aperture, expected);
}

TEST(AxiMemory, TakesEightBurstsEachWay) {
  Bench bench;
  bench.reads.assign(9, burst(0, 1));
  bench.writes = bench.reads;
  bench.beats.assign(9, {.last = 1, .valid = 1});
  bench.run(100);
  EXPECT_EQ(bench.ar, (Cycles{0, 1, 2, 3, 4, 5, 6, 7, 33}));
  EXPECT_EQ(bench.aw, bench.ar);
  EXPECT_EQ(bench.b.back(), 33 + 32);
}

TEST(AxiMemory, StallsForTheShareOfCyclesAsked) {
  Bench bench({.stall_rate = 0.25});
  bench.reads.assign(1000, burst(0, 16));
  bench.run(16000);
  EXPECT_NEAR(static_cast<double>(bench.r.size()) / 16000, 0.75, 0.04);
}

/// The cycles of each port's read beats and write beats, when the core asks for all that it can.
std::vector<Cycles> busy_ports(const isa::Hardware& hardware, const sim::RtlOptions& options,
                               bool writes) {
  Bytes aperture(8192);
  sim::AxiMemory memory(hardware, options);
  memory.set_aperture(base, aperture);
  const auto size = static_cast<std::uint8_t>(hardware.bus_bytes == 8 ? 3 : 4);
  std::vector<sim::MasterPins> masters(hardware.ports, {.ar = {base, 15, size, 1, 1},
                                                        .aw = {base, 15, size, 1, writes},
                                                        .w = {.valid = writes},
                                                        .rready = 1,
                                                        .bready = 1});
  std::vector<Cycles> beats(2 * masters.size());
  for (int cycle = 0; cycle < 20'000; ++cycle) {
    for (std::size_t port = 0; port < masters.size(); ++port) {
      Cycles& written = beats[2 * port + 1];
      masters[port].w.last = written.size() % 16 == 15;
      if (memory.pins(port).rvalid) beats[2 * port].push_back(cycle);
      if (memory.pins(port).wready && writes) written.push_back(cycle);
    }
    memory.tick(masters);
  }
  return beats;
}

TEST(AxiMemory, ThePlusPresetsPortsShareABandwidthBothWays) {
  struct Case {
    isa::Hardware hardware;
    int latency;
    double bytes_per_cycle;
  };
  for (const auto& [hardware, latency, limit] : {Case{{.bus_bytes = 8, .ports = 2}, 48, 12.8},
                                                 Case{{.bus_bytes = 16, .ports = 4}, 64, 57.6}}) {
    for (const bool writes : {false, true}) {
      const std::vector<Cycles> beats = busy_ports(hardware, {}, writes);
      std::int64_t total = 0;
      for (const Cycles& cycles : beats) total += std::ssize(cycles) * hardware.bus_bytes;
      EXPECT_NEAR(static_cast<double>(total) / 20'000, limit, 0.005 * limit);
      if (!writes) EXPECT_EQ(beats[0].front(), 1 + latency);
    }
  }
}

TEST(AxiMemory, EachPortStallsByItself) {
  const std::vector<Cycles> beats = busy_ports(
      {.bus_bytes = 8, .ports = 4}, {.memory_bytes_per_cycle = 1000, .stall_rate = 0.5}, false);
  for (const std::size_t other : {2, 4, 6}) {
    Cycles both;
    std::ranges::set_intersection(beats[0], beats[other], std::back_inserter(both));
    EXPECT_NEAR(static_cast<double>(both.size()) / 20'000, 0.25, 0.04);
  }
}

TEST(AxiMemory, RefusesBurstsThatBreakARule) {
  const auto offering = [](const AddressChannel& address, bool write) {
    return [=] {
      Bench bench;
      (write ? bench.writes : bench.reads) = {address};
      bench.run(1);
    };
  };
  for (const bool write : {false, true}) {
    EXPECT_NO_THROW(offering(burst(8192 - 128, 16), write)());
    EXPECT_THAT(offering(burst(0, 17), write), Refuses("17 beats"));
    EXPECT_THAT(offering(burst(4088, 2), write), Refuses("4 KiB"));
    EXPECT_THAT(offering(burst(8192, 1), write), Refuses("leaves the aperture"));
    EXPECT_THAT(offering(burst(-8, 1), write), Refuses("leaves the aperture"));
    EXPECT_THAT(offering(burst(4, 1), write), Refuses("aligned"));
    EXPECT_THAT(offering({base, 0, 2, 1, 1}, write), Refuses("whole"));
    EXPECT_THAT(offering({base, 0, 3, 2, 1}, write), Refuses("incrementing"));
  }
}

TEST(AxiMemory, RefusesAWrongLastBeatAWithdrawnOfferAndAnOpenBurst) {
  Bench early;
  early.writes = {burst(0, 2)};
  early.beats = {{.last = 1, .valid = 1}};
  EXPECT_THAT([&] { early.run(1); }, Refuses("wlast"));

  Bench full;
  full.reads.assign(9, burst(0, 1));
  full.run(10);
  EXPECT_THAT([&] { full.memory.set_aperture(0, {}); }, Refuses("open between jobs"));
  full.reads.pop_back();
  EXPECT_THAT([&] { full.run(1); }, Refuses("a read address changed"));
}

}  // namespace
}  // namespace ferrule::testing
