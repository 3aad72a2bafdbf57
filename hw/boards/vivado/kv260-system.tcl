# The KV260's K26 module, a Zynq UltraScale+.

variable part xck26-sfvc784-2LV-c
variable clock_name clk_pl_0

variable pins
array set pins {
  clock          pl_clk0
  reset          pl_resetn0
  register_port  M_AXI_HPM0_FPD
  register_clock maxihpm0_fpd_aclk
  memory_port    S_AXI_HP%d_FPD
  memory_clock   saxihp%d_fpd_aclk
  interrupt      pl_ps_irq0
}

# The IP numbers its ports in one series: M_AXI_GP0 is HPM0_FPD, and S_AXI_GP2 is HP0_FPD.
proc series_number {port} {expr {$port + 2}}

# Each segment of a port, with its address and size: 4 GiB in two halves, and Linux may give out
# either.
proc memory_segments {port} {
  set prefix SAXIGP[series_number $port]/HP$port
  list ${prefix}_DDR_LOW 0x0 0x80000000 ${prefix}_DDR_HIGH 0x800000000 0x80000000
}

# The board's preset gives the processing system its upper half of memory.
proc choose_board {} {
  set board_part [get_board_parts -quiet -latest_file_version "*:kv260_som:*"]
  if {$board_part eq ""} {error "Vivado lacks the KV260's board files; install its Kria support"}
  set_property BOARD_PART $board_part [current_project]
}

proc add_processing_system {} {
  variable clock_mhz
  variable memory_ports
  variable memory_port_bits
  variable register_port_bits
  set ps [add_ip zynq_ultra_ps_e ps]
  apply_bd_automation -rule xilinx.com:bd_rule:zynq_ultra_ps_e -config {apply_board_preset "1"} $ps
  set ports {}
  foreach {master port} $memory_ports {
    set number [series_number $port]
    lappend ports CONFIG.PSU__USE__S_AXI_GP$number 1 \
      CONFIG.PSU__SAXIGP${number}__DATA_WIDTH $memory_port_bits
  }
  set_property -dict [list \
    CONFIG.PSU__FPGA_PL0_ENABLE 1 \
    CONFIG.PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ $clock_mhz \
    CONFIG.PSU__USE__M_AXI_GP0 1 \
    CONFIG.PSU__MAXIGP0__DATA_WIDTH $register_port_bits \
    CONFIG.PSU__USE__M_AXI_GP1 0 \
    CONFIG.PSU__USE__M_AXI_GP2 0 \
    {*}$ports \
    CONFIG.PSU__USE__IRQ0 1] $ps
}
