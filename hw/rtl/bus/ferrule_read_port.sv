// One port's AXI read channels. It gathers beats into lines, each beat at its address's place.
// Unless a job is running it starts no burst, and discards the beats of those that are open.
//
// Latency:       one cycle from a burst to its address. One from a beat to its line, or two if
//                lines have several.
// Throughput:    one burst and one beat per cycle, with up to OpenBursts open.
// Combinational: running_i -> burst_ready_o.
// Reset:         synchronous; forgets open bursts, so the bus must be reset too.
module ferrule_read_port
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic   running_i,
    input  page_t  aperture_base_i,
    output logic   quiet_o,
    output fault_t fault_o,

    input  logic   burst_valid_i,
    output logic   burst_ready_o,
    input  burst_t burst_i,
    input  logic   for_fetch_i,

    output logic     arrival_valid_o,
    input  logic     arrival_ready_i,
    output arrival_t arrival_o,

    output logic [63:0] araddr_o,
    output logic [ 7:0] arlen_o,
    output logic [ 2:0] arsize_o,
    output logic [ 1:0] arburst_o,
    output logic        arvalid_o,
    input  logic        arready_i,
    input  beat_t       rdata_i,
    input  logic [ 1:0] rresp_i,
    input  logic        rlast_i,
    input  logic        rvalid_i,
    output logic        rready_o
);
  localparam int BufferedLines = Ports > 1 ? BufferedBursts * BurstBeats / Ports : 2;

  typedef struct packed {
    logic   for_fetch;
    logic   whole_lines;
    port_t  first_place;
    index_t index;
  } open_burst_t;

  // Addresses.

  logic address_ready, may_open, any_open, starts, takes;
  open_burst_t opened;
  // verilator lint_off UNUSED
  open_burst_t oldest;  // With one port, a beat has no place to choose.
  // verilator lint_on UNUSED
  completion_t unused_completion;  // A load completes as its data lands.

  assign burst_ready_o = running_i && address_ready && may_open;
  assign starts = burst_valid_i && burst_ready_o;
  assign takes = rvalid_i && rready_o;
  assign unused_completion = burst_i.completion;
  assign quiet_o = !any_open;
  assign opened = '{
          for_fetch: for_fetch_i,
          whole_lines: burst_i.whole_lines,
          first_place: port_t'(burst_i.address >> BusBits),
          index: burst_i.index
      };

  ferrule_address_channel u_addresses (
      .clk_i, .rst_ni, .aperture_base_i, .valid_i(starts), .ready_o(address_ready),
      .address_i(burst_i.address), .length_i(burst_i.length),
      .axaddr_o(araddr_o), .axlen_o(arlen_o), .axsize_o(arsize_o), .axburst_o(arburst_o),
      .axvalid_o(arvalid_o), .axready_i(arready_i)
  );

  ferrule_fifo #(.item_t(open_burst_t), .Depth(OpenBursts)) u_open (
      .clk_i, .rst_ni,
      .in_valid_i(starts), .in_ready_o(may_open), .in_item_i(opened),
      .out_valid_o(any_open), .out_ready_i(takes && rlast_i), .out_item_o(oldest)
  );

  // Data. A fault stops the job before the beat that caused it can have any effect off the chip.

  logic gathered, has_room;
  arrival_t line;

  if (Ports > 1) begin : g_gather
    beat_t [Ports-1:0] beats_q;
    flit_set_t flits_q;
    port_t place, next_place_q;
    logic starts_burst_q, for_fetch_q, whole_q;

    assign place = starts_burst_q ? oldest.first_place : next_place_q;
    assign rready_o = !gathered || has_room;
    assign line = '{
            for_fetch: for_fetch_q,
            whole: whole_q,
            ends_burst: starts_burst_q,
            flits: flits_q,
            line: beats_q
        };

    always_ff @(posedge clk_i) begin
      if (takes) begin
        for (int beat = 0; beat < Ports; ++beat) begin
          if (place == port_t'(beat)) beats_q[beat] <= rdata_i;
        end
        flits_q <= (starts_burst_q || place == '0 ? '0 : flits_q)
            | flit_set_t'(1) << int'(place) / FlitBeats;
        next_place_q <= place + 1'b1;
        starts_burst_q <= rlast_i;
        for_fetch_q <= oldest.for_fetch;
        whole_q <= oldest.whole_lines;
      end
      if (rready_o) gathered <= rvalid_i && (rlast_i || place == '1);
      if (!running_i) gathered <= 1'b0;
      if (!rst_ni) starts_burst_q <= 1'b1;
    end
  end else begin : g_direct
    assign gathered = rvalid_i;
    assign rready_o = has_room;
    assign line = '{for_fetch: oldest.for_fetch, line: rdata_i, default: '0};
  end

  ferrule_fifo #(.item_t(arrival_t), .Depth(BufferedLines)) u_arrivals (
      .clk_i, .rst_ni(rst_ni && running_i),
      .in_valid_i(gathered), .in_ready_o(has_room), .in_item_i(line),
      .out_valid_o(arrival_valid_o), .out_ready_i(arrival_ready_i), .out_item_o(arrival_o)
  );

  always_ff @(posedge clk_i) begin
    fault_o <= '{code: takes && rresp_i != '0 ? FaultBusError : FaultNone, index: oldest.index};
  end

`ifndef SYNTHESIS
  beat_was_requested: assert property (@(posedge clk_i) disable iff (!rst_ni)
      rvalid_i |-> any_open);
`endif
endmodule
