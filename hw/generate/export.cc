#include "hw/generate/export.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/error.h"
#include "hw/boards/wiring.h"
#include "hw/generate/files.h"
#include "hw/generate/text.h"
#include "hw/generate/wrapper.h"

namespace ferrule::generate {
namespace {

namespace fs = std::filesystem;

/// The figures that the installed scripts work from.
std::string board_script(const Target& target, const boards::Wiring& wiring) {
  Text out;
  out.line("# Builds the bitstream: vivado -mode batch -source {}.tcl", wiring.board);
  out.line("# Written by `ferrule export`. The driver relies on these figures.");
  out.line("namespace eval ferrule {{");
  out.line("  variable board {}", wiring.board);
  out.line("  variable clock_mhz {}", target.clock_mhz);
  out.line("  variable array_clock_ratio {}", target.hardware->array_clock_ratio);
  std::vector<std::string> ports;
  ports.reserve(target.hardware->ports);
  for (std::int64_t port = 0; port < target.hardware->ports; ++port) {
    ports.push_back(fmt::format("{} {}", memory_bus_name(*target.hardware, port),
                                boards::processor_port(port, target.hardware->ports)));
  }
  out.line("  variable memory_ports {{{}}}", fmt::join(ports, " "));
  out.line("  variable memory_port_bits {}", 8 * target.hardware->bus_bytes);
  out.line("  variable register_port_bits {}", boards::register_port_bits);
  out.line("  variable register_address {:#x}", wiring.register_address);
  out.line("  variable register_bytes {:#x}", boards::register_bytes);
  out.line("  variable activation_ram_style {}", wiring.activation_ram_style);
  out.line("}}");
  out.line("source [file join [file dirname [info script]] vivado build.tcl]");
  return out.str();
}

}  // namespace

std::vector<std::string> export_hardware(const Target& target, const fs::path& folder) {
  std::error_code error;
  // `missing/..` doesn't exist yet, but leads to a folder that does.
  const fs::path place = fs::weakly_canonical(folder, error);
  require(!fs::exists(place, error) || (fs::is_directory(place) && fs::is_empty(place, error)),
          "{} exists and isn't an empty folder; remove it, or export to another", folder.string());

  std::vector<boards::Wiring> suitable;
  std::ranges::copy_if(boards::wirings, std::back_inserter(suitable), [&](const auto& wiring) {
    return target.hardware->bus_bytes <= wiring.widest_port_bytes;
  });
  invariant(!suitable.empty(), "some board has a port as wide as any target's");

  Files files = rtl_files(*target.hardware);
  const std::string wrapper = "rtl/ferrule_top.v";
  files[wrapper] = verilog_wrapper(*target.hardware, suitable.front().activation_ram_style);
  files[file_list] += wrapper + '\n';
  files[exported_target] = to_toml(target);
  files.merge(installed_files("hw/boards/vivado", "vivado"));

  std::vector<std::string> scripts;
  for (const boards::Wiring& wiring : suitable) {
    scripts.push_back(fmt::format("{}.tcl", wiring.board));
    files[scripts.back()] = board_script(target, wiring);
  }
  write_files(files, folder);
  return scripts;
}

}  // namespace ferrule::generate
