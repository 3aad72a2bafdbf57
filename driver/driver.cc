#include "driver/driver.h"

#include <string>
#include <thread>
#include <utility>

#include "base/error.h"
#include "driver/limits.h"
#include "hw/isa/fault.h"
#include "hw/isa/registers.h"
#include "hw/isa/table.h"

namespace ferrule::driver {
namespace {

using isa::Register;

/// More interrupts than this in one job that hasn't ended mean that the line is stuck.
constexpr int max_spurious_interrupts = 100;

/// A reset raises no interrupt of its own, so it is polled, this many times.
constexpr int reset_polls = 1000;

/// Grows whenever a job does work, as opposed to waiting.
std::int64_t work_done(const isa::Counters& counters) {
  return counters.compute_cycles + counters.read_beats + counters.write_beats;
}

/// Fills each member that `table` lists from consecutive registers.
template <typename Record, typename Table>
Record read_table(Platform& platform, const Table& table, std::uint32_t offset) {
  Record record;
  for (const auto& entry : table) {
    record.*entry.member = platform.read_register(offset);
    offset += sizeof(std::uint32_t);
  }
  return record;
}

std::uint32_t read_named(Platform& platform, Register id) {
  return platform.read_register(static_cast<std::uint32_t>(id));
}

isa::Hardware read_hardware(Platform& platform, std::int64_t version) {
  return read_table<isa::Hardware>(platform, isa::parameters_in(version), isa::parameters_offset);
}

class Driver final : public Accelerator {
 public:
  Driver(std::unique_ptr<Platform> platform, const Options& options)
      : platform_(std::move(platform)), options_(options), hardware_(identify(*platform_)) {
    make_idle();
  }

  const isa::Hardware& hardware() const override { return hardware_; }

  std::vector<InstructionTiming> instruction_timings() const override {
    return platform_->instruction_timings();
  }

  std::unique_ptr<DeviceMemory> allocate(std::int64_t size_bytes) override {
    return platform_->allocate(aperture_size_for(size_bytes));
  }

  std::optional<isa::Counters> run(DeviceMemory& aperture, const Program& program) override {
    auto* memory = dynamic_cast<DmaMemory*>(&aperture);
    invariant(memory != nullptr, "a job's aperture comes from the accelerator that runs it");
    validate(program);
    make_idle();

    write(Register::aperture_base_low, memory->bus_address());
    write(Register::aperture_base_high, memory->bus_address() >> 32);
    write(Register::aperture_size, memory->bytes().size());
    write(Register::program_address, program.address);
    write(Register::program_length, program.length);
    const std::uint32_t job = read(Register::completed) + 1;
    const std::uint32_t resets = read(Register::reset_done);
    write(Register::doorbell, job);
    await(job);
    write(Register::acknowledged, job);

    // An abandoned job completes without a fault.
    if (read(Register::reset_request) != resets) {
      fail_device("the accelerator was reset during the job; is another program using it?");
    }
    check_fault();
    return read_counters();
  }

 private:
  std::uint32_t read(Register id) { return read_named(*platform_, id); }

  /// Writes the low half of `value`.
  void write(Register id, std::uint64_t value) {
    platform_->write_register(static_cast<std::uint32_t>(id), static_cast<std::uint32_t>(value));
  }

  isa::Counters read_counters() {
    return read_table<isa::Counters>(*platform_, isa::counters, isa::counters_offset);
  }

  void check_fault() {
    const std::uint32_t code = read(Register::fault_code);
    if (code >= isa::faults.size()) {
      fail_device(DeviceFailure::job_fault, "the accelerator gave the unknown fault {}", code);
    }
    if (const isa::FaultCode fault = isa::faults.at(code).code; fault != isa::FaultCode::none) {
      throw isa::Fault(fault, read(Register::fault_instruction));
    }
  }

  /// The caller may free the aperture after a failure, so the core mustn't be left running.
  bool wait_or_stop() {
    try {
      return platform_->wait_for_interrupt(options_.patience);
    } catch (...) {
      reset();
      throw;
    }
  }

  void await(std::uint32_t job) {
    std::int64_t earlier_work = 0;
    int spurious_interrupts = 0;
    while (true) {
      const bool interrupted = wait_or_stop();
      if (read(Register::completed) == job) return;
      if (interrupted) {
        if (++spurious_interrupts > max_spurious_interrupts) abandon("its interrupt is stuck high");
      } else {
        const std::int64_t work = work_done(read_counters());
        if (std::exchange(earlier_work, work) == work) abandon("its job made no progress");
      }
    }
  }

