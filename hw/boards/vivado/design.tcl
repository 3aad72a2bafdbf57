# The block design, which is the same on every board:
#
#   ps ── register_bus ── core ── memory_bus ── ps
#
# with a memory bus for each of the core's ports, one reset and the core's interrupt. All have the
# processor's clock, from which `array_clock` makes a doubled one if the core needs it.
# BOARD-system.tcl adds the cell `ps`, and names its ports.

proc add_ip {type name} {
  create_bd_cell -type ip -vlnv xilinx.com:ip:$type $name
}

# Joins two AXI ports, which may differ in protocol.
proc add_bus {name master slave} {
  set_property -dict {CONFIG.NUM_SI 1 CONFIG.NUM_MI 1} [add_ip smartconnect $name]
  connect_bd_intf_net [get_bd_intf_pins $master] [get_bd_intf_pins $name/S00_AXI]
  connect_bd_intf_net [get_bd_intf_pins $name/M00_AXI] [get_bd_intf_pins $slave]
}

proc drive {source args} {
  foreach sink $args {connect_bd_net [get_bd_pins $source] [get_bd_pins $sink]}
}

proc map_segment {space segment offset bytes} {
  assign_bd_address -offset $offset -range $bytes \
    -target_address_space [get_bd_addr_spaces $space] [get_bd_addr_segs $segment]
}

# The core's own clock doesn't pass through the generator, so its registers answer even if that
# fails to lock, and the driver can say so. The generator's feedback aligns the two clocks' edges.
proc add_array_clock {} {
  variable array_clock_ratio
  variable pins
  set base_hz [get_property CONFIG.FREQ_HZ [get_bd_pins ps/$pins(clock)]]
  set_property -dict [list \
    CONFIG.PRIM_SOURCE No_buffer \
    CONFIG.USE_PHASE_ALIGNMENT true \
    CONFIG.CLKOUT1_REQUESTED_OUT_FREQ [expr {$array_clock_ratio * $base_hz / 1e6}] \
    CONFIG.USE_LOCKED false \
    CONFIG.RESET_TYPE ACTIVE_LOW \
    CONFIG.RESET_PORT resetn] [add_ip clk_wiz array_clock]
  drive ps/$pins(clock) array_clock/clk_in1
  drive ps/$pins(reset) array_clock/resetn
  drive array_clock/clk_out1 core/array_clk
}

proc make_block_design {name} {
  variable activation_ram_style
  variable array_clock_ratio
  variable memory_ports
  variable pins
  variable register_address
  variable register_bytes

  choose_board
  create_bd_design $name
  add_processing_system
  add_ip proc_sys_reset reset
  set core [create_bd_cell -type module -reference ferrule_top core]
  set_property CONFIG.ACTIVATION_RAM_STYLE $activation_ram_style $core
  add_bus register_bus ps/$pins(register_port) core/s_axi

  drive ps/$pins(clock) ps/$pins(register_clock) reset/slowest_sync_clk register_bus/aclk core/aclk
  drive ps/$pins(reset) reset/ext_reset_in
  drive reset/interconnect_aresetn register_bus/aresetn
  drive reset/peripheral_aresetn core/aresetn
  drive core/irq ps/$pins(interrupt)
  if {$array_clock_ratio > 1} add_array_clock
  map_segment ps/Data core/s_axi/reg0 $register_address $register_bytes

  foreach {master port} $memory_ports {
    set bus memory_bus$port
    add_bus $bus core/$master ps/[format $pins(memory_port) $port]
    drive ps/$pins(clock) ps/[format $pins(memory_clock) $port] $bus/aclk
    drive reset/interconnect_aresetn $bus/aresetn
    foreach {segment offset bytes} [memory_segments $port] {
      map_segment core/$master ps/$segment $offset $bytes
    }
  }

  validate_bd_design
  save_bd_design
}
