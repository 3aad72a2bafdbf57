// One port's AXI write channels. Unless a job is running it starts no burst, and finishes those
// that are open with beats that write nothing.
//
// Latency:       one cycle from a burst to its address, from a beat to the bus, and from a
//                response to completion_o or fault_o. A beat follows its burst by a cycle or more.
// Throughput:    one burst and one beat per cycle, with up to OpenBursts open.
// Combinational: running_i -> burst_ready_o.
// Reset:         synchronous; forgets open bursts, so the bus must be reset too.
module ferrule_write_port
  import ferrule_isa_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic        running_i,
    input  page_t       aperture_base_i,
    output logic        quiet_o,
    output fault_t      fault_o,
    output completion_t completion_o,

    input  logic   burst_valid_i,
    output logic   burst_ready_o,
    input  burst_t burst_i,

    input  logic     beat_valid_i,
    output logic     beat_ready_o,
    input  beat_t    beat_i,
    input  strobes_t strobes_i,

    output logic [63:0] awaddr_o,
    output logic [ 7:0] awlen_o,
    output logic [ 2:0] awsize_o,
    output logic [ 1:0] awburst_o,
    output logic        awvalid_o,
    input  logic        awready_i,
    output beat_t       wdata_o,
    output strobes_t    wstrb_o,
    output logic        wlast_o,
    output logic        wvalid_o,
    input  logic        wready_i,
    input  logic [ 1:0] bresp_i,
    input  logic        bvalid_i,
    output logic        bready_o
);
  typedef struct packed {
    index_t index;
    completion_t completion;
  } open_burst_t;

  typedef struct packed {
    logic last;
    strobes_t strobes;
    beat_t data;
  } departure_t;

  // Addresses.

  logic address_ready, may_open, length_ready, starts, unused_whole_lines;

  assign unused_whole_lines = burst_i.whole_lines;
  assign burst_ready_o = running_i && address_ready && may_open && length_ready;
  assign starts = burst_valid_i && burst_ready_o;

  ferrule_address_channel u_addresses (
      .clk_i, .rst_ni, .aperture_base_i,
      .valid_i(starts), .ready_o(address_ready),
      .address_i(burst_i.address), .length_i(burst_i.length),
      .axaddr_o(awaddr_o), .axlen_o(awlen_o), .axsize_o(awsize_o), .axburst_o(awburst_o),
      .axvalid_o(awvalid_o), .axready_i(awready_i)
  );

  // Data, which never waits for the bus to take its address.

  logic owes_beats, departure_ready, sends, last;
  length_t length, sent_q;
  departure_t departure;

  assign beat_ready_o = owes_beats && departure_ready;
  assign sends = beat_ready_o && (beat_valid_i || !running_i);
  assign last = sent_q == length;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) sent_q <= '0;
    else if (sends) sent_q <= last ? '0 : sent_q + 1'b1;
  end

  ferrule_fifo #(.item_t(length_t), .Depth(OpenBursts)) u_lengths (
      .clk_i, .rst_ni,
      .in_valid_i(starts), .in_ready_o(length_ready), .in_item_i(burst_i.length),
      .out_valid_o(owes_beats), .out_ready_i(sends && last), .out_item_o(length)
  );

  ferrule_fifo #(.item_t(departure_t)) u_departures (
      .clk_i, .rst_ni,
      .in_valid_i(sends), .in_ready_o(departure_ready),
      .in_item_i({last, running_i ? strobes_i : strobes_t'(0), beat_i}),
      .out_valid_o(wvalid_o), .out_ready_i(wready_i), .out_item_o(departure)
  );

  assign wdata_o = departure.data;
  assign wstrb_o = departure.strobes;
  assign wlast_o = departure.last;

  // Responses.

  logic any_open;
  open_burst_t oldest;

  ferrule_fifo #(.item_t(open_burst_t), .Depth(OpenBursts)) u_open (
      .clk_i, .rst_ni,
      .in_valid_i(starts), .in_ready_o(may_open), .in_item_i({burst_i.index, burst_i.completion}),
      .out_valid_o(any_open), .out_ready_i(bvalid_i), .out_item_o(oldest)
  );

  assign bready_o = 1'b1;
  assign quiet_o  = !any_open;

  always_ff @(posedge clk_i) begin
    completion_o <= bvalid_i ? oldest.completion : '0;
    fault_o <= '{code: bvalid_i && bresp_i != '0 ? FaultBusError : FaultNone, index: oldest.index};
  end

`ifndef SYNTHESIS
  holds_offer: assert property (@(posedge clk_i) disable iff (!rst_ni)
      wvalid_o && !wready_i |=> wvalid_o && $stable(departure));
  response_was_due: assert property (@(posedge clk_i) disable iff (!rst_ni)
      bvalid_i |-> any_open);
`endif
endmodule
