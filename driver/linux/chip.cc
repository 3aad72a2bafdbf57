// Addresses and fields are checked against ps.py and embedded_device.py in PYNQ, and against
// drivers/clk/zynq/clkc.c and drivers/fpga/zynq-afi.c in Xilinx's Linux.

#include "driver/linux/chip.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <initializer_list>
#include <string>
#include <utility>

#include "base/error.h"
#include "driver/linux/registers.h"

namespace ferrule::board {

/// Bits of the register at a physical address.
struct Field {
  std::uint32_t address = 0;
  int shift = 0;
  int bits = 0;

  constexpr std::uint32_t max() const { return (1U << bits) - 1; }
};

struct ChipFamily {
  std::string_view name;
  std::string_view compatible;
  std::array<std::string_view, 2> part_marks;  ///< A part's name holds one of these.
  std::string_view overlay;
  boards::Wiring wiring;

  /// The crystal's rate in the device tree, as older and newer kernels spell its path.
  std::array<std::string_view, 2> crystal_paths;
  Field pll_multiplier;
  std::optional<Field> pll_halved;

  Field clock_source;  ///< Zero selects the I/O PLL, as may others up to `last_pll_source`.
  std::uint32_t last_pll_source = 0;
  Field first_divisor, second_divisor;
  Field clock_gate;
  std::uint32_t gate_open = 0;

