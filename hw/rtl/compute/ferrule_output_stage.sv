// Turns totals into the values that are written. A curve's result takes the residual's way through
// the second multiplier, so its rescale costs no DSP:
//
//    totals ── rescale ─┬───────── delay ─────────────┐
//                       └─ curve ─┐                   add ── round ── clamp
//    residual ────────────────────┴── rescale again ──┘
//
// Latency:       OutputStageCycles.
// Throughput:    one vector per cycle.
// Combinational: none.
// Reset:         synchronous; discards the vectors on their way.
module ferrule_output_stage
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    // Without curves, nothing here is delayed or looked up.
    // verilator lint_off UNUSED
    input logic rst_ni,

    input logic                             valid_i,
    input accumulator_t                     totals_i,
    input rescale_t             [Lanes-1:0] rescales_i,
    input requantization_t                  requantization_i,
    input compute_table_index_t             table_index_i,

    // AddendCycle cycles after the rest.
    input residuals_t               residual_i,
    input lane_format_t [Lanes-1:0] formats_i,

    output curve_lookup_t             lookup_o,
    input  segment_t      [Lanes-1:0] segments_i,
    // verilator lint_on UNUSED

    output values_t values_o
);
  terms_t terms, first_terms;
  requantization_t second;
  addends_t addends;
  lane_format_t [Lanes-1:0] formats;
  logic second_valid;
  // verilator lint_off UNUSED
  formats_t flags;  // The inputs' widths make no difference here.
  // verilator lint_on UNUSED

  ferrule_rescale u_rescale (.clk_i, .valid_i, .totals_i, .rescales_i, .terms_o(terms));

  if (WideArithmetic) begin : g_curve
    logic rescaled, unused_valid;
    compute_table_index_t table_index;
    requantization_t first;
    addends_t curved;

    ferrule_delay #(.item_t(logic [$bits(first):0]), .Cycles(TermCycles)) u_first (
        .clk_i, .rst_ni, .valid_i, .item_i({requantization_i, table_index_i}),
        .valid_o(rescaled), .item_o({first, table_index})
    );

    ferrule_curve u_curve (
        .clk_i, .valid_i(rescaled && first.formats.use_curve), .terms_i(terms),
        .table_index_i(table_index), .rises_i(first.formats.curve_rises),
        .lookup_o, .segments_i, .values_o(curved)
    );

    ferrule_delay #(.item_t(terms_t), .Cycles(CurveCycles + TermCycles)) u_terms (
        .clk_i, .rst_ni, .valid_i(rescaled), .item_i(first.formats.use_curve ? '0 : terms),
        .valid_o(unused_valid), .item_o(first_terms)
    );

    ferrule_delay #(.item_t(requantization_t), .Cycles(CurveCycles)) u_second (
        .clk_i, .rst_ni, .valid_i(rescaled), .item_i(first),
        .valid_o(second_valid), .item_o(second)
    );

    for (genvar lane = 0; lane < Lanes; ++lane) begin : g_lane
      assign addends[lane] = flags.use_curve ? curved[lane] : addend_t'(residual_i[lane]);
    end
  end else begin : g_direct
    assign lookup_o = '0;
    assign first_terms = terms;
    assign second = requantization_i;
    assign second_valid = valid_i;
    assign addends = residual_i;
  end

  assign flags = formats_if_any(second.formats);
  assign formats =
      flags.per_channel ? formats_i : {Lanes{second.residual_rescale, second.clamp.zero_point}};

  ferrule_requantize u_requantize (
      .clk_i, .valid_i(second_valid), .adds_i(second.add_residual || flags.use_curve),
      .addends_i(addends), .formats_i(formats), .wide_i(flags.wide_output),
      .min_i(second.clamp.min), .max_i(second.clamp.max), .terms_i(first_terms), .values_o
  );
endmodule
