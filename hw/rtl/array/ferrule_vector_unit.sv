// The operand of every step that doesn't use the array: in each lane, the sum over the step's taps
// of the input times a factor, which is the tap's weight, the residual or one.
//
// Latency:       three cycles: choose the factors, multiply, add. The results then hold.
// Throughput:    one step per cycle.
// Combinational: none.
// Reset:         none.
module ferrule_vector_unit
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,

    input logic     valid_i,
    input factor_e  factor_i,
    input group_t   group_i,
    input tap_set_t taps_i,
    input inputs_t  inputs_i[TapsPerGroup],
    input inputs_t  residual_i,
    input tile_t    weights_i,

    output accumulator_t sums_o
);
  typedef logic signed [2*$bits(centred_t)-1:0] sum_t;  // Also holds a whole group's.

  function automatic weight_t weight_of(vector_t weights, group_t group, int tap);
    logic [Lanes/GroupSlotBytes-1:0][GroupSlotBytes-1:0][7:0] groups = weights;
    return groups[group][tap];
  endfunction

  function automatic centred_t first_factor(factor_e factor, weight_t weight, centred_t residual);
    if (factor == FactorGroup) return centred_t'(weight);
    return factor == FactorResidual ? residual : 1;
  endfunction

  function automatic sum_t multiply(centred_t value, centred_t factor);
    return value * factor;
  endfunction

  // Spelt out so that it takes no DSP, since a small part has too few for all the taps.
  function automatic sum_t multiply_by_adding(centred_t value, weight_t weight);
    sum_t product = weight[7] ? -(sum_t'(value) <<< 7) : '0;
    for (int i = 0; i < 7; ++i) product += weight[i] ? sum_t'(value) <<< i : '0;
    return product;
  endfunction

  // Each name's number is the stage that reads it.
  logic valid1_q, valid2_q;
  tap_set_t taps1_q;

  always_ff @(posedge clk_i) begin
    valid1_q <= valid_i;
    valid2_q <= valid1_q;
    taps1_q  <= taps_i;
  end

  centred_t [TapsPerGroup-1:0][Lanes-1:0] values1_q;
  inputs_t first_factors1_q;
  weight_t [TapsPerGroup-1:1][Lanes-1:0] weights1_q;
  word_t [Lanes-1:0][TapsPerGroup-1:0] products2_q;

  function automatic word_t add(word_t [TapsPerGroup-1:0] products);
    sum_t sum = '0;
    for (int tap = 0; tap < TapsPerGroup; ++tap) sum += sum_t'(products[tap]);
    return int'(sum);
  endfunction

  always_ff @(posedge clk_i) begin
    if (valid2_q) begin
      for (int lane = 0; lane < Lanes; ++lane) sums_o[lane] <= add(products2_q[lane]);
    end
    if (valid1_q) begin
      products2_q <= '0;
      for (int lane = 0; lane < Lanes; ++lane) begin
        if (taps1_q[0]) begin
          products2_q[lane][0] <= int'(multiply(values1_q[0][lane], first_factors1_q[lane]));
        end
        for (int tap = 1; tap < TapsPerGroup; ++tap) begin
          if (taps1_q[tap]) begin
            products2_q[lane][tap] <=
                int'(multiply_by_adding(values1_q[tap][lane], weights1_q[tap][lane]));
          end
        end
      end
    end
    if (valid_i) begin
      for (int tap = 0; tap < TapsPerGroup; ++tap) values1_q[tap] <= inputs_i[tap];
      for (int lane = 0; lane < Lanes; ++lane) begin
        first_factors1_q[lane] <= first_factor(
            factor_i, weight_of(weights_i[lane], group_i, 0), residual_i[lane]);
        for (int tap = 1; tap < TapsPerGroup; ++tap) begin
          weights1_q[tap][lane] <= weight_of(weights_i[lane], group_i, tap);
        end
      end
    end
  end
endmodule