  Field read_width, write_width;        ///< Of HP0: how many times the widest is halved.
  std::uint32_t port_step = 0;          ///< From one port's registers to the next's.
  std::optional<Field> register_width;  ///< How many times 32 bits is doubled.
};

namespace {

constexpr std::array families = {
    ChipFamily{.name = "Zynq-7000",
               .compatible = "xlnx,zynq-7000",
               .part_marks = {"7z0", "7z1"},
               .wiring = boards::pynq_z2,
               .crystal_paths = {"amba/slcr@f8000000/clkc@100/ps-clk-frequency",
                                 "axi/slcr@f8000000/clkc@100/ps-clk-frequency"},
               .pll_multiplier = {0xf800'0108, 12, 7},
               .clock_source = {0xf800'0170, 4, 2},
               .last_pll_source = 1,
               .first_divisor = {0xf800'0170, 8, 6},
               .second_divisor = {0xf800'0170, 20, 6},
               .clock_gate = {0xf800'0178, 0, 1},
               .gate_open = 0,
               .read_width = {0xf800'8000, 0, 1},
               .write_width = {0xf800'8014, 0, 1},
               .port_step = 0x1000},
    ChipFamily{.name = "Zynq UltraScale+",
               .compatible = "xlnx,zynqmp",
               .part_marks = {"zu", "k2"},
               .overlay = "ferrule-kv260.dtbo",
               .wiring = boards::kv260,
               .crystal_paths = {"pss_ref_clk/clock-frequency", "pss-ref-clk/clock-frequency"},
               .pll_multiplier = {0xff5e'0020, 8, 7},
               .pll_halved = Field{0xff5e'0020, 16, 1},
               .clock_source = {0xff5e'00c0, 0, 3},
               .first_divisor = {0xff5e'00c0, 8, 6},
               .second_divisor = {0xff5e'00c0, 16, 6},
               .clock_gate = {0xff5e'00c0, 24, 1},
               .gate_open = 1,
               .read_width = {0xfd38'0000, 0, 2},
               .write_width = {0xfd38'0014, 0, 2},
               .port_step = 0x1'0000,
               .register_width = Field{0xfd61'5000, 8, 2}},
};

constexpr const char* device_tree = "/sys/firmware/devicetree/base";

const ChipFamily& find_family(Kernel& kernel) {
  for (const ChipFamily& family : families) {
    if (kernel.is_compatible(device_tree, family.compatible)) return family;
  }
  fail_device(
      "this machine is no Zynq-7000 or Zynq UltraScale+; reach a board that runs `ferrule serve` "
      "with --device tcp://HOST:PORT, or try `ferrule virtual-board`");
}

/// O_SYNC makes the mapping uncached.
RegisterPage page_of(Kernel& kernel, const Field& field) {
  return {*kernel.open("/dev/mem", O_RDWR | O_SYNC),
          field.address - field.address % RegisterPage::size_bytes};
}

std::uint32_t get(Kernel& kernel, const Field& field) {
  const std::uint32_t word = page_of(kernel, field).read(field.address % RegisterPage::size_bytes);
  return word >> field.shift & field.max();
}

/// Changes fields of one register in one write.
void set(Kernel& kernel, std::initializer_list<std::pair<Field, std::uint32_t>> changes) {
  const Field& first = changes.begin()->first;
  const RegisterPage page = page_of(kernel, first);
  const std::uint32_t offset = first.address % RegisterPage::size_bytes;
  std::uint32_t word = page.read(offset);
  for (const auto& [field, value] : changes) {
    word = (word & ~(field.max() << field.shift)) | value << field.shift;
  }
  page.write(offset, word);
  if (page.read(offset) != word) {
    fail_device("the register at {:#x} ignored a write; the boot firmware must leave it unlocked",
                first.address);
  }
}

/// Those of the ports that the core uses. The registers of a port without a clock can hang the CPU.
std::vector<Field> width_fields(const ChipFamily& family, std::int64_t ports) {
  std::vector<Field> fields;
  for (std::int64_t port = 0; port < ports; ++port) {
    for (Field field : {family.read_width, family.write_width}) {
      field.address += family.port_step * boards::processor_port(port, ports);
      fields.push_back(field);
    }
  }
  return fields;
}

}  // namespace

Chip::Chip(Kernel& kernel) : kernel_(kernel), family_(find_family(kernel)) {}

std::string_view Chip::name() const { return family_.name; }
const boards::Wiring& Chip::wiring() const { return family_.wiring; }
std::string_view Chip::overlay() const { return family_.overlay; }

void Chip::require_part(std::string_view part) const {
  const auto is_in_part = [&](std::string_view mark) { return part.find(mark) != part.npos; };
  require(std::ranges::any_of(family_.part_marks, is_in_part),
          "the bitstream is for the part {}, but this board has a {}; build it for this board",
          part, name());
}

void Chip::require_port(std::int64_t bus_bytes) const {
  require(bus_bytes <= family_.wiring.widest_port_bytes,
          "the target has bus_bytes = {}, but a {}'s ports have at most {}; give this board's "
          "--target",
          bus_bytes, name(), family_.wiring.widest_port_bytes);
}

double Chip::pll_mhz() const {
  for (const std::string_view relative : family_.crystal_paths) {
    const std::string path = fmt::format("{}/{}", device_tree, relative);
    if (!kernel_.exists(path)) continue;
    std::array<std::byte, 4> big_endian{};
    kernel_.open(path, O_RDONLY)->read(big_endian);
    double hertz = 0;
    for (const std::byte byte : big_endian) hertz = hertz * 256 + std::to_integer<int>(byte);
    const bool halved = family_.pll_halved && get(kernel_, *family_.pll_halved) != 0;
    return hertz / 1e6 * get(kernel_, family_.pll_multiplier) / (halved ? 2 : 1);
  }
  fail_device("the device tree doesn't give the crystal's rate; add {}", family_.crystal_paths[1]);
}

std::optional<double> Chip::clock_mhz() const {
  if (get(kernel_, family_.clock_gate) != family_.gate_open) {
    fail_device("the fabric clock is stopped; `ferrule program` starts it");
  }
  const std::uint32_t divisor =
      get(kernel_, family_.first_divisor) * get(kernel_, family_.second_divisor);
  if (get(kernel_, family_.clock_source) > family_.last_pll_source || divisor == 0) return {};
  return pll_mhz() / divisor;
}

double Chip::set_clock(double limit_mhz) const {
  const double pll = pll_mhz();
  std::uint32_t first = 0, second = 0;
  // Of equal products the first wins, which divides early and so spares the second divider.
  for (std::uint32_t b = 1; b <= family_.second_divisor.max(); ++b) {
    for (std::uint32_t a = 1; a <= family_.first_divisor.max(); ++a) {
      if (exceeds(pll / (a * b), limit_mhz) || (first != 0 && a * b >= first * second)) continue;
      first = a;
      second = b;
    }
  }
  require(first != 0,
          "the fabric clock can't run as slowly as {} MHz; raise the target's clock_mhz",
          limit_mhz);
  set(kernel_, {{family_.clock_source, 0},
                {family_.first_divisor, first},
                {family_.second_divisor, second}});
  set(kernel_, {{family_.clock_gate, family_.gate_open}});
  return pll / (first * second);
}

void Chip::set_port_widths(std::int64_t bus_bytes, std::int64_t ports) const {
  const std::uint32_t halvings =
      std::countr_zero(static_cast<std::uint64_t>(family_.wiring.widest_port_bytes / bus_bytes));
  for (const Field& field : width_fields(family_, ports)) set(kernel_, {{field, halvings}});
  if (family_.register_width) {
    set(kernel_, {{*family_.register_width, std::countr_zero(boards::register_port_bits / 32U)}});
  }
}

SettingsWatch Chip::watch_settings() const {
  // Another design may leave any port but the first without its clock.
  std::vector<Field> fields = width_fields(family_, 1);
  fields.insert(fields.end(), {family_.clock_source, family_.first_divisor, family_.second_divisor,
                               family_.clock_gate});
  if (family_.register_width) fields.push_back(*family_.register_width);
  SettingsWatch watch;
  for (const Field& field : fields) {
    RegisterPage page = page_of(kernel_, field);
    const std::uint32_t offset = field.address % RegisterPage::size_bytes;
    const std::uint32_t mask = field.max() << field.shift;
    const std::uint32_t value = page.read(offset) & mask;
    watch.settings_.push_back({std::move(page), offset, mask, value});
  }
  return watch;
}

bool SettingsWatch::changed() const {
  return std::ranges::any_of(settings_, [](const Setting& setting) {
    return (setting.page.read(setting.offset) & setting.mask) != setting.value;
  });
}

}  // namespace ferrule::board
