// Drives an AXI address channel with bursts in the aperture.
//
// Latency:       one cycle, or two in a deep pipeline.
// Throughput:    one burst per cycle.
// Combinational: none.
// Reset:         synchronous; withdraws the offer.
module ferrule_address_channel
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input page_t aperture_base_i,

    input  logic    valid_i,
    output logic    ready_o,
    input  word_t   address_i,
    input  length_t length_i,

    output logic [63:0] axaddr_o,
    output logic [ 7:0] axlen_o,
    output logic [ 2:0] axsize_o,
    output logic [ 1:0] axburst_o,
    output logic        axvalid_o,
    input  logic        axready_i
);
  localparam logic [1:0] Incrementing = 2'b01;

  typedef struct packed {
    logic [63:0] address;
    length_t length;
  } request_t;

  logic valid, has_room;
  word_t address;
  length_t length;
  request_t offered, head;

  ferrule_stage #(
      .item_t(logic [$bits(address)+$bits(length)-1:0]), .Present(DeepPipeline)
  ) u_offset (
      .clk_i, .rst_ni,
      .in_valid_i(valid_i), .in_ready_o(ready_o), .in_item_i({address_i, length_i}),
      .out_valid_o(valid), .out_ready_i(has_room), .out_item_o({address, length})
  );

  assign offered = '{
          address: {aperture_base_i, PageBits'(0)} + 64'(address),
          length: length
      };

  ferrule_fifo #(.item_t(request_t)) u_requests (
      .clk_i, .rst_ni,
      .in_valid_i(valid), .in_ready_o(has_room), .in_item_i(offered),
      .out_valid_o(axvalid_o), .out_ready_i(axready_i), .out_item_o(head)
  );

  assign axaddr_o  = head.address;
  assign axlen_o   = 8'(head.length);
  assign axsize_o  = 3'(BusBits);
  assign axburst_o = Incrementing;

`ifndef SYNTHESIS
  holds_offer: assert property (@(posedge clk_i) disable iff (!rst_ni)
      axvalid_o && !axready_i |=> axvalid_o && $stable(head));
  stays_in_page: assert property (@(posedge clk_i) disable iff (!rst_ni)
      axvalid_o |-> int'(axaddr_o[11:0]) + int'(axlen_o) * BusBytes < 4096);
`endif
endmodule
