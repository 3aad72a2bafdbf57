// The second generation's reduction: the steps of a pair's two outputs, each into one register for
// each lane. A step's operand comes from the array, or for `multiply`, whose outputs go alone, from
// a multiplier in each lane. A high byte's operand counts 256 times.
//
// Latency:       ReduceCycles from a step to the sums that include it, which hold until the next
//                step's arrive.
// Throughput:    one step per cycle.
// Combinational: none.
// Reset:         synchronous; discards the steps on their way.
module ferrule_pair_reduce
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic array_clk_i,
    input logic second_half_i,
    input logic rst_ni,

    // verilator lint_off UNUSED
    input step_t      step_i,  // A tap that it lacks has an input that changes nothing.
    // verilator lint_on UNUSED
    input inputs_t    inputs_i[Inputs],
    input residuals_t residual_i,
    input tile_t      weights_i,

    output accumulator_t sums_o[Pixels]
);
  localparam int MultiplyCycles = 3;

  typedef logic signed [$bits(centred_t)+$bits(residual_t)-1:0] product_t;
  typedef product_t [Lanes-1:0] products_t;

  dots_t dots[Pixels];

  ferrule_pair_array u_array (
      .clk_i, .array_clk_i, .second_half_i, .lanewise_i(step_i.factor != FactorTile),
      .unit_weights_i(step_i.factor != FactorGroup), .group_i(step_i.group),
      .inputs_i, .weights_i, .dots_o(dots)
  );

  // The products for `multiply`.

  logic [MultiplyCycles:0] multiplies;
  logic [MultiplyCycles:1] multiplies_q;
  logic unused_valid;
  products_t made, products;

  assign multiplies = {multiplies_q, step_i.valid && step_i.factor == FactorResidual};

  always_ff @(posedge clk_i) multiplies_q <= multiplies[MultiplyCycles-1:0];

  for (genvar lane = 0; lane < Lanes; ++lane) begin : g_multiply
    centred_t value_q;
    residual_t factor_q;
    product_t product_q;

    always_ff @(posedge clk_i) begin
      if (multiplies[2]) made[lane] <= product_q;
      if (multiplies[1]) product_q <= value_q * factor_q;
      if (multiplies[0]) begin
        value_q  <= inputs_i[TapsPerGroup][lane];
        factor_q <= residual_i[lane];
      end
    end
  end

  ferrule_delay #(.item_t(products_t), .Cycles(ArrayCycles - MultiplyCycles)) u_products (
      .clk_i, .rst_ni, .valid_i(multiplies[MultiplyCycles]), .item_i(made),
      .valid_o(unused_valid), .item_o(products)
  );

  // The operands, and their sums.

  typedef struct packed {
    logic first;
    logic maximum;
    logic low;
    logic high;
    logic is_product;
    logic wide_factor;
  } use_t;

  logic valid, valid_q, first_q, maximum_q, shifts_down;
  use_t how;

  ferrule_delay #(.item_t(use_t), .Cycles(ArrayCycles)) u_step (
      .clk_i, .rst_ni, .valid_i(step_i.valid),
      .item_i({
        step_i.first, step_i.maximum, step_i.low, step_i.high, multiplies[0], step_i.wide_factor
      }),
      .valid_o(valid), .item_o(how)
  );

  // A residual has a low byte's place even if it is narrow, so its product is a high byte's
  // already.
  assign shifts_down = how.low || !how.high && !how.wide_factor;

  always_ff @(posedge clk_i) begin
    // A wide maximum compares once it has both bytes.
    valid_q   <= valid && !(how.maximum && how.low);
    first_q   <= how.first;
    maximum_q <= how.maximum;
  end

  for (genvar pixel = 0; pixel < Pixels; ++pixel) begin : g_pixel
    accumulator_t operands_q, sums_q;

    // A maximum shares the adder: it adds a larger operand to zero.
    always_ff @(posedge clk_i) begin
      if (valid_q) begin
        for (int lane = 0; lane < Lanes; ++lane) begin
          if (!maximum_q || first_q
              || residual_t'(operands_q[lane]) > residual_t'(sums_q[lane])) begin
            sums_q[lane] <= (first_q || maximum_q ? '0 : sums_q[lane]) + operands_q[lane];
          end
        end
      end
      if (valid) begin
        for (int lane = 0; lane < Lanes; ++lane) begin
          if (pixel == Pixels - 1 && how.is_product) begin
            operands_q[lane] <= shifts_down ? int'(products[lane]) >>> 8 : int'(products[lane]);
          end else if (how.high) begin
            operands_q[lane] <=
                {24'(dots[pixel][lane]), how.maximum ? operands_q[lane][7:0] : 8'h00};
          end else begin
            operands_q[lane] <= int'(dots[pixel][lane]);
          end
        end
      end
    end

    assign sums_o[pixel] = sums_q;
  end
endmodule
