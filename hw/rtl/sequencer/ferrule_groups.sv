// Follows the loop nest through depthwise groups: tells where each tap's weights are, and gives it
// the input that goes with its place in its group. Other taps use input 0, unless they are grouped.
//
// Latency:       one cycle from start_i or advance_i. start_i wins.
// Throughput:    one step of the nest per cycle.
// Combinational: inside_i -> taps_o; offset_i -> offsets_o.
// Reset:         none; start_i sets all state.
module ferrule_groups
  import ferrule_isa_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,

    input logic                start_i,
    input logic                depthwise_i,
    input logic                grouped_i,    // A step covers a whole group.
    input activation_address_t tap_step_i,

    input logic                  advance_i,
    input logic                  ends_row_i,     // Of taps.
    input logic                  ends_output_i,
    input tap_set_t [Pixels-1:0] inside_i,       // Of the taps that the step covers,
    input activation_address_t   offset_i,       // and the first one's, from an output's origin.

    output tap_set_t            [      Pixels-1:0] taps_o,
    output activation_address_t [TapsPerGroup-1:0] offsets_o,
    output tile_address_t                          tile_o,     // From the block's first.
    output group_t                                 group_o
);
  logic depthwise_q, grouped_q, ends_group;
  activation_address_t tap_step_q;
  logic [$clog2(TapsPerGroup)-1:0] tap_q;
  logic [TileBits+$bits(group_t)-1:0] group_q;

  assign ends_group = grouped_q || ends_row_i || int'(tap_q) == TapsPerGroup - 1;
  assign {tile_o, group_o} = group_q;

  for (genvar tap = 0; tap < TapsPerGroup; ++tap) begin : g_tap
    assign offsets_o[tap] = offset_i + tap_step_q * tap;
  end

  for (genvar pixel = 0; pixel < Pixels; ++pixel) begin : g_pixel
    assign taps_o[pixel] = inside_i[pixel] << tap_q;
  end

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      depthwise_q <= depthwise_i;
      grouped_q <= grouped_i;
      tap_step_q <= grouped_i ? tap_step_i : '0;
      tap_q <= '0;
      group_q <= '0;
    end else if (advance_i && depthwise_q) begin
      tap_q <= ends_group ? '0 : tap_q + 1'b1;
      if (ends_group) group_q <= ends_output_i ? '0 : group_q + 1'b1;
    end
  end
endmodule
