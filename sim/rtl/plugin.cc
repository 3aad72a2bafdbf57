// Built once for each configuration, with the model that Verilator made of it.
#include <Vferrule_core.h>
#include <Vferrule_core___024root.h>
#include <Vferrule_core_ferrule_target_pkg.h>
#include <verilated.h>
#if VM_TRACE
#include <sys/mman.h>
#include <verilated_fst_c.h>
#endif
#if VM_COVERAGE
#include <unistd.h>
#include <verilated_cov.h>
#endif

#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "sim/rtl/plugin_abi.h"
#include "sim/rtl/plugin_print.h"

namespace ferrule::sim {
namespace {

struct Context : VerilatedContext {
  Context(std::int32_t seed, bool check_assertions) {
    threads(1);
    fatalOnError(false);
    traceEverOn(true);
    assertOn(check_assertions);
    if (seed > 0) {
      constexpr int random_values = 2;
      randReset(random_values);
      randSeed(seed);
    }
  }

  std::string printed;
};

using Target = Vferrule_core_ferrule_target_pkg;
constexpr int ports = Target::Ports, bus_bytes = Target::BusBytes;

/// One port's bits of a memory signal, which has those of all ports, the first's lowest.
template <typename Value>
Value of_port(std::uint64_t signal, int port, int bits = 1) {
  return static_cast<Value>(signal >> port * bits & ((1U << bits) - 1));
}

/// Likewise for a signal with whole bytes for each port.
template <typename Signal>
void copy_port(void* to, const Signal& signal, int port) {
  constexpr std::size_t size = sizeof signal / ports;
  std::memcpy(to, reinterpret_cast<const std::byte*>(&signal) + port * size, size);
}

AddressChannel address_channel(int port, const auto& address, std::uint64_t length,
                               std::uint64_t size, std::uint64_t burst, std::uint64_t valid) {
  AddressChannel channel{.length = of_port<std::uint8_t>(length, port, 8),
                         .size = of_port<std::uint8_t>(size, port, 3),
                         .burst = of_port<std::uint8_t>(burst, port, 2),
                         .valid = of_port<std::uint8_t>(valid, port)};
  copy_port(&channel.address, address, port);
  return channel;
}

class Core {
 public:
  Core(std::int32_t seed, bool check_assertions)
      : context_(seed, check_assertions), top_(&context_) {}

#if VM_COVERAGE
  /// Leaves its counts in a new file in the working folder.
  ~Core() {
    std::string name = "XXXXXX.dat";
    close(mkstemps(name.data(), 4));
    context_.coveragep()->write(name.c_str());
  }
#endif

  /// Verilator finds the context through the thread, which may have run another core since.
  void enter() { Verilated::threadContextp(&context_); }

  const char* tick(const CoreInputs& inputs, CoreOutputs& outputs) {
    enter();
    drive(inputs);
    if constexpr (Target::ArrayClockRatio == 2) {
      // The two clocks rise together, as they would from one generator.
      const bool high = inputs.array_clock_stopped == 0;
      set_clocks(true, false);
      set_clocks(false, high);
      set_clocks(false, false);
      set_clocks(true, high);
    } else {
      set_clocks(false, false);
      set_clocks(true, false);
    }
    sample(outputs);
    if (context_.printed.empty()) return nullptr;
    failure_ = std::exchange(context_.printed, {});
    return failure_.c_str();
  }

#if VM_TRACE
  /// Time starts from the core's cycle counter, so that it agrees with a profile's cycles.
  void record(const char* path) {
    enter();
    wave_.reset();
    if (path == nullptr) return;
    top_.trace(&wave_.emplace(), /*levels=*/99);
    wave_->open(path);
    picoseconds_ = period_picoseconds * top_.rootp->ferrule_core__DOT__counters[0];
    wave_->dump(picoseconds_);
  }
#endif

 private:
  void set_clocks(bool core, bool array) {
    top_.clk_i = core;
    top_.array_clk_i = array;
    top_.eval();
#if VM_TRACE
    if (wave_) wave_->dump(picoseconds_ += period_picoseconds / 2 / Target::ArrayClockRatio);
#endif
  }

