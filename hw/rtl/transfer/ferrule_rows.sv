// Takes a transfer's tokens, then steps through its rows. It stops at a row that leaves the
// aperture.
//
// Latency:       one cycle from an instruction with its tokens to its first row.
// Throughput:    one row per cycle, across instructions.
// Combinational: entry_valid_i, entry_i, tokens_i, ready_i -> entry_ready_o, take_o.
// Reset:         synchronous; discards the instruction.
module ferrule_rows
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  word_t  aperture_size_i,
    output fault_t fault_o,

    input  logic            entry_valid_i,
    output logic            entry_ready_o,
    input  transfer_entry_t entry_i,
    input  queue_set_t      tokens_i,
    output queue_set_t      take_o,

    output logic        valid_o,
    input  logic        ready_i,
    output memory_row_t memory_o,
    output chip_row_t   chip_o
);
  // One step from inside the aperture can't overflow this, and no row follows one outside it.
  localparam int AddressBits = $bits(word_t) + 1;
  typedef logic [AddressBits-1:0] address_t;
  typedef logic signed [AddressBits:0] limit_t;

  logic busy_q, running, start, advance, last_row, last_plane, outside;
  logic dense_weights_q, whole_lines;
  limit_t highest_address_q;  // At which a row still fits.
  transfer_buffer_t buffer_q;
  transfer_row_bytes_t row_bytes_q;
  transfer_item_bytes_t item_bytes_q;
  transfer_chip_vector_step_t vector_step_q;
  transfer_chip_item_gap_t item_gap_q;
  queue_set_t signals_q;
  index_t index_q;
  address_t memory_address;
  transfer_chip_address_t chip_address;
  completion_t completion;
  transfer_t operands;

  assign operands = entry_i.operands;
  assign outside = limit_t'(memory_address) > highest_address_q;
  assign running = busy_q && fault_o.code == FaultNone;
  assign valid_o = running && !outside;
  // Stepping past a row that isn't offered does no harm, and keeps `outside` off a long path.
  assign advance = running && ready_i;
  assign completion = last_row && last_plane ? {1'b1, signals_q} : '0;
  assign start = entry_valid_i && (entry_i.waits & ~tokens_i) == '0
      && (!busy_q || advance && completion.valid);
  assign entry_ready_o = start;
  assign take_o = start ? entry_i.waits : '0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) busy_q <= 1'b0;
    else if (start) busy_q <= 1'b1;
    else if (advance && completion.valid) busy_q <= 1'b0;
  end

  always_ff @(posedge clk_i) begin
    if (running) fault_o <= '{code: outside ? FaultOutsideAperture : FaultNone, index: index_q};
    if (!rst_ni) fault_o.code <= FaultNone;
  end

  always_ff @(posedge clk_i) begin
    if (start) begin
      highest_address_q <= limit_t'(aperture_size_i) - limit_t'(operands.row_bytes);
      buffer_q <= operands.buffer;
      row_bytes_q <= operands.row_bytes;
      item_bytes_q <= operands.item_bytes;
      vector_step_q <= operands.chip_vector_step;
      item_gap_q <= operands.chip_item_gap;
      dense_weights_q <= operands.buffer == BufferWeights && int'(operands.item_bytes) == Lanes
          && operands.chip_vector_step == 1 && operands.chip_item_gap == 0
          && int'(operands.row_bytes) % LineBytes == 0;
      signals_q <= entry_i.signals;
      index_q <= entry_i.index;
    end
  end

  ferrule_loop #(.Bits($bits(transfer_rows_t))) u_rows (
      .clk_i, .start_i(start), .count_i(operands.rows), .advance_i(advance), .last_o(last_row)
  );

  ferrule_loop #(.Bits($bits(transfer_planes_t))) u_planes (
      .clk_i, .start_i(start), .count_i(operands.planes),
      .advance_i(advance && last_row), .last_o(last_plane)
  );

  ferrule_walk #(.Bits(AddressBits)) u_memory (
      .clk_i, .start_i(start), .first_i(address_t'(operands.memory_address)),
      .steps_i({address_t'(operands.memory_plane_step), address_t'(operands.memory_row_step)}),
      .advance_i(advance), .last_i(last_row), .value_o(memory_address)
  );

  ferrule_walk #(.Bits($bits(chip_address))) u_chip (
      .clk_i, .start_i(start), .first_i(operands.chip_address),
      .steps_i({operands.chip_plane_step, operands.chip_row_step}),
      .advance_i(advance), .last_i(last_row), .value_o(chip_address)
  );

  assign whole_lines = LineFlits > 1 && dense_weights_q && !chip_address[0]
      && memory_address[$clog2(LineBytes)-1:0] == '0;
  assign memory_o = '{
          address: word_t'(memory_address),
          bytes: row_bytes_q,
          whole_lines: whole_lines,
          index: index_q,
          completion: completion
      };
  assign chip_o = '{
          buffer: buffer_q,
          address: chip_address,
          vector_step: whole_lines ? 2 : vector_step_q,
          item_gap: item_gap_q,
          bytes: row_bytes_q >> whole_lines,
          item_bytes: item_bytes_q,
          twice: whole_lines,
          skip: memory_address[FlitBits-1:0],
          completion: completion
      };
endmodule
