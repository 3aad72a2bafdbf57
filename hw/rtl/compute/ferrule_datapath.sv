// Carries out slots. It never stalls, so everything happens a fixed number of cycles after the
// slot and its reads. On the first presets, and on the plus presets with 16 and 32 lanes:
//
//    1   4   4  the inputs and residual arrive
//    2   5   5  the tile arrives, and the reduction starts
//    6  14  19  the sums arrive, and with them the bias or the accumulator
//    7  15  20  the totals go to an accumulator, or into the output stage
//   11  34  39  the result is looked up in a table
//   12  36  41  it is written, and the instruction completes
//
// A pair's outputs go through the stages from the sums on one after the other. The row unit takes
// the sums too, and for a row opcode its value replaces the result.
//
// Latency:       as above.
// Throughput:    one slot per cycle, any of which may end an output.
// Combinational: none.
// Reset:         synchronous; discards the slots on their way.
module ferrule_datapath
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    // verilator lint_off UNUSED
    input logic array_clk_i,
    input logic second_half_i,
    // verilator lint_on UNUSED
    input logic rst_ni,

    input slot_t   slot_i,
    input result_t result_i,

    input vector_t inputs_i[Inputs],
    input values_t residual_i,
    input tile_t   tile_i,

    output accumulator_access_t resume_o,
    input  accumulator_t        resume_i,
    output accumulator_access_t suspend_o,
    output accumulator_t        suspend_data_o,

    output curve_lookup_t             curve_lookup_o,
    input  segment_t      [Lanes-1:0] segments_i,

    output lookup_t       lookup_o,
    output values_t       lookup_values_o,
    output value_access_t output_o,
    output completion_t   completion_o
);
  localparam int SumsCycle = ReadCycles + 1 + ReduceCycles;

  // The operands.

  slot_t [ReadCycles-1:0] slots_q;
  slot_t arrived;
  step_t step_q;
  logic channel_q, last_q;
  inputs_t inputs[Inputs];
  residuals_t newest_residual, ending_residual;
  channel_t [Lanes-1:0] tile_channels;
  channel_format_t [Lanes-1:0] tile_formats, formats_q;

  assign arrived = slots_q[ReadCycles-1];

  for (genvar lane = 0; lane < Lanes; ++lane) begin : g_channel
    assign tile_channels[lane] = channel_t'(tile_i[lane]);
    assign tile_formats[lane] =
        WideArithmetic ? channel_format_t'(vector_t'(tile_i[lane] >> ChannelFormatBit)) : '0;
  end

  always_ff @(posedge clk_i) begin
    slots_q <= rst_ni ? $bits(slots_q)'({slots_q, slot_i}) : '0;
    step_q <= arrived.step;
    channel_q <= arrived.channel;
    last_q <= arrived.last;
    if (channel_q) formats_q <= tile_formats;
  end

  // A block's first step is one cycle behind its channel tile, and so takes its formats from the
  // tile itself.
  ferrule_operands u_operands (
      .clk_i, .slot_i(arrived), .formats_i(channel_q ? tile_formats : formats_q), .inputs_i,
      .residual_i, .inputs_o(inputs),
      .newest_residual_o(newest_residual), .ending_residual_o(ending_residual)
  );

  // The reduction.

  logic sums_end;
  // verilator lint_off UNUSED
  result_t result;  // Without pairs, its place makes no difference.
  // verilator lint_on UNUSED
  accumulator_t sums;
  channel_t [Lanes-1:0] channels;
  channel_rescale_multiplier_t [Lanes-1:0] scaled_multipliers;
  int16_t row_value;

  if (Pixels > 1) begin : g_pair
    typedef channel_rescale_multiplier_t [Lanes-1:0] multipliers_t;

    logic scales_q, scaled, unused_valid;
    multipliers_t multipliers_q, leading_bits;
    lane_products_t products;
    accumulator_t both[Pixels];
    square_sum_t [Lanes-1:0] squares, second_q, row_sums;

    always_ff @(posedge clk_i) begin
      scales_q <= arrived.last && arrived.scales;
      second_q <= squares;
      if (channel_q) begin
        for (int lane = 0; lane < Lanes; ++lane) begin
          multipliers_q[lane] <= tile_channels[lane].rescale_multiplier;
        end
      end
    end

    ferrule_lane_products u_products (
        .clk_i, .rst_ni, .step_i(step_q), .inputs_i(inputs[TapsPerGroup]),
        .residual_i(newest_residual), .scales_i(scales_q), .factors_i(ending_residual),
        .multipliers_i(multipliers_q), .products_o(products)
    );

    ferrule_pair_reduce u_reduce (
        .clk_i, .array_clk_i, .second_half_i, .rst_ni, .step_i(step_q), .inputs_i(inputs),
        .weights_i(tile_i), .products_i(products), .sums_o(both), .squares_o(squares)
    );

    for (genvar lane = 0; lane < Lanes; ++lane) begin : g_lane
      assign sums[lane] = result.second ? word_t'(second_q[lane]) : both[0][lane];
      assign row_sums[lane] =
          result.row == RowNorm ? second_q[lane] : square_sum_t'(int'(sums[lane]));
      assign leading_bits[lane] = channel_rescale_multiplier_t'(
          products[lane] >> (FactorMantissaBits + 1));
    end

    ferrule_pipe #(.item_t(logic), .Cycles(ArrayCycles)) u_scaled (
        .clk_i, .item_i(scales_q), .item_o(scaled)
    );

    ferrule_delay #(.item_t(multipliers_t), .Cycles(ReduceCycles - ArrayCycles)) u_multipliers (
        .clk_i, .rst_ni, .valid_i(scaled), .item_i(leading_bits),
        .valid_o(unused_valid), .item_o(scaled_multipliers)
    );

    ferrule_row_unit u_row (
        .clk_i, .rst_ni, .valid_i(sums_end && result.row != RowNone), .kind_i(result.row),
        .sums_i(row_sums), .bias_i(channels[0].bias), .value_o(row_value)
    );
  end else begin : g_single
    ferrule_reduce u_reduce (
        .clk_i, .rst_ni, .step_i(step_q), .inputs_i(inputs), .residual_i(newest_residual),
        .weights_i(tile_i), .sums_o(sums)
    );

    assign scaled_multipliers = '0;
    assign row_value = '0;
  end

  // What an output needs after its reduction keeps pace with the slot that read or ended it. A
  // pair's second output ends with the next block's channel slot, and still needs its own channels.

  logic resumes, unused_channels_valid, residual_is_due, unused_residual_valid;
  residuals_t early_residual, residual;
  result_t resuming;

  ferrule_delay #(
      .item_t(channel_t [Lanes-1:0]), .Cycles(ReduceCycles + Pixels - 1), .Spacing(ChannelSpacing)
  ) u_channels (
      .clk_i, .rst_ni, .valid_i(channel_q), .item_i(tile_channels),
      .valid_o(unused_channels_valid), .item_o(channels)
  );

  ferrule_delay #(.item_t(residuals_t), .Cycles(ReduceCycles)) u_early_residual (
      .clk_i, .rst_ni, .valid_i(last_q), .item_i(ending_residual),
      .valid_o(residual_is_due), .item_o(early_residual)
  );

  ferrule_delay #(.item_t(residuals_t), .Cycles(1 + AddendCycle)) u_residual (
      .clk_i, .rst_ni, .valid_i(residual_is_due), .item_i(early_residual),
      .valid_o(unused_residual_valid), .item_o(residual)
  );

  ferrule_delay #(.item_t(result_t), .Cycles(SumsCycle - ResumeCycles)) u_resuming (
      .clk_i, .rst_ni, .valid_i(slot_i.last), .item_i(result_i),
      .valid_o(resumes), .item_o(resuming)
  );

  ferrule_delay #(.item_t(result_t), .Cycles(ResumeCycles)) u_result (
      .clk_i, .rst_ni, .valid_i(resumes), .item_i(resuming), .valid_o(sums_end), .item_o(result)
  );

  assign resume_o = '{valid: resumes && resuming.resume, address: resuming.accumulator};

  lane_format_t [Lanes-1:0] lane_formats;

  if (WideArithmetic) begin : g_formats
    lane_format_t [Lanes-1:0] given;
    logic unused_valid;

    for (genvar lane = 0; lane < Lanes; ++lane) begin : g_lane
      assign given[lane] = '{
              residual_rescale: '{
                  multiplier: tile_formats[lane].residual_rescale_multiplier,
                  shift: tile_formats[lane].residual_rescale_shift
              },
              zero_point: tile_formats[lane].output_zero_point
          };
    end

    ferrule_delay #(
        .item_t(lane_format_t [Lanes-1:0]), .Cycles(ReduceCycles + Pixels + AddendCycle),
        .Spacing(ChannelSpacing)
    ) u_formats (
        .clk_i, .rst_ni, .valid_i(channel_q), .item_i(given),
        .valid_o(unused_valid), .item_o(lane_formats)
    );
  end else begin : g_no_formats
    assign lane_formats = '0;
  end

  // The bias, the accumulator or the residual.

  typedef struct packed {
    logic finish;
    logic use_table;
    compute_table_index_t table_index;
    logic wide;
    logic is_row;
    activation_address_t address;
    completion_t completion;
  } ending_t;

  logic totals_end_q;
  accumulator_t totals_q;
  rescale_t [Lanes-1:0] rescales_q;
  requantization_t requantization_q;
  accumulator_address_t accumulator_q;
  ending_t ending_q;

  always_ff @(posedge clk_i) begin
    totals_end_q <= rst_ni && sums_end;
    if (sums_end) begin
      requantization_q <= result.requantization;
      accumulator_q <= result.accumulator;
      ending_q <= '{
          finish: result.finish,
          use_table: result.use_table,
          table_index: result.table_index,
          wide: WideArithmetic && result.requantization.formats.wide_output,
          is_row: WideArithmetic && result.row != RowNone,
          address: result.address,
          completion: result.completion
      };
      for (int lane = 0; lane < Lanes; ++lane) begin
        automatic logic scales = WideArithmetic && result.scales;
        automatic channel_rescale_shift_t exponent = channel_rescale_shift_t'(
            16'(early_residual[lane]) >> FactorMantissaBits);
        automatic word_t start = WideArithmetic && result.starts_from_residual
            ? int'(early_residual[lane]) : channels[lane].bias;
        totals_q[lane] <= sums[lane] + (result.resume ? resume_i[lane] : start);
        rescales_q[lane] <= '{
            multiplier: scales ? scaled_multipliers[lane] : channels[lane].rescale_multiplier,
            shift: channels[lane].rescale_shift + (scales ? exponent : '0)
        };
      end
    end
  end

  assign suspend_o = '{valid: totals_end_q && !ending_q.finish, address: accumulator_q};
  assign suspend_data_o = totals_q;

  // The output stage.

  logic values_end;
  ending_t ending;
  values_t values;
  completion_t completion_q;

  ferrule_output_stage u_output_stage (
      .clk_i, .rst_ni, .valid_i(totals_end_q && ending_q.finish),
      .totals_i(totals_q), .rescales_i(rescales_q), .requantization_i(requantization_q),
      .table_index_i(ending_q.table_index), .residual_i(residual), .formats_i(lane_formats),
      .lookup_o(curve_lookup_o), .segments_i, .values_o(values)
  );

  ferrule_delay #(.item_t(ending_t), .Cycles(OutputStageCycles)) u_ending (
      .clk_i, .rst_ni, .valid_i(totals_end_q), .item_i(ending_q),
      .valid_o(values_end), .item_o(ending)
  );

  assign lookup_values_o = !ending.is_row ? values : '{
          low: {Lanes{row_value[7:0] ^ 8'(LowByteZeroPoint)}},
          high: {Lanes{row_value[15:8]}}
      };
  assign lookup_o = '{
          valid: values_end && ending.finish,
          use_table: ending.use_table,
          table_index: ending.table_index
      };

  always_ff @(posedge clk_i) begin
    output_o <= '{valid: lookup_o.valid, wide: ending.wide, address: ending.address};
    completion_q <= rst_ni && values_end ? ending.completion : '0;
  end

  // A deep pipeline's write lands a cycle later.
  ferrule_pipe #(.item_t(completion_t), .Cycles(int'(DeepPipeline))) u_completion (
      .clk_i, .item_i(completion_q), .item_o(completion_o)
  );
endmodule