  [[noreturn]] void abandon(std::string_view reason) {
    // Other logic would seem to hang too, and mustn't be written to.
    require_core(*platform_, hardware_);
    const std::string state = describe_state();
    fail_device(DeviceFailure::hang, "the accelerator hung: {} ({}); {}", reason, state,
                reset() ? "it has been reset" : "a reset failed too, so load the bitstream again");
  }

  std::string describe_state() {
    std::string text = fmt::format("doorbell {}, completed {}", read(Register::doorbell),
                                   read(Register::completed));
    const isa::Counters counters = read_counters();
    for (const isa::CounterInfo& counter : isa::counters) {
      text += fmt::format(", {} {}", counter.name, counters.*counter.member);
    }
    return text;
  }

  /// The registers alone say whether the core is busy, whoever used it last and however that ended.
  void make_idle() {
    const bool busy = read(Register::doorbell) != read(Register::completed) ||
                      read(Register::reset_request) != read(Register::reset_done);
    if (busy && !reset()) {
      fail_device(
          DeviceFailure::hang,
          "the accelerator is busy and doesn't answer a reset ({}); load the bitstream again",
          describe_state());
    }
    acknowledge();
  }

  void acknowledge() { write(Register::acknowledged, read(Register::completed)); }

  /// False if the core didn't answer in time.
  bool reset() {
    const std::uint32_t request = read(Register::reset_done) + 1;
    write(Register::reset_request, request);
    for (int poll = 0; poll < reset_polls; ++poll) {
      const bool done = read(Register::reset_done) == request;
      acknowledge();
      if (done) return true;
      try {
        platform_->wait_for_interrupt(options_.patience / reset_polls);
      } catch (const Error&) {
        std::this_thread::sleep_for(options_.patience / reset_polls);
      }
    }
    return false;
  }

  std::unique_ptr<Platform> platform_;
  Options options_;
  isa::Hardware hardware_;
};

}  // namespace

isa::Hardware identify(Platform& platform) {
  if (const std::uint32_t found = read_named(platform, Register::identity);
      found != isa::identity) {
    fail_device(
        "the device is no Ferrule accelerator: its identity register reads {:#010x}, not "
        "{:#010x}; load Ferrule's bitstream with `ferrule program`, and again whenever another "
        "tool has replaced it",
        found, isa::identity);
  }
  const std::uint32_t version = read_named(platform, Register::version);
  if (version < 1 || version > isa::version) {
    fail_device(
        "the accelerator has version {} of the instruction set, but this driver knows versions "
        "1 to {}; use hardware and software from the same release",
        version, isa::version);
  }
  const isa::Hardware hardware = read_hardware(platform, version);
  try {
    isa::validate(hardware);
  } catch (const Error& error) {
    fail_device("the accelerator describes impossible hardware: {}", error.what());
  }
  return hardware;
}

void require_array_clock(Platform& platform, const isa::Hardware& hardware) {
  if (hardware.array_clock_ratio == 1) return;
  // An MMCM locks within 100 microseconds.
  for (int poll = 0; poll < 20; ++poll) {
    if (read_named(platform, Register::array_clock_good) == 1) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  fail_device(
      "the array's clock isn't running at twice the core's. Its generator locks only near the "
      "rate that the design was built for, so load the bitstream with `ferrule program` and its "
      "own --target; in a design of your own, check what drives array_clk");
}

void fail_replaced(std::string_view evidence) {
  fail_device(
      "the FPGA's design was replaced: {}; close any models that are loaded, and load Ferrule's "
      "bitstream again with `ferrule program`",
      evidence);
}

void require_core(Platform& platform, const isa::Hardware& hardware) {
  if (read_named(platform, Register::identity) != isa::identity) {
    fail_replaced("the device is no Ferrule accelerator now");
  }
  if (read_named(platform, Register::version) != hardware.isa ||
      read_hardware(platform, hardware.isa) != hardware) {
    fail_replaced("it holds the core of another target or release");
  }
}

std::unique_ptr<Accelerator> open(std::unique_ptr<Platform> platform, const Options& options) {
  return std::make_unique<Driver>(std::move(platform), options);
}

}  // namespace ferrule::driver
