// The taps of one spatial axis, and which of them fall in padding for each of the present outputs.
// A step covers one tap, or a group of them.
//
// Latency:       one cycle from start_i or a step. start_i wins.
// Throughput:    one step per cycle.
// Combinational: origins_i -> inside_o.
// Reset:         none; start_i sets all state.
module ferrule_axis
  import ferrule_isa_pkg::*, ferrule_pkg::*;
#(
    parameter int GroupTaps = 1
) (
    input logic clk_i,

    input logic                   start_i,
    input logic                   grouped_i,
    input compute_rows_taps_t     taps_i,
    input compute_rows_dilation_t dilation_i,
    input compute_rows_extent_t   extent_i,

    input  logic                             next_i,
    output logic                             last_o,
    input  position_t [Pixels-1:0]           origins_i,  // Of each output's first tap.
    output logic [Pixels-1:0][GroupTaps-1:0] inside_o    // For each tap that the step covers.
);
  typedef logic [$bits(taps_i)+$bits(dilation_i)-1:0] offset_t;  // From the first tap.

  compute_rows_taps_t taps_q, taps_left_q, span_q;
  compute_rows_dilation_t dilation_q;
  compute_rows_extent_t extent_q;
  offset_t step_q;

  assign last_o = taps_left_q <= span_q;

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      taps_q <= taps_i;
      taps_left_q <= taps_i;
      span_q <= compute_rows_taps_t'(grouped_i ? GroupTaps : 1);
      dilation_q <= dilation_i;
      extent_q <= extent_i;
      step_q <= offset_t'(dilation_i)
          + (grouped_i ? offset_t'(dilation_i) * offset_t'(GroupTaps - 1) : '0);
    end else if (next_i) begin
      taps_left_q <= last_o ? taps_q : taps_left_q - span_q;
    end
  end

  for (genvar tap = 0; tap < GroupTaps; ++tap) begin : g_tap
    offset_t offset_q;

    always_ff @(posedge clk_i) begin
      if (start_i) offset_q <= offset_t'(dilation_i) * tap;
      else if (next_i) offset_q <= last_o ? offset_t'(dilation_q) * tap : offset_q + step_q;
    end

    for (genvar pixel = 0; pixel < Pixels; ++pixel) begin : g_pixel
      position_t place;
      assign place = origins_i[pixel] + position_t'(offset_q);
      assign inside_o[pixel][tap] =
          span_q > tap && taps_left_q > tap && place < position_t'(extent_q);
    end
  end
endmodule
