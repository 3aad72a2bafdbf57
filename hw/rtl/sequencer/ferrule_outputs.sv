// Steps through a compute instruction's outputs: its blocks, rows and columns.
//
// Latency:       one cycle from start_i, which must wait until the last output has been taken.
// Throughput:    one output per cycle.
// Combinational: none.
// Reset:         synchronous; discards the instruction.
module ferrule_outputs
  import ferrule_isa_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input logic     start_i,
    // verilator lint_off UNUSED
    input compute_t operands_i,  // The taps and the arithmetic are others' concern.
    // verilator lint_on UNUSED

    output logic    valid_o,
    input  logic    ready_i,
    output origin_t origin_o,
    output common_t common_o
);
  logic advance, last_block, last_row, last_col, ends_block;
  tile_address_t weight_address_q, weight_step_q, channel_address_q, channel_step_q;
  accumulator_address_t accumulator_q;

  assign advance = valid_o && ready_i;
  assign ends_block = last_row && last_col;
  assign common_o = '{
          weight_address: weight_address_q,
          channel_address: channel_address_q,
          accumulator: accumulator_q,
          ends_block: ends_block,
          completes: ends_block && last_block
      };

  always_ff @(posedge clk_i) begin
    if (!rst_ni) valid_o <= 1'b0;
    else if (start_i) valid_o <= 1'b1;
    else if (advance && common_o.completes) valid_o <= 1'b0;
  end

  ferrule_loop #(.Bits($bits(compute_blocks_t))) u_blocks (
      .clk_i, .start_i, .count_i(operands_i.blocks),
      .advance_i(advance && ends_block), .last_o(last_block)
  );

  ferrule_loop #(.Bits($bits(compute_rows_count_t))) u_rows (
      .clk_i, .start_i, .count_i(operands_i.rows_count),
      .advance_i(advance && last_col), .last_o(last_row)
  );

  ferrule_loop #(.Bits($bits(compute_cols_count_t))) u_cols (
      .clk_i, .start_i, .count_i(operands_i.cols_count), .advance_i(advance), .last_o(last_col)
  );

  ferrule_walk #(.Bits($bits(position_t))) u_row (
      .clk_i, .start_i, .first_i(-position_t'(operands_i.rows_padding)),
      .steps_i({position_t'(0), position_t'(operands_i.rows_stride)}),
      .advance_i(advance && last_col), .last_i(last_row), .value_o(origin_o.row)
  );

  ferrule_walk #(.Bits($bits(position_t))) u_col (
      .clk_i, .start_i, .first_i(-position_t'(operands_i.cols_padding)),
      .steps_i({position_t'(0), position_t'(operands_i.cols_stride)}),
      .advance_i(advance), .last_i(last_col), .value_o(origin_o.col)
  );

  ferrule_walk #(.Bits(ActivationBits), .Loops(3)) u_input (
      .clk_i, .start_i, .first_i(ActivationBits'(operands_i.input_address)),
      .steps_i({
        ActivationBits'(operands_i.input_block_step),
        ActivationBits'(operands_i.input_row_step),
        ActivationBits'(operands_i.input_col_step)
      }),
      .advance_i(advance), .last_i({last_row, last_col}), .value_o(origin_o.input_address)
  );

  ferrule_walk #(.Bits(ActivationBits), .Loops(3)) u_residual (
      .clk_i, .start_i, .first_i(ActivationBits'(operands_i.residual_address)),
      .steps_i({
        ActivationBits'(operands_i.residual_block_step),
        ActivationBits'(operands_i.residual_row_step),
        ActivationBits'(operands_i.residual_col_step)
      }),
      .advance_i(advance), .last_i({last_row, last_col}), .value_o(origin_o.residual_address)
  );

  ferrule_walk #(.Bits(ActivationBits), .Loops(3)) u_output (
      .clk_i, .start_i, .first_i(ActivationBits'(operands_i.output_address)),
      .steps_i({
        ActivationBits'(operands_i.output_block_step),
        ActivationBits'(operands_i.output_row_step),
        ActivationBits'(operands_i.output_col_step)
      }),
      .advance_i(advance), .last_i({last_row, last_col}), .value_o(origin_o.output_address)
  );

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      weight_address_q <= TileBits'(operands_i.weights_address);
      weight_step_q <= TileBits'(operands_i.weights_block_step);
      channel_address_q <= TileBits'(operands_i.channels_address);
      channel_step_q <= TileBits'(operands_i.channels_block_step);
      accumulator_q <= accumulator_address_t'(operands_i.accumulator_address);
    end else if (advance) begin
      if (ends_block) begin
        weight_address_q  <= weight_address_q + weight_step_q;
        channel_address_q <= channel_address_q + channel_step_q;
      end
      accumulator_q <= accumulator_q + 1'b1;
    end
  end
endmodule
