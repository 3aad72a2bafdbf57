// The second generation's array: one step's dot products for both outputs of a pair. With an
// ArrayClockRatio of 2 one set of DSPs takes the outputs in turn, and otherwise each has its own.
//
// A lanewise step has the array multiply each lane's own taps instead of a shared vector. Two lanes
// share their DSPs, so the even lane takes the first cascade and the odd lane the second, each with
// zeros for the other's weights.
//
// Latency:       ArrayCycles.
// Throughput:    one step per cycle.
// Combinational: none.
// Reset:         none.
module ferrule_pair_array
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    // verilator lint_off UNUSED
    input logic array_clk_i,
    input logic second_half_i,
    // verilator lint_on UNUSED

    input logic    lanewise_i,
    input logic    unit_weights_i,  // Of a lanewise step, instead of its group's.
    input group_t  group_i,
    input inputs_t inputs_i[Inputs],
    input tile_t   weights_i,

    output dots_t dots_o[Pixels]
);
  localparam int Copies = Pixels / ArrayClockRatio;
  localparam int SlotBits = $clog2(GroupSlotBytes);

  // The taps of the output that each set of DSPs is working on.
  inputs_t taps[Copies][TapsPerGroup];

  for (genvar copy = 0; copy < Copies; ++copy) begin : g_copy
    for (genvar tap = 0; tap < TapsPerGroup; ++tap) begin : g_tap
      assign taps[copy][tap] = (ArrayClockRatio > 1 ? second_half_i : copy == 1)
          ? inputs_i[TapsPerGroup+tap] : inputs_i[tap];
    end
  end

  for (genvar lane = 0; lane < Lanes; lane += 2) begin : g_lanes
    weight_t low_weights[Lanes], high_weights[Lanes];
    centred_t inputs[Copies][Lanes];

    for (genvar place = 0; place < Lanes; ++place) begin : g_place
      localparam int Cascade = place / CascadeLength, Tap = place % CascadeLength;

      if (Cascade < 2 && Tap < TapsPerGroup) begin : g_own
        weight_t own;

        assign own = unit_weights_i ? 8'd1 : weights_i[lane+Cascade][{group_i, SlotBits'(Tap)}];
        assign low_weights[place] =
            !lanewise_i ? weights_i[lane][place] : Cascade == 0 ? own : '0;
        assign high_weights[place] =
            !lanewise_i ? weights_i[lane+1][place] : Cascade == 1 ? own : '0;
        for (genvar copy = 0; copy < Copies; ++copy) begin : g_copy
          assign inputs[copy][place] =
              lanewise_i ? taps[copy][Tap][lane+Cascade] : taps[copy][0][place];
        end
      end else begin : g_shared
        assign low_weights[place]  = weights_i[lane][place];
        assign high_weights[place] = weights_i[lane+1][place];
        for (genvar copy = 0; copy < Copies; ++copy) begin : g_copy
          assign inputs[copy][place] = lanewise_i ? '0 : taps[copy][0][place];
        end
      end
    end

    if (ArrayClockRatio > 1) begin : g_in_turn
      dot_t [1:0] dots, later, earlier_q;

      ferrule_dot_cascade u_dots (
          .clk_i(array_clk_i), .inputs_i(inputs[0]),
          .low_weights_i(low_weights), .high_weights_i(high_weights),
          .low_o(dots[0]), .high_o(dots[1])
      );

      // The second output's dots must come in the second half of a cycle.
      ferrule_pipe #(.item_t(dot_t [1:0]), .Cycles(DotCycles % 2)) u_align (
          .clk_i(array_clk_i), .item_i(dots), .item_o(later)
      );

      always_ff @(posedge array_clk_i) earlier_q <= later;

      always_ff @(posedge clk_i) begin
        dots_o[0][lane+:2] <= earlier_q;
        dots_o[1][lane+:2] <= later;
      end
    end else begin : g_side_by_side
      for (genvar pixel = 0; pixel < Pixels; ++pixel) begin : g_pixel
        ferrule_dot_cascade u_dots (
            .clk_i, .inputs_i(inputs[pixel]),
            .low_weights_i(low_weights), .high_weights_i(high_weights),
            .low_o(dots_o[pixel][lane]), .high_o(dots_o[pixel][lane+1])
        );
      end
    end
  end
endmodule
