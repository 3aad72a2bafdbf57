// Each lane's total times its channel's factor: the first term of hw/isa/requantize.h.
//
// Latency:       TermCycles: multiply, shift. The terms then hold.
// Throughput:    one vector per cycle.
// Combinational: none.
// Reset:         none.
module ferrule_rescale
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,

    input logic                     valid_i,
    input accumulator_t             totals_i,
    input rescale_t     [Lanes-1:0] rescales_i,

    output terms_t terms_o
);
  localparam int MultiplierBits = $bits(channel_rescale_multiplier_t);

  typedef logic signed [$bits(word_t)+MultiplierBits-1:0] product_t;
  typedef logic signed [$bits(product_t)+RoundingBits-1:0] extended_t;

  logic [TermCycles-1:0] enable;  // For each cycle.
  logic [TermCycles-1:1] valid_q;

  assign enable = {valid_q, valid_i};

  always_ff @(posedge clk_i) valid_q <= enable[TermCycles-2:0];

  for (genvar lane = 0; lane < Lanes; ++lane) begin : g_lane
    product_t product;
    channel_rescale_shift_t shift_q;

    if (DeepPipeline) begin : g_two_dsps
      // The total's upper part follows a cycle behind its lower, as a cascade of two DSPs needs.
      localparam int LowerBits = 17;

      typedef logic signed [$bits(product_t)-LowerBits-1:0] upper_product_t;

      // Each name's number is the stage that reads it.
      logic signed [$bits(word_t)-LowerBits-1:0] upper1_q;
      rescale_t rescale1_q;
      channel_rescale_shift_t shift2_q;
      logic signed [LowerBits+MultiplierBits:0] lower1_q, lower2_q;
      logic [LowerBits-1:0] lower3_q;
      upper_product_t upper2_q, upper3_q;

      always_ff @(posedge clk_i) begin
        if (enable[2]) begin
          upper3_q <= upper2_q + upper_product_t'(lower2_q >>> LowerBits);
          lower3_q <= lower2_q[LowerBits-1:0];
          shift_q  <= shift2_q;
        end
        if (enable[1]) begin
          upper2_q <= upper1_q * signed'({1'b0, rescale1_q.multiplier});
          lower2_q <= lower1_q;
          shift2_q <= rescale1_q.shift;
        end
        if (enable[0]) begin
          lower1_q <= signed'({1'b0, totals_i[lane][LowerBits-1:0]})
              * signed'({1'b0, rescales_i[lane].multiplier});
          upper1_q <= totals_i[lane][$bits(word_t)-1:LowerBits];
          rescale1_q <= rescales_i[lane];
        end
      end

      assign product = {upper3_q, lower3_q};
    end else begin : g_at_once
      always_ff @(posedge clk_i) begin
        if (valid_i) begin
          product <= int'(totals_i[lane]) * signed'({1'b0, rescales_i[lane].multiplier});
          shift_q <= rescales_i[lane].shift;
        end
      end
    end

    ferrule_shift #(.InBits($bits(extended_t)), .OutBits(TermBits)) u_shift (
        .clk_i, .enable_i(enable[TermCycles-1-:ShiftCycles]),
        .value_i(extended_t'(product) <<< RoundingBits), .amount_i(shift_q), .clear_i(1'b0),
        .value_o(terms_o[lane])
    );
  end
endmodule
