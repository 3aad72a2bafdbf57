// The rest of hw/isa/requantize.h, in all lanes at once: rescales the addend, adds the first
// term, rounds and clamps. A narrow result is the high byte of what a wide one would be, but for
// where the sum rounds.
//
// Latency:       TermCycles to multiply and shift, and two to round and clamp. The values
//                then hold.
// Throughput:    one vector per cycle.
// Combinational: none.
// Reset:         none.
module ferrule_requantize
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,

    input logic                     valid_i,
    input logic                     adds_i,
    input addends_t                 addends_i,
    input lane_format_t [Lanes-1:0] formats_i,
    input logic                     wide_i,
    input compute_output_min_t      min_i,
    input compute_output_max_t      max_i,

    input terms_t terms_i,  // TermCycles after the rest.

    output values_t values_o
);
  localparam int MultiplierBits = $bits(channel_rescale_multiplier_t);

  typedef logic signed [7:0] int8_t;
  typedef logic signed [AddendBits+MultiplierBits-1:0] product_t;
  typedef logic signed [$bits(product_t)-LowBits+RoundingBits-1:0] unshifted_t;
  typedef logic signed [TermBits-2:0] second_term_t;
  typedef logic signed [TermBits:0] sum_t;
  typedef logic signed [TermBits-RoundingBits:0] rounded_t;  // With its FractionBits.
  typedef logic signed [$bits(rounded_t)-FractionBits-1:0] whole_t;

  function automatic product_t multiply(addend_t addend, channel_rescale_multiplier_t multiplier);
    return addend * signed'({1'b0, multiplier});
  endfunction

  // The zero point and the half that rounds have no bit in common, so they are one addend.
  function automatic rounded_t round(term_t first, second_term_t second, int8_t zero_point,
                                     logic wide);
    sum_t kept = wide ? '1 : sum_t'(-1) << RoundingBits;
    sum_t half = sum_t'(1) << (wide ? 0 : FractionBits + RoundingBits - 1);
    sum_t offset = sum_t'(zero_point) << (FractionBits + RoundingBits) | half;
    return rounded_t'(((sum_t'(first) & kept) + (sum_t'(second) & kept) + offset) >>> RoundingBits);
  endfunction

  function automatic int16_t clamp(rounded_t value, int8_t min, int8_t max);
    whole_t whole = whole_t'(value >>> FractionBits);
    if (whole > whole_t'(max) || min > max) return {max, 8'hff};
    return whole < whole_t'(min) ? {min, 8'h00} : int16_t'(value);
  endfunction

  localparam int MultiplyCycles = TermCycles - ShiftCycles;

  // Each is indexed by the cycle that uses it.
  logic [TermCycles+1:0] enable;
  logic [TermCycles+1:1] valid_q;
  logic [TermCycles-1:1] adds_q;
  logic [TermCycles:1] wide_q;
  int8_t [TermCycles+1:1] min_q, max_q;

  assign enable = {valid_q, valid_i};

  always_ff @(posedge clk_i) begin
    valid_q <= enable[TermCycles:0];
    adds_q <= $bits(adds_q)'({adds_q, adds_i});
    wide_q <= $bits(wide_q)'({wide_q, wide_i});
    min_q <= $bits(min_q)'({min_q, min_i});
    max_q <= $bits(max_q)'({max_q, max_i});
  end

  for (genvar lane = 0; lane < Lanes; ++lane) begin : g_lane
    // verilator lint_off UNUSED
    product_t product_q;  // A wide addend's lowest bits are shifted out at once.
    // verilator lint_on UNUSED
    channel_rescale_shift_t [MultiplyCycles:1] shifts_q;
    int8_t [TermCycles:1] zero_points_q;
    second_term_t term;
    rounded_t rounded_q;

    if (DeepPipeline) begin : g_all_registers
      addend_t addend_q;
      channel_rescale_multiplier_t multiplier_q;
      product_t early_q;

      always_ff @(posedge clk_i) begin
        if (enable[2]) product_q <= early_q;
        if (enable[1]) early_q <= multiply(addend_q, multiplier_q);
        if (enable[0]) begin
          addend_q <= addends_i[lane];
          multiplier_q <= formats_i[lane].residual_rescale.multiplier;
        end
      end
    end else begin : g_one_register
      always_ff @(posedge clk_i) begin
        if (valid_i) begin
          product_q <= multiply(addends_i[lane], formats_i[lane].residual_rescale.multiplier);
        end
      end
    end

    // Only a curve that rises can saturate this, and its first term is zero.
    ferrule_shift #(.InBits($bits(unshifted_t)), .OutBits($bits(term))) u_shift (
        .clk_i, .enable_i(enable[MultiplyCycles+:ShiftCycles]),
        .value_i(unshifted_t'(product_q >>> (LowBits - RoundingBits))),
        .amount_i(shifts_q[MultiplyCycles]), .clear_i(!adds_q[TermCycles-1]), .value_o(term)
    );

    always_ff @(posedge clk_i) begin
      if (enable[TermCycles+1]) begin
        {values_o.high[lane], values_o.low[lane]} <= int16_t'(-LowByteZeroPoint)
            ^ clamp(rounded_q, min_q[TermCycles+1], max_q[TermCycles+1]);
      end
      if (enable[TermCycles]) begin
        rounded_q <= round(terms_i[lane], term, zero_points_q[TermCycles], wide_q[TermCycles]);
      end
      for (int cycle = TermCycles - 1; cycle > 0; --cycle) begin
        if (enable[cycle]) zero_points_q[cycle+1] <= zero_points_q[cycle];
      end
      for (int cycle = MultiplyCycles - 1; cycle > 0; --cycle) begin
        if (enable[cycle]) shifts_q[cycle+1] <= shifts_q[cycle];
      end
      if (valid_i) begin
        shifts_q[1] <= formats_i[lane].residual_rescale.shift;
        zero_points_q[1] <= formats_i[lane].zero_point;
      end
    end
  end
endmodule
