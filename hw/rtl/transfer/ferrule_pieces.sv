// Cuts each row into items, and each item into pieces of at most a vector.
//
// Latency:       one cycle.
// Throughput:    one piece per cycle, across items and rows.
// Combinational: ready_i -> row_ready_o.
// Reset:         synchronous; discards the row.
module ferrule_pieces
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic      row_valid_i,
    output logic      row_ready_o,
    input  chip_row_t row_i,

    output logic   valid_o,
    input  logic   ready_i,
    output piece_t piece_o
);
  localparam transfer_item_bytes_t VectorBytes = transfer_item_bytes_t'(Lanes);

  typedef logic [LaneBits:0] size_t;

  chip_row_t row_q;  // What is left of the row, with the present piece.
  size_t size_q;  // Of the present piece, unless the row ends first.
  transfer_item_bytes_t item_left_q;  // After the present piece, if that doesn't end the item.
  logic ends_item_q, ends_row;

  assign ends_row = row_q.bytes <= transfer_row_bytes_t'(size_q);
  assign row_ready_o = !valid_o || ready_i && ends_row;
  assign piece_o = '{
          buffer: row_q.buffer,
          address: row_q.address,
          bytes: ends_row ? size_t'(row_q.bytes) : size_q,
          skip: row_q.skip,
          ends_row: ends_row,
          completion: ends_row ? row_q.completion : '0
      };

  always_ff @(posedge clk_i) begin
    if (!rst_ni) valid_o <= 1'b0;
    else if (row_ready_o) valid_o <= row_valid_i;
  end

  task automatic start_piece(transfer_item_bytes_t item_left);
    logic last = item_left <= VectorBytes;
    ends_item_q <= last;
    size_q <= size_t'(last ? item_left : VectorBytes);
    item_left_q <= item_left - VectorBytes;
  endtask

  always_ff @(posedge clk_i) begin
    if (row_valid_i && row_ready_o) begin
      row_q <= row_i;
      start_piece(row_i.item_bytes);
    end else if (valid_o && ready_i) begin
      row_q.address <= row_q.address + row_q.vector_step;
      row_q.bytes <= row_q.bytes - transfer_row_bytes_t'(size_q);
      row_q.skip <= '0;
      start_piece(ends_item_q ? row_q.item_bytes : item_left_q);
    end
  end
endmodule
