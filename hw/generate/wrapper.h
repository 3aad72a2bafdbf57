#pragma once

#include <string>
#include <string_view>

#include "hw/isa/hardware.h"

namespace ferrule::generate {

/// `ferrule_top`: the core in plain Verilog, since a Vivado block design takes no SystemVerilog
/// module, with the attributes that make interfaces of its ports. `activation_ram_style` is the
/// default of its one parameter.
std::string verilog_wrapper(const isa::Hardware& hardware, std::string_view activation_ram_style);

/// The name of the wrapper's interface for one of its ports to memory.
std::string memory_bus_name(const isa::Hardware& hardware, std::int64_t port);

}  // namespace ferrule::generate