  void drive(const CoreInputs& inputs) {
    top_.rst_ni = inputs.reset == 0;

    const auto gather = [&](std::uint8_t MemoryPins::* pin, int bits = 1) {
      unsigned signal = 0;
      for (int port = 0; port < ports; ++port) signal |= inputs.memory[port].*pin << port * bits;
      return static_cast<std::uint8_t>(signal);
    };
    for (std::ptrdiff_t port = 0; port < ports; ++port) {
      std::memcpy(reinterpret_cast<std::byte*>(&top_.m_axi_rdata_i) + port * bus_bytes,
                  inputs.memory[port].rdata, bus_bytes);
    }
    top_.m_axi_arready_i = gather(&MemoryPins::arready);
    top_.m_axi_rvalid_i = gather(&MemoryPins::rvalid);
    top_.m_axi_rresp_i = gather(&MemoryPins::rresp, 2);
    top_.m_axi_rlast_i = gather(&MemoryPins::rlast);
    top_.m_axi_awready_i = gather(&MemoryPins::awready);
    top_.m_axi_wready_i = gather(&MemoryPins::wready);
    top_.m_axi_bvalid_i = gather(&MemoryPins::bvalid);
    top_.m_axi_bresp_i = gather(&MemoryPins::bresp, 2);

    const HostPins& host = inputs.host;
    top_.s_axi_araddr_i = host.araddr;
    top_.s_axi_arvalid_i = host.arvalid;
    top_.s_axi_rready_i = host.rready;
    top_.s_axi_awaddr_i = host.awaddr;
    top_.s_axi_awvalid_i = host.awvalid;
    top_.s_axi_wdata_i = host.wdata;
    top_.s_axi_wstrb_i = 0xf;
    top_.s_axi_wvalid_i = host.wvalid;
    top_.s_axi_bready_i = host.bready;
  }

  void sample(CoreOutputs& outputs) const {
    outputs.interrupt = top_.irq_o;

    const auto& inside = *top_.rootp;
    Probes& probes = outputs.probes;
    static_assert(sizeof inside.ferrule_core__DOT__counters == sizeof probes.counters);
    std::memcpy(probes.counters, &inside.ferrule_core__DOT__counters, sizeof probes.counters);
    probes.dispatched = inside.ferrule_core__DOT__u_engine__DOT__queue_valid &
                        inside.ferrule_core__DOT__u_engine__DOT__queue_ready;
    probes.completed = inside.ferrule_core__DOT__u_engine__DOT__completed;

    for (int port = 0; port < ports; ++port) {
      MasterPins& master = outputs.master[port];
      master.ar = address_channel(port, top_.m_axi_araddr_o, top_.m_axi_arlen_o,
                                  top_.m_axi_arsize_o, top_.m_axi_arburst_o, top_.m_axi_arvalid_o);
      master.aw = address_channel(port, top_.m_axi_awaddr_o, top_.m_axi_awlen_o,
                                  top_.m_axi_awsize_o, top_.m_axi_awburst_o, top_.m_axi_awvalid_o);
      copy_port(master.w.data, top_.m_axi_wdata_o, port);
      master.w.strobes = of_port<std::uint16_t>(top_.m_axi_wstrb_o, port, bus_bytes);
      master.w.last = of_port<std::uint8_t>(top_.m_axi_wlast_o, port);
      master.w.valid = of_port<std::uint8_t>(top_.m_axi_wvalid_o, port);
      master.rready = of_port<std::uint8_t>(top_.m_axi_rready_o, port);
      master.bready = of_port<std::uint8_t>(top_.m_axi_bready_o, port);
    }

    outputs.registers = {.rdata = top_.s_axi_rdata_o,
                         .arready = top_.s_axi_arready_o,
                         .rvalid = top_.s_axi_rvalid_o,
                         .rresp = top_.s_axi_rresp_o,
                         .awready = top_.s_axi_awready_o,
                         .wready = top_.s_axi_wready_o,
                         .bvalid = top_.s_axi_bvalid_o,
                         .bresp = top_.s_axi_bresp_o};
  }

  Context context_;
  Vferrule_core top_;
  std::string failure_;
#if VM_TRACE
  static constexpr std::uint64_t period_picoseconds = 10000;
  std::optional<VerilatedFstC> wave_;
  std::uint64_t picoseconds_ = 0;
#endif
};

constexpr Plugin plugin = {
    .abi_version = plugin_abi_version,
    .create = [](std::int32_t seed, std::uint8_t check_assertions) -> void* {
      try {
        return new Core(seed, check_assertions != 0);
      } catch (const std::exception&) {
        return nullptr;
      }
    },
    .destroy =
        [](void* core) {
          static_cast<Core*>(core)->enter();
          delete static_cast<Core*>(core);
        },
    .tick = [](void* core, const CoreInputs* inputs,
               CoreOutputs* outputs) { return static_cast<Core*>(core)->tick(*inputs, *outputs); },
#if VM_TRACE
    .record = [](void* core, const char* path) { static_cast<Core*>(core)->record(path); },
#endif
};

}  // namespace

const Plugin* ferrule_rtl_plugin() { return &plugin; }

}  // namespace ferrule::sim

void ferrule_rtl_print(const char* format, ...) {
  std::array<char, 1024> text{};
  std::va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  static_cast<ferrule::sim::Context*>(Verilated::threadContextp())->printed += text.data();
}

#if VM_TRACE
// The linker sends the FST writer here for its scratch files. wave_file.h says why.
extern "C" {
std::FILE* __real_fopen(const char* path, const char* mode);

std::FILE* __wrap_tmpfile() { return fdopen(memfd_create("ferrule-wave", MFD_CLOEXEC), "w+b"); }

std::FILE* __wrap_fopen(const char* path, const char* mode) {
  return std::string_view(path).ends_with(".hier") ? __wrap_tmpfile() : __real_fopen(path, mode);
}
}
#endif
