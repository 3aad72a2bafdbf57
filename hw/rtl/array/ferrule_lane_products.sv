// The second generation's one multiplier in each lane, which does three jobs: an input times the
// residual, for `multiply`; an input's square, for `row_norm`; and a channel's multiplier times the
// mantissa of a row's factor, for `scale_by_residual`. The first two come with a step, and the
// third with the end of an output, in instructions whose steps need neither.
//
// Latency:       ArrayCycles. The products then hold.
// Throughput:    one vector per cycle.
// Combinational: none.
// Reset:         synchronous; discards the products on their way.
module ferrule_lane_products
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    // verilator lint_off UNUSED
    input step_t      step_i,
    input residuals_t factors_i,  // Their exponents are added to the shifts elsewhere.
    // verilator lint_on UNUSED
    input inputs_t    inputs_i,
    input residuals_t residual_i,

    input logic                                    scales_i,
    input channel_rescale_multiplier_t [Lanes-1:0] multipliers_i,

    output lane_products_t products_o
);
  localparam int MultiplyCycles = 3;

  logic squares, unused_valid;
  logic [MultiplyCycles:0] multiplies;
  logic [MultiplyCycles:1] multiplies_q;
  lane_products_t made;

  assign squares = step_i.factor == FactorItself;
  assign multiplies = {
    multiplies_q, scales_i || step_i.valid && (squares || step_i.factor == FactorResidual)
  };

  always_ff @(posedge clk_i) multiplies_q <= multiplies[MultiplyCycles-1:0];

  for (genvar lane = 0; lane < Lanes; ++lane) begin : g_lane
    residual_t value_q, factor_q;
    lane_product_t product_q;

    always_ff @(posedge clk_i) begin
      if (multiplies[2]) made[lane] <= product_q;
      if (multiplies[1]) product_q <= value_q * factor_q;
      if (multiplies[0]) begin
        // A wide input's low byte is the value of the step before.
        automatic residual_t value =
            squares && step_i.high ? {inputs_i[lane], value_q[7:0]} : residual_t'(inputs_i[lane]);
        if (scales_i) begin
          value_q  <= residual_t'(multipliers_i[lane]);
          factor_q <= residual_t'({1'b1, factors_i[lane][FactorMantissaBits-1:0]});
        end else begin
          value_q  <= value;
          factor_q <= squares ? value : residual_i[lane];
        end
      end
    end
  end

  ferrule_delay #(.item_t(lane_products_t), .Cycles(ArrayCycles - MultiplyCycles)) u_products (
      .clk_i, .rst_ni, .valid_i(multiplies[MultiplyCycles]), .item_i(made),
      .valid_o(unused_valid), .item_o(products_o)
  );

`ifndef SYNTHESIS
  one_job_at_a_time: assert property (@(posedge clk_i) disable iff (!rst_ni)
      scales_i |-> !(step_i.valid && (squares || step_i.factor == FactorResidual)));
`endif
endmodule
