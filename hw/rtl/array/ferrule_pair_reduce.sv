// The second generation's reduction: the steps of a pair's two outputs, each into one register for
// each lane. A step's operand comes from the array, or from the lanes' own multipliers for an
// output that goes alone. A high byte's operand counts 256 times.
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
    input tile_t      weights_i,

    input lane_products_t products_i,  // ArrayCycles after the step.

    // Only a sum of squares needs more than 32 bits, and it is in the second place.
    output accumulator_t            sums_o[Pixels],
    output square_sum_t [Lanes-1:0] squares_o
);
  dots_t dots[Pixels];

  ferrule_pair_array u_array (
      .clk_i, .array_clk_i, .second_half_i, .lanewise_i(step_i.factor != FactorTile),
      .unit_weights_i(step_i.factor != FactorGroup), .group_i(step_i.group),
      .inputs_i, .weights_i, .dots_o(dots)
  );

  // The operands, and their sums.

  typedef struct packed {
    logic first;
    logic maximum;
    logic low;
    logic high;
    logic is_product;
    logic is_square;
    logic wide_factor;
  } use_t;

  logic valid, valid_q, first_q, maximum_q, shifts_down;
  use_t how;

  ferrule_delay #(.item_t(use_t), .Cycles(ArrayCycles)) u_step (
      .clk_i, .rst_ni, .valid_i(step_i.valid),
      .item_i({
        step_i.first, step_i.maximum, step_i.low, step_i.high,
        step_i.factor == FactorResidual || step_i.factor == FactorItself,
        step_i.factor == FactorItself, step_i.wide_factor
      }),
      .valid_o(valid), .item_o(how)
  );

  // A residual has a low byte's place even if it is narrow, so its product is a high byte's
  // already.
  assign shifts_down = !how.is_square && (how.low || !how.high && !how.wide_factor);

  always_ff @(posedge clk_i) begin
    // A wide maximum or square is taken once it has both bytes.
    valid_q   <= valid && !((how.maximum || how.is_square) && how.low);
    first_q   <= how.first;
    maximum_q <= how.maximum;
  end

  for (genvar pixel = 0; pixel < Pixels; ++pixel) begin : g_pixel
    localparam bit GoesAlone = pixel == Pixels - 1;

    typedef logic signed [(GoesAlone ? $bits(lane_product_t) : $bits(word_t))-1:0] operand_t;
    typedef logic signed [(GoesAlone ? SquareSumBits : $bits(word_t))-1:0] sum_t;

    operand_t [Lanes-1:0] operands_q;
    sum_t [Lanes-1:0] sums_q;

    // A maximum shares the adder: it adds a larger operand to zero.
    always_ff @(posedge clk_i) begin
      if (valid_q) begin
        for (int lane = 0; lane < Lanes; ++lane) begin
          if (!maximum_q || first_q
              || residual_t'(operands_q[lane]) > residual_t'(sums_q[lane])) begin
            sums_q[lane] <= (first_q || maximum_q ? '0 : sums_q[lane]) + sum_t'(operands_q[lane]);
          end
        end
      end
      if (valid) begin
        for (int lane = 0; lane < Lanes; ++lane) begin
          if (GoesAlone && how.is_product) begin
            operands_q[lane] <= operand_t'(shifts_down ? products_i[lane] >>> 8 : products_i[lane]);
          end else if (how.high) begin
            operands_q[lane] <= operand_t'(dots[pixel][lane]) << 8
                | (how.maximum ? operand_t'(operands_q[lane][7:0]) : '0);
          end else begin
            operands_q[lane] <= operand_t'(dots[pixel][lane]);
          end
        end
      end
    end

    for (genvar lane = 0; lane < Lanes; ++lane) begin : g_lane
      assign sums_o[pixel][lane] = word_t'(sums_q[lane]);
    end
  end

  assign squares_o = g_pixel[Pixels-1].sums_q;
endmodule
