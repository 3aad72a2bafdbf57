// Subtracts the zero points from a slot's inputs and residual.
//
// Latency:       one cycle. The residuals then hold until the next is read.
// Throughput:    one slot per cycle.
// Combinational: none.
// Reset:         none.
module ferrule_operands
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,

    // verilator lint_off UNUSED
    input slot_t                       slot_i,     // Parts of these two are for later stages.
    input channel_format_t [Lanes-1:0] formats_i,
    // verilator lint_on UNUSED
    input vector_t                     inputs_i[Inputs],
    input values_t                     residual_i,

    output inputs_t    inputs_o[Inputs],
    output residuals_t newest_residual_o,  // The one that `multiply` needs.
    output residuals_t ending_residual_o   // That of the output which the slot ends.
);
  localparam inputs_t BelowAnyInput = {Lanes{centred_t'(-256)}};

  function automatic centred_t centre(logic signed [7:0] value, logic signed [7:0] zero_point);
    return centred_t'(value) - centred_t'(zero_point);
  endfunction

  for (genvar i = 0; i < Inputs; ++i) begin : g_input
    localparam bit IsFirstTap = i % TapsPerGroup == 0;

    inputs_t inputs_q;
    logic present, needed;

    // The vector unit ignores the taps that a step lacks, but the array takes them all.
    assign present = slot_i.step.taps[i] && !(Pixels == 1 && IsFirstTap && slot_i.empty);
    assign needed  = slot_i.step.valid && (Pixels > 1 || slot_i.step.taps[i]);

    always_ff @(posedge clk_i) begin
      if (needed) begin
        if (!present) begin
          inputs_q <= IsFirstTap && slot_i.step.maximum && !slot_i.step.low ? BelowAnyInput : '0;
        end else begin
          for (int lane = 0; lane < Lanes; ++lane) begin
            inputs_q[lane] <= centre(
                inputs_i[i][lane],
                slot_i.channel_zero_points ? formats_i[lane].input_zero_point : slot_i.zero_point);
          end
        end
      end
    end

    assign inputs_o[i] = inputs_q;
  end

  always_ff @(posedge clk_i) begin
    if (slot_i.residual) begin
      for (int lane = 0; lane < Lanes; ++lane) begin
        automatic logic [7:0] low_byte = residual_i.low[lane] ^ 8'(LowByteZeroPoint);
        automatic centred_t high_byte = centre(
            residual_i.high[lane],
            slot_i.per_channel ? formats_i[lane].residual_zero_point : slot_i.residual_zero_point);
        newest_residual_o[lane] <=
            residual_t'({high_byte, slot_i.wide_residual ? low_byte : 8'h00} >> (8 - LowBits));
      end
    end
  end

  if (Pixels > 1) begin : g_pair
    // The second output's residual pushes the first's along, and follows it when its own turn
    // comes.
    always_ff @(posedge clk_i) begin
      if (slot_i.residual || slot_i.ends_second) ending_residual_o <= newest_residual_o;
    end
  end else begin : g_single
    assign ending_residual_o = newest_residual_o;
  end
endmodule
