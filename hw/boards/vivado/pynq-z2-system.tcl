# The PYNQ-Z2's Zynq-7020.

variable part xc7z020clg400-1
variable clock_name clk_fpga_0

variable pins
array set pins {
  clock          FCLK_CLK0
  reset          FCLK_RESET0_N
  register_port  M_AXI_GP0
  register_clock M_AXI_GP0_ACLK
  memory_port    S_AXI_HP%d
  memory_clock   S_AXI_HP%d_ACLK
  interrupt      IRQ_F2P
}

# Each segment of a port, with its address and size: 512 MiB.
proc memory_segments {port} {list S_AXI_HP$port/HP${port}_DDR_LOWOCM 0x0 0x20000000}

# Vivado doesn't ship this board's files, and they aren't needed: the boot loader sets up memory and
# pins, which a bitstream doesn't change.
proc choose_board {} {}

proc add_processing_system {} {
  variable clock_mhz
  variable memory_ports
  variable memory_port_bits
  set ps [add_ip processing_system7 ps]
  apply_bd_automation -rule xilinx.com:bd_rule:processing_system7 \
    -config {make_external "FIXED_IO, DDR" Master "Disable" Slave "Disable"} $ps
  set ports {}
  foreach {master port} $memory_ports {
    lappend ports CONFIG.PCW_USE_S_AXI_HP$port 1 \
      CONFIG.PCW_S_AXI_HP${port}_DATA_WIDTH $memory_port_bits
  }
  set_property -dict [list \
    CONFIG.PCW_FPGA0_PERIPHERAL_FREQMHZ $clock_mhz \
    CONFIG.PCW_USE_M_AXI_GP0 1 \
    {*}$ports \
    CONFIG.PCW_USE_FABRIC_INTERRUPT 1 \
    CONFIG.PCW_IRQ_F2P_INTR 1 \
    CONFIG.PCW_IRQ_F2P_MODE DIRECT] $ps
}
