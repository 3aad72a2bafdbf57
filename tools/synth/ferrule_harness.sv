// The core behind three pins, for placement and routing: no package has a pin for each of its
// ports. Every input comes from a register and every output reaches one, so all paths are timed and
// no logic can be optimised away.
module ferrule_harness
  import ferrule_target_pkg::*;
(
    input  logic clk_i,
    input  logic serial_i,
    output logic serial_o
);
  logic rst_ni, irq_o;
  logic [63:0] m_axi_awaddr_o, m_axi_araddr_o;
  logic [7:0] m_axi_awlen_o, m_axi_arlen_o;
  logic [2:0] m_axi_awsize_o, m_axi_arsize_o;
  logic [1:0] m_axi_awburst_o, m_axi_arburst_o, m_axi_bresp_i, m_axi_rresp_i;
  logic [8*BusBytes-1:0] m_axi_wdata_o, m_axi_rdata_i;
  logic [BusBytes-1:0] m_axi_wstrb_o;
  logic m_axi_awvalid_o, m_axi_wlast_o, m_axi_wvalid_o, m_axi_bready_o, m_axi_arvalid_o;
  logic m_axi_awready_i, m_axi_rlast_i, m_axi_wready_i, m_axi_bvalid_i, m_axi_arready_i;
  logic m_axi_rvalid_i, m_axi_rready_o;
  logic [11:0] s_axi_awaddr_i, s_axi_araddr_i;
  logic [31:0] s_axi_wdata_i, s_axi_rdata_o;
  logic [3:0] s_axi_wstrb_i;
  logic [1:0] s_axi_bresp_o, s_axi_rresp_o;
  logic s_axi_awvalid_i, s_axi_wvalid_i, s_axi_bready_i, s_axi_arvalid_i, s_axi_rready_i;
  logic s_axi_awready_o, s_axi_wready_o, s_axi_bvalid_o, s_axi_arready_o, s_axi_rvalid_o;

  ferrule_core u_core (.array_clk_i(1'b0), .*);

  // Lint checks these widths.
  logic [8*BusBytes+75:0] inputs_q;
  logic [9*BusBytes+201:0] outputs, outputs_q;

  assign {
    rst_ni, m_axi_awready_i, m_axi_wready_i, m_axi_bresp_i, m_axi_bvalid_i, m_axi_arready_i,
    m_axi_rdata_i, m_axi_rresp_i, m_axi_rlast_i, m_axi_rvalid_i,
    s_axi_awaddr_i, s_axi_awvalid_i, s_axi_wdata_i, s_axi_wstrb_i, s_axi_wvalid_i, s_axi_bready_i,
    s_axi_araddr_i, s_axi_arvalid_i, s_axi_rready_i
  } = inputs_q;

  assign outputs = {
    irq_o, m_axi_awaddr_o, m_axi_awlen_o, m_axi_awsize_o, m_axi_awburst_o, m_axi_awvalid_o,
    m_axi_wdata_o, m_axi_wstrb_o, m_axi_wlast_o, m_axi_wvalid_o, m_axi_bready_o,
    m_axi_araddr_o, m_axi_arlen_o, m_axi_arsize_o, m_axi_arburst_o, m_axi_arvalid_o, m_axi_rready_o,
    s_axi_awready_o, s_axi_wready_o, s_axi_bresp_o, s_axi_bvalid_o,
    s_axi_arready_o, s_axi_rdata_o, s_axi_rresp_o, s_axi_rvalid_o
  };

  always_ff @(posedge clk_i) begin
    inputs_q  <= inputs_q << 1 | $bits(inputs_q)'(serial_i);
    outputs_q <= outputs_q << 1 ^ outputs;
  end

  assign serial_o = outputs_q[$bits(outputs_q)-1];
endmodule
