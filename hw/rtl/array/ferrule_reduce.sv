// The first generation's reduction: an output's steps, into one register for each lane. A step's
// operand comes from the array or from the vector unit, which take equally long.
//
// Latency:       four cycles from a step to the sums that include it, which hold until the next
//                step's arrive.
// Throughput:    one step per cycle.
// Combinational: none.
// Reset:         synchronous; discards the steps on their way.
module ferrule_reduce
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    // verilator lint_off UNUSED
    input step_t   step_i,  // No value is wide.
    // verilator lint_on UNUSED
    input inputs_t inputs_i[TapsPerGroup],
    input inputs_t residual_i,
    input tile_t   weights_i,

    output accumulator_t sums_o
);
  localparam int OperandCycles = 3;

  logic [OperandCycles-1:0] array_enable, array_q;
  logic uses_array, valid, first, maximum;
  accumulator_t dots, lanewise;

  assign uses_array   = step_i.factor == FactorTile;
  assign array_enable = OperandCycles'({array_q, step_i.valid && uses_array});

  always_ff @(posedge clk_i) array_q <= array_enable;

  for (genvar lane = 0; lane < Lanes; lane += 2) begin : g_lanes
    ferrule_dot_tree u_dots (
        .clk_i, .enable_i(array_enable), .inputs_i(inputs_i[0]),
        .low_weights_i(weights_i[lane]), .high_weights_i(weights_i[lane+1]),
        .low_o(dots[lane]), .high_o(dots[lane+1])
    );
  end

  ferrule_vector_unit u_vector_unit (
      .clk_i, .valid_i(step_i.valid && !uses_array), .factor_i(step_i.factor),
      .group_i(step_i.group), .taps_i(step_i.taps), .inputs_i, .residual_i, .weights_i,
      .sums_o(lanewise)
  );

  ferrule_delay #(.item_t(logic [1:0]), .Cycles(OperandCycles)) u_step (
      .clk_i, .rst_ni, .valid_i(step_i.valid), .item_i({step_i.first, step_i.maximum}),
      .valid_o(valid), .item_o({first, maximum})
  );

  // A maximum shares the adder: it adds a larger operand to zero.
  always_ff @(posedge clk_i) begin
    if (valid) begin
      for (int lane = 0; lane < Lanes; ++lane) begin
        if (!maximum || first || centred_t'(lanewise[lane]) > centred_t'(sums_o[lane])) begin
          sums_o[lane] <= (first || maximum ? '0 : sums_o[lane])
              + (array_q[OperandCycles-1] ? dots[lane] : lanewise[lane]);
        end
      end
    end
  end
endmodule
