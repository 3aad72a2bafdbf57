// The accelerator: Ports AXI4 masters with one ID each, an AXI4-Lite register block and a level
// interrupt. Each master signal holds those of all ports, the first port's in the low bits.
//
// Latency:       see docs/hardware.md.
// Throughput:    Pixels * Lanes * Lanes products per cycle, and on each port one beat each way.
// Combinational: none.
// Reset:         synchronous, of one cycle or more, together with both buses.
module ferrule_core
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
#(
    // The `ram_style` of the activations, and of some of version 2's weights:
    // "block", or "ultra" on a part with UltraRAM.
    parameter ActivationRamStyle = "block"
) (
    input  logic clk_i,
    // With an ArrayClockRatio of 2, twice as fast as clk_i and rising with it. Otherwise unused.
    input  logic array_clk_i,
    input  logic rst_ni,
    output logic irq_o,

    output logic [Ports-1:0][          63:0] m_axi_awaddr_o,
    output logic [Ports-1:0][           7:0] m_axi_awlen_o,
    output logic [Ports-1:0][           2:0] m_axi_awsize_o,
    output logic [Ports-1:0][           1:0] m_axi_awburst_o,
    output logic [Ports-1:0]                 m_axi_awvalid_o,
    input  logic [Ports-1:0]                 m_axi_awready_i,
    output logic [Ports-1:0][8*BusBytes-1:0] m_axi_wdata_o,
    output logic [Ports-1:0][  BusBytes-1:0] m_axi_wstrb_o,
    output logic [Ports-1:0]                 m_axi_wlast_o,
    output logic [Ports-1:0]                 m_axi_wvalid_o,
    input  logic [Ports-1:0]                 m_axi_wready_i,
    input  logic [Ports-1:0][           1:0] m_axi_bresp_i,
    input  logic [Ports-1:0]                 m_axi_bvalid_i,
    output logic [Ports-1:0]                 m_axi_bready_o,
    output logic [Ports-1:0][          63:0] m_axi_araddr_o,
    output logic [Ports-1:0][           7:0] m_axi_arlen_o,
    output logic [Ports-1:0][           2:0] m_axi_arsize_o,
    output logic [Ports-1:0][           1:0] m_axi_arburst_o,
    output logic [Ports-1:0]                 m_axi_arvalid_o,
    input  logic [Ports-1:0]                 m_axi_arready_i,
    input  logic [Ports-1:0][8*BusBytes-1:0] m_axi_rdata_i,
    input  logic [Ports-1:0][           1:0] m_axi_rresp_i,
    input  logic [Ports-1:0]                 m_axi_rlast_i,
    input  logic [Ports-1:0]                 m_axi_rvalid_i,
    output logic [Ports-1:0]                 m_axi_rready_o,

    input  logic [11:0] s_axi_awaddr_i,
    input  logic        s_axi_awvalid_i,
    output logic        s_axi_awready_o,
    input  logic [31:0] s_axi_wdata_i,
    input  logic [ 3:0] s_axi_wstrb_i,
    input  logic        s_axi_wvalid_i,
    output logic        s_axi_wready_o,
    output logic [ 1:0] s_axi_bresp_o,
    output logic        s_axi_bvalid_o,
    input  logic        s_axi_bready_i,
    input  logic [11:0] s_axi_araddr_i,
    input  logic        s_axi_arvalid_i,
    output logic        s_axi_arready_o,
    output logic [31:0] s_axi_rdata_o,
    output logic [ 1:0] s_axi_rresp_o,
    output logic        s_axi_rvalid_o,
    input  logic        s_axi_rready_i
);
  // Control.

  host_registers_t host;
  device_registers_t device;
  word_t [Counters-1:0] counters;
  events_t events;
  job_t job;
  logic start, running, busy, done, computing, second_half, array_clock_good;
  port_set_t reads_quiet, writes_quiet;
  fault_t [Ports-1:0] read_faults, write_faults;
  fault_t [Queues-1:0] engine_faults;
  queue_set_t missing;

  ferrule_registers u_registers (
      .clk_i, .rst_ni,
      .awaddr_i(s_axi_awaddr_i), .awvalid_i(s_axi_awvalid_i), .awready_o(s_axi_awready_o),
      .wdata_i(s_axi_wdata_i), .wstrb_i(s_axi_wstrb_i),
      .wvalid_i(s_axi_wvalid_i), .wready_o(s_axi_wready_o),
      .bresp_o(s_axi_bresp_o), .bvalid_o(s_axi_bvalid_o), .bready_i(s_axi_bready_i),
      .araddr_i(s_axi_araddr_i), .arvalid_i(s_axi_arvalid_i), .arready_o(s_axi_arready_o),
      .rdata_o(s_axi_rdata_o), .rresp_o(s_axi_rresp_o),
      .rvalid_o(s_axi_rvalid_o), .rready_i(s_axi_rready_i),
      .host_o(host), .device_i(device), .counters_i(counters)
  );

  ferrule_job #(.FaultSources(Queues + 2 * Ports)) u_job (
      .clk_i, .rst_ni, .host_i(host), .device_o(device), .irq_o,
      .start_o(start), .running_o(running), .busy_o(busy), .job_o(job), .done_i(done),
      .faults_i({read_faults, write_faults, engine_faults}),
      .bus_quiet_i(&{reads_quiet, writes_quiet}), .array_clock_good_i(array_clock_good)
  );

  if (ArrayClockRatio > 1) begin : g_array_clock
    ferrule_array_clock u_array_clock (
        .clk_i, .array_clk_i, .rst_ni, .second_half_o(second_half), .good_o(array_clock_good)
    );
  end else begin : g_one_clock
    assign second_half = 1'b0;
    assign array_clock_good = 1'b1;
  end

  function automatic gain_t count(port_set_t ports);
    gain_t total = '0;
    for (int port = 0; port < Ports; ++port) total += gain_t'(ports[port]);
    return total;
  endfunction

  assign events = '{
          cycles: gain_t'(busy),
          compute_cycles: gain_t'(running && computing),
          load_stall_cycles: gain_t'(running && missing[QueueLoad]),
          store_stall_cycles: gain_t'(running && missing[QueueStore] && !missing[QueueLoad]),
          drain_stall_cycles: gain_t'(running && missing == queue_set_t'(1) << QueueCompute),
          read_beats: count(m_axi_rvalid_i & m_axi_rready_o),
          write_beats: count(m_axi_wvalid_o & m_axi_wready_i)
      };

  ferrule_counters u_counters (
      .clk_i, .rst_ni, .clear_i(start), .events_i(events), .counters_o(counters)
  );

  // The engine.

  logic engine_rst_n;
  logic fetch_valid, fetch_ready, load_valid, load_ready, store_valid, store_ready;
  logic fetch_flit_valid, load_flit_valid, load_flit_ready, store_flit_valid, store_flit_ready;
  burst_t fetch_burst, load_burst, store_burst;
  read_t read;
  written_t store_flit;
  completion_t store_completion;

  assign engine_rst_n = rst_ni && running;

  ferrule_engine #(.ActivationRamStyle(ActivationRamStyle)) u_engine (
      .clk_i, .array_clk_i, .second_half_i(second_half),
      .rst_ni(engine_rst_n), .aperture_size_i(job.aperture_size),
      .program_address_i(job.program_address), .program_length_i(job.program_length),
      .done_o(done), .faults_o(engine_faults), .computing_o(computing), .missing_o(missing),
      .fetch_valid_o(fetch_valid), .fetch_ready_i(fetch_ready), .fetch_burst_o(fetch_burst),
      .load_valid_o(load_valid), .load_ready_i(load_ready), .load_burst_o(load_burst),
      .read_i(read), .fetch_flit_valid_i(fetch_flit_valid),
      .load_flit_valid_i(load_flit_valid), .load_flit_ready_o(load_flit_ready),
      .store_valid_o(store_valid), .store_ready_i(store_ready), .store_burst_o(store_burst),
      .store_flit_valid_o(store_flit_valid), .store_flit_ready_i(store_flit_ready),
      .store_flit_o(store_flit), .store_completion_i(store_completion)
  );

  // Reads.

  port_set_t read_valid, read_ready, arrival_valid, arrival_ready;
  burst_t read_burst;
  logic for_fetch;
  arrival_t arrivals[Ports];

  ferrule_read_dealer u_read_dealer (
      .clk_i, .rst_ni(engine_rst_n),
      .fetch_valid_i(fetch_valid), .fetch_ready_o(fetch_ready), .fetch_burst_i(fetch_burst),
      .load_valid_i(load_valid), .load_ready_o(load_ready), .load_burst_i(load_burst),
      .read_o(read), .fetch_flit_valid_o(fetch_flit_valid),
      .load_flit_valid_o(load_flit_valid), .load_flit_ready_i(load_flit_ready),
      .burst_valid_o(read_valid), .burst_ready_i(read_ready), .burst_o(read_burst),
      .for_fetch_o(for_fetch),
      .arrival_valid_i(arrival_valid), .arrival_ready_o(arrival_ready), .arrivals_i(arrivals)
  );

  for (genvar port = 0; port < Ports; ++port) begin : g_read
    ferrule_read_port u_port (
        .clk_i, .rst_ni, .running_i(running), .aperture_base_i(job.aperture_base),
        .quiet_o(reads_quiet[port]), .fault_o(read_faults[port]),
        .burst_valid_i(read_valid[port]), .burst_ready_o(read_ready[port]), .burst_i(read_burst),
        .for_fetch_i(for_fetch), .arrival_valid_o(arrival_valid[port]),
        .arrival_ready_i(arrival_ready[port]), .arrival_o(arrivals[port]),
        .araddr_o(m_axi_araddr_o[port]), .arlen_o(m_axi_arlen_o[port]),
        .arsize_o(m_axi_arsize_o[port]), .arburst_o(m_axi_arburst_o[port]),
        .arvalid_o(m_axi_arvalid_o[port]), .arready_i(m_axi_arready_i[port]),
        .rdata_i(m_axi_rdata_i[port]), .rresp_i(m_axi_rresp_i[port]), .rlast_i(m_axi_rlast_i[port]),
        .rvalid_i(m_axi_rvalid_i[port]), .rready_o(m_axi_rready_o[port])
    );
  end

  // Writes.

  port_set_t write_valid, write_ready, beat_valid, beat_ready;
  burst_t write_burst;
  beat_t beats[Ports];
  strobes_t strobes[Ports];
  // verilator lint_off UNUSED
  completion_t [Ports-1:0] responses;  // A dealer keeps the signals itself.
  // verilator lint_on UNUSED

  if (Ports > 1) begin : g_deal
    port_set_t answers;

    always_comb for (int port = 0; port < Ports; ++port) answers[port] = responses[port].valid;

    ferrule_write_dealer u_write_dealer (
        .clk_i, .rst_ni(engine_rst_n),
        .burst_valid_i(store_valid), .burst_ready_o(store_ready), .burst_i(store_burst),
        .flit_valid_i(store_flit_valid), .flit_ready_o(store_flit_ready), .flit_i(store_flit),
        .completion_o(store_completion),
        .port_burst_valid_o(write_valid), .port_burst_ready_i(write_ready),
        .port_burst_o(write_burst), .beat_valid_o(beat_valid), .beat_ready_i(beat_ready),
        .beats_o(beats), .strobes_o(strobes), .responses_i(answers)
    );
  end else begin : g_direct
    assign write_valid = store_valid;
    assign store_ready = write_ready;
    assign write_burst = store_burst;
    assign beat_valid = store_flit_valid;
    assign store_flit_ready = beat_ready;
    assign {strobes[0], beats[0]} = store_flit;
    assign store_completion = responses[0];
  end

  for (genvar port = 0; port < Ports; ++port) begin : g_write
    ferrule_write_port u_port (
        .clk_i, .rst_ni, .running_i(running), .aperture_base_i(job.aperture_base),
        .quiet_o(writes_quiet[port]), .fault_o(write_faults[port]), .completion_o(responses[port]),
        .burst_valid_i(write_valid[port]), .burst_ready_o(write_ready[port]), .burst_i(write_burst),
        .beat_valid_i(beat_valid[port]), .beat_ready_o(beat_ready[port]),
        .beat_i(beats[port]), .strobes_i(strobes[port]),
        .awaddr_o(m_axi_awaddr_o[port]), .awlen_o(m_axi_awlen_o[port]),
        .awsize_o(m_axi_awsize_o[port]), .awburst_o(m_axi_awburst_o[port]),
        .awvalid_o(m_axi_awvalid_o[port]), .awready_i(m_axi_awready_i[port]),
        .wdata_o(m_axi_wdata_o[port]), .wstrb_o(m_axi_wstrb_o[port]), .wlast_o(m_axi_wlast_o[port]),
        .wvalid_o(m_axi_wvalid_o[port]), .wready_i(m_axi_wready_i[port]),
        .bresp_i(m_axi_bresp_i[port]), .bvalid_i(m_axi_bvalid_i[port]),
        .bready_o(m_axi_bready_o[port])
    );
  end
endmodule
