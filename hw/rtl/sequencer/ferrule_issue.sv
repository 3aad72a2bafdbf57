// Turns runs into slots: one cycle's buffer reads, and what the datapath is to do with them.
//
// A block starts with a slot that reads its channel tile, and an instruction's first such slot
// takes its tokens. Then a run has a slot for each unit of depth, or one if it is empty; with wide
// inputs it has two for each of those. The residual is read in its output's first slot that leaves
// its banks free, or else in an extra one before the last input; so it has always arrived by then,
// which `multiply` needs.
//
// A pair reads two residuals in that way. Its first output ends with its last step, and its second
// one cycle later, as does an output that is alone. So a pair can't end right after another output.
//
// Latency:       one cycle.
// Throughput:    one slot per cycle, across outputs, blocks and instructions.
// Combinational: run_valid_i, run_i, clashes_i, tokens_i -> run_ready_o, take_o, missing_o.
// Reset:         synchronous; expects the start of an instruction.
module ferrule_issue
  import ferrule_isa_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic                   run_valid_i,
    output logic                   run_ready_o,
    input  run_t                   run_i,
    // For each residual, the offsets, modulo Banks, at which a tap is in its bank.
    input  bank_set_t [Pixels-1:0] clashes_i,

    input  queue_set_t tokens_i,
    output queue_set_t take_o,
    output queue_set_t missing_o,  // The tokens for want of which nothing is issued.

    output activation_access_t [Inputs-1:0] inputs_o,
    output value_access_t                   residual_o,
    output tile_access_t                    tile_o,
    output slot_t                           slot_o,
    output result_t                         result_o     // With a last slot.
);
  logic starts_instruction_q, starts_block_q, starts_output_q;
  logic has_first_residual_q, has_residual_q, second_ends_q;
  logic [$bits(compute_depth_t)-1+int'(WideArithmetic):0] offset_q;  // In vectors.
  logic [$clog2(LookupGapCycles+2):0] table_wait_q, channel_wait_q;  // In cycles.
  result_t second_result_q;

  queue_set_t waits;
  activation_address_t [Inputs-1:0] addresses;
  factor_e factor;
  row_e row;
  logic maximum;
  logic issues, empty, exhausted, lacks_residual, conflicts, reads_residual, steps, ends_output;
  logic low, high, last_input, needs_residual, table_is_busy, too_soon, paired, lacks_both, which;
  // verilator lint_off UNUSED
  formats_t formats;  // The output's width makes no difference here.
  // verilator lint_on UNUSED
  compute_depth_t input_index;

  assign formats = formats_if_any(run_i.result.requantization.formats);
  assign row = WideArithmetic ? run_i.result.row : RowNone;
  assign maximum = run_i.opcode == OpcodeMax || row == RowMax;
  assign low = formats.wide_input && !offset_q[0];
  assign high = formats.wide_input && offset_q[0];
  assign input_index = compute_depth_t'(offset_q >> formats.wide_input);

  // A curve reads the table buffer earlier in the pipeline than a table does, so it can't follow
  // one closely.
  assign table_is_busy = formats.use_curve && table_wait_q != '0;
  assign too_soon = ChannelSpacing > 1 && starts_block_q && channel_wait_q != '0;

  assign waits = run_valid_i && starts_instruction_q ? run_i.waits : '0;
  assign missing_o = waits & ~tokens_i;
  assign issues = run_valid_i && missing_o == '0 && !table_is_busy && !too_soon;
  assign take_o = issues ? waits : '0;

  for (genvar i = 0; i < Inputs; ++i) begin : g_input
    assign addresses[i] = run_i.input_addresses[i] + ActivationBits'(offset_q);
  end

  assign empty = run_i.taps == '0;
  assign last_input = empty || input_index + 1'b1 == run_i.depth;
  assign exhausted = last_input && !low;
  assign needs_residual =
      run_i.ends_output && (run_i.opcode == OpcodeMultiply ? last_input : exhausted);
  assign lacks_residual = !has_residual_q
      && (run_i.result.requantization.add_residual || run_i.opcode == OpcodeMultiply
          || WideArithmetic && (run_i.result.starts_from_residual || run_i.result.scales));
  assign paired = Pixels > 1 && run_i.paired;
  assign lacks_both = lacks_residual && paired && !has_first_residual_q;
  assign which = Pixels > 1 && !lacks_both;
  assign conflicts = lacks_residual && clashes_i[which][bank_t'(offset_q)];

  // Only a block's first slot can have to wait, so a step needn't look at tokens. A residual that
  // was read in that slot would arrive before its channel's zero point.
  assign steps = run_valid_i && !starts_block_q 
      && !(needs_residual && (conflicts || lacks_both || paired && second_ends_q));
  assign reads_residual = issues && lacks_residual && !(steps && conflicts)
      && !(starts_block_q && formats.per_channel);
  assign run_ready_o = steps && exhausted;
  assign ends_output = run_ready_o && run_i.ends_output;

  always_comb begin
    case (run_i.opcode)
      OpcodeGemm: factor = FactorTile;
      OpcodeDepthwise: factor = FactorGroup;
      OpcodeMultiply: factor = FactorResidual;
      default: factor = FactorOne;
    endcase
    if (row == RowNorm) factor = FactorItself;
    if (empty) factor = FactorOne;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      starts_instruction_q <= 1'b1;
      starts_block_q <= 1'b1;
      starts_output_q <= 1'b1;
      has_first_residual_q <= 1'b0;
      has_residual_q <= 1'b0;
      offset_q <= '0;
    end else if (issues) begin
      starts_instruction_q <= ends_output && run_i.result.completion.valid;
      starts_block_q <= ends_output && run_i.in_last_output;
      has_first_residual_q <= !ends_output && (has_first_residual_q || reads_residual);
      has_residual_q <= !ends_output && (has_residual_q || reads_residual && !lacks_both);
      if (steps) begin
        // A wide maximum or square is taken once it has both bytes.
        starts_output_q <=
            ends_output || starts_output_q && low && (maximum || factor == FactorItself);
        offset_q <= exhausted ? '0 : offset_q + 1'b1;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (table_wait_q != '0) table_wait_q <= table_wait_q - 1'b1;
    if (channel_wait_q != '0) channel_wait_q <= channel_wait_q - 1'b1;
    if (ends_output && run_i.result.finish && run_i.result.use_table) begin
      table_wait_q <= $bits(table_wait_q)'(LookupGapCycles);
    end
    if (issues && starts_block_q) channel_wait_q <= $bits(channel_wait_q)'(ChannelSpacing - 1);
    second_ends_q <= Pixels > 1 && ends_output;
    if (!rst_ni) {table_wait_q, channel_wait_q, second_ends_q} <= '0;
  end

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Inputs; ++i) begin
      inputs_o[i] <= '{valid: steps && run_i.taps[i], address: addresses[i]};
    end
    residual_o <= '{
        valid: reads_residual,
        wide: formats.wide_residual,
        address: run_i.residual_addresses[which]
    };
    tile_o.valid <= issues && starts_block_q
        || steps && (factor == FactorTile || factor == FactorGroup);
    if (starts_block_q) tile_o.address <= run_i.channel_address;
    else if (factor == FactorTile) tile_o.address <= run_i.weight_address + TileBits'(input_index);
    else tile_o.address <= run_i.weight_address;
    slot_o <= '{
        channel: issues && starts_block_q,
        residual: reads_residual,
        last: ends_output && (Pixels == 1 || paired) || second_ends_q,
        ends_second: second_ends_q,
        scales: second_ends_q ? second_result_q.scales : run_i.result.scales,
        empty: empty,
        step: '{
            valid: steps,
            first: starts_output_q || factor == FactorResidual && !high,
            maximum: maximum,
            low: low,
            high: high,
            wide_factor: factor == FactorResidual && formats.wide_residual,
            factor: factor,
            group: run_i.group,
            // The vector unit's first tap stands in for an empty run's.
            taps: Pixels == 1 && empty ? input_set_t'(1) : run_i.taps
        },
        channel_zero_points: formats.per_channel && run_i.opcode != OpcodeGemm && !low,
        per_channel: formats.per_channel,
        wide_residual: formats.wide_residual,
        zero_point: low ? compute_input_zero_point_t'(LowByteZeroPoint) : run_i.zero_point,
        residual_zero_point: run_i.residual_zero_point
    };
    if (!rst_ni) slot_o <= '0;
  end

  always_ff @(posedge clk_i) begin
    if (ends_output) second_result_q <= run_i.result;
    if (second_ends_q) begin
      result_o <= second_result_q;
    end else if (ends_output) begin
      result_o <= run_i.result;
      if (Pixels > 1) begin
        result_o.second <= 1'b0;
        result_o.accumulator <= run_i.result.accumulator - 1'b1;
        result_o.address <= run_i.first_output_address;
        result_o.completion <= '0;
      end
    end
  end

`ifndef SYNTHESIS
  for (genvar i = 0; i < Inputs; ++i) begin : g_check
    for (genvar j = 0; j < i; ++j) begin : g_other
      one_vector_in_a_bank: assert property (@(posedge clk_i) disable iff (!rst_ni)
          steps && run_i.taps[i] && run_i.taps[j] && addresses[i] != addresses[j]
          |-> bank_t'(addresses[i]) != bank_t'(addresses[j]));
    end
    residual_bank_is_free: assert property (@(posedge clk_i) disable iff (!rst_ni)
        steps && run_i.taps[i] && reads_residual
        |-> bank_t'(addresses[i] - run_i.residual_addresses[which])
            > bank_t'(formats.wide_residual));
  end
`endif
endmodule
