// Steps through the taps of each of a compute instruction's outputs, or pairs, and offers each tap
// as a run, which is empty if the tap is skipped. A group whose taps lie in different banks is one
// run. The nest needs no tokens, since it touches no buffer.
//
// Latency:       one cycle, or with pairs three for an output that is alone and four for a pair.
// Throughput:    one run per cycle, across outputs and blocks; without pairs, across instructions.
// Combinational: ready_i -> entry_ready_o.
// Reset:         synchronous; discards the instruction.
module ferrule_nest
  import ferrule_isa_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic           entry_valid_i,
    output logic           entry_ready_o,
    input  compute_entry_t entry_i,

    output logic valid_o,
    input  logic ready_i,
    output run_t run_o
);
  compute_t operands;
  header_opcode_t opcode_q;
  logic start, advance, ends_output, last_tap_row, last_tap_col, depthwise, grouped, busy_q;
  row_e row;
  logic alone;

  assign operands = entry_i.operands;
  assign row = row_of(entry_i.opcode);
  // Each lane has one multiplier beside the array, so outputs that need it can't be paired.
  assign alone = entry_i.opcode == OpcodeMultiply || row == RowNorm;
  assign depthwise = entry_i.opcode == OpcodeDepthwise;
  // Three taps are in three banks unless twice their step comes back to the same one.
  assign grouped = (depthwise || Pixels > 1 && (entry_i.opcode == OpcodeSum || row == RowSum))
      && operands.depth == 1 && bank_t'(2 * operands.tap_col_step) != '0;
  assign advance = valid_o && ready_i;
  assign ends_output = last_tap_row && last_tap_col;
  assign start = entry_valid_i && entry_ready_o;

  // Outputs.

  logic output_valid, output_ready;
  origin_t origin;
  common_t common;
  outputs_t outputs;

  ferrule_outputs u_outputs (
      .clk_i, .rst_ni, .start_i(start), .operands_i(operands),
      .valid_o(output_valid), .ready_i(output_ready), .origin_o(origin), .common_o(common)
  );

  if (Pixels > 1) begin : g_pairs
    logic alone_q;

    always_ff @(posedge clk_i) if (start) alone_q <= alone;

    ferrule_pairs u_pairs (
        .clk_i, .rst_ni, .in_valid_i(output_valid), .in_ready_o(output_ready),
        .origin_i(origin), .common_i(common), .alone_i(alone_q),
        .out_valid_o(valid_o), .out_ready_i(ready_i && ends_output), .outputs_o(outputs)
    );
  end else begin : g_single
    assign valid_o = output_valid;
    assign output_ready = ready_i && ends_output;
    assign outputs = '{paired: 1'b0, origins: origin, common: common};
  end

  // With pairs, the pause before the next instruction keeps ready_i off a long path.
  assign entry_ready_o = !busy_q || Pixels == 1 && ready_i && ends_output && common.completes;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) busy_q <= 1'b0;
    else if (start) busy_q <= 1'b1;
    else if (advance && ends_output && outputs.common.completes) busy_q <= 1'b0;
  end

  // Taps.

  position_t [Pixels-1:0] rows, cols;
  logic [Pixels-1:0] rows_inside;
  tap_set_t [Pixels-1:0] cols_inside, taps_inside, taps;

  ferrule_axis u_rows (
      .clk_i, .start_i(start), .grouped_i(1'b0), .taps_i(operands.rows_taps),
      .dilation_i(operands.rows_dilation), .extent_i(operands.rows_extent),
      .next_i(advance && last_tap_col), .last_o(last_tap_row),
      .origins_i(rows), .inside_o(rows_inside)
  );

  ferrule_axis #(.GroupTaps(TapsPerGroup)) u_cols (
      .clk_i, .start_i(start), .grouped_i(grouped), .taps_i(operands.cols_taps),
      .dilation_i(operands.cols_dilation), .extent_i(operands.cols_extent),
      .next_i(advance), .last_o(last_tap_col), .origins_i(cols), .inside_o(cols_inside)
  );

  // Addresses, as offsets from an output's origin.

  activation_address_t tap_step, row_step_q, col_step_q, row_offset_q, offset_q;
  activation_address_t [TapsPerGroup-1:0] offsets;
  activation_address_t [Pixels-1:0][TapsPerGroup-1:0] input_addresses;
  activation_address_t [Pixels-1:0] residual_addresses;
  tile_address_t tap_tiles_q, tile_offset_q, group_tile;
  group_t group;

  assign tap_step = ActivationBits'(operands.tap_col_step);

  always_ff @(posedge clk_i) begin
    if (advance) begin
      automatic activation_address_t next =
          (last_tap_col ? row_offset_q : offset_q) + (last_tap_col ? row_step_q : col_step_q);
      offset_q <= next;
      if (last_tap_col) row_offset_q <= next;
      tile_offset_q <= tile_offset_q + tap_tiles_q;
    end
    if (!rst_ni || advance && ends_output) {row_offset_q, offset_q, tile_offset_q} <= '0;
    if (start) begin
      row_step_q <= ActivationBits'(operands.tap_row_step);
      col_step_q <= tap_step + (grouped ? tap_step * ActivationBits'(TapsPerGroup - 1) : '0);
      tap_tiles_q <= depthwise ? '0 : TileBits'(operands.depth);
    end
  end

  ferrule_groups u_groups (
      .clk_i, .start_i(start), .depthwise_i(depthwise), .grouped_i(grouped), .tap_step_i(tap_step),
      .advance_i(advance), .ends_row_i(last_tap_col), .ends_output_i(ends_output),
      .inside_i(taps_inside), .offset_i(offset_q),
      .taps_o(taps), .offsets_o(offsets), .tile_o(group_tile), .group_o(group)
  );

  for (genvar pixel = 0; pixel < Pixels; ++pixel) begin : g_pixel
    logic present;

    assign present = pixel == Pixels - 1 || outputs.paired;
    assign rows[pixel] = outputs.origins[pixel].row;
    assign cols[pixel] = outputs.origins[pixel].col;
    assign taps_inside[pixel] = present && rows_inside[pixel] ? cols_inside[pixel] : '0;
    assign residual_addresses[pixel] = outputs.origins[pixel].residual_address;

    for (genvar tap = 0; tap < TapsPerGroup; ++tap) begin : g_tap
      assign input_addresses[pixel][tap] = outputs.origins[pixel].input_address + offsets[tap];
    end
  end

  // What is the same for all of an instruction's runs.

  queue_set_t waits_q, signals_q;
  compute_depth_t depth_q;
  compute_input_zero_point_t zero_point_q;
  compute_residual_zero_point_t residual_zero_point_q;
  logic resume_q, starts_from_residual_q, scales_q, finish_q, use_table_q;
  compute_table_index_t table_index_q;
  requantization_t requantization_q;
  formats_t formats;

  assign formats = formats_if_any('{
          wide_input: operands.wide_input,
          wide_residual: operands.wide_residual,
          wide_output: operands.wide_output,
          per_channel: operands.per_channel,
          use_curve: operands.use_curve && operands.finish,
          curve_rises: operands.curve_rises
      });

  always_ff @(posedge clk_i) begin
    if (start) begin
      opcode_q <= entry_i.opcode;
      waits_q <= entry_i.waits;
      signals_q <= entry_i.signals;
      depth_q <= operands.depth;
      zero_point_q <= operands.input_zero_point;
      residual_zero_point_q <= operands.residual_zero_point;
      resume_q <= operands.resume;
      starts_from_residual_q <= WideArithmetic && operands.start_from_residual && !operands.resume;
      scales_q <= WideArithmetic && operands.scale_by_residual && operands.finish && !alone;
      finish_q <= operands.finish;
      use_table_q <= operands.use_table && !formats.use_curve && !formats.wide_output;
      table_index_q <= operands.table_index;
      requantization_q <= '{
          formats: formats,
          add_residual: operands.add_residual && operands.finish && !formats.use_curve,
          residual_rescale: '{
              multiplier: operands.residual_multiplier,
              shift: operands.residual_shift
          },
          clamp: '{
              zero_point: operands.output_zero_point,
              min: operands.output_min,
              max: operands.output_max
          }
      };
    end
  end

  assign run_o = '{
          opcode: opcode_q,
          waits: waits_q,
          paired: outputs.paired,
          taps: taps,
          ends_output: ends_output,
          in_last_output: outputs.common.ends_block,
          depth: depth_q,
          zero_point: zero_point_q,
          residual_zero_point: residual_zero_point_q,
          input_addresses: input_addresses,
          residual_addresses: residual_addresses,
          first_output_address: outputs.origins[0].output_address,
          weight_address: outputs.common.weight_address + tile_offset_q + group_tile,
          group: group,
          channel_address: outputs.common.channel_address,
          result: '{
              second: 1'b1,
              resume: resume_q,
              starts_from_residual: starts_from_residual_q,
              scales: scales_q,
              row: row_of(opcode_q),
              finish: finish_q,
              use_table: use_table_q,
              table_index: table_index_q,
              accumulator: outputs.common.accumulator,
              address: outputs.origins[Pixels-1].output_address,
              requantization: requantization_q,
              completion: outputs.common.completes ? {1'b1, signals_q} : '0
          }
      };
endmodule
