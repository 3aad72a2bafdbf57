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

  // How the present piece is cut from its item.
  typedef struct packed {
    logic ends_item;
    size_t size;  // Unless the row ends first.
    transfer_item_bytes_t item_left;  // After the piece, if that doesn't end the item.
  } cut_t;

  function automatic cut_t cut(transfer_item_bytes_t item_left);
    logic last = item_left <= VectorBytes;
    return '{
        ends_item: last,
        size: size_t'(last ? item_left : VectorBytes),
        item_left: item_left - VectorBytes
    };
  endfunction

  chip_row_t row_q;  // What is left of the row, with the present piece.
  cut_t cut_q;
  logic ends_row;

  assign ends_row = row_q.bytes <= transfer_row_bytes_t'(cut_q.size);
  assign row_ready_o = !valid_o || ready_i && ends_row;
  assign piece_o = '{
          buffer: row_q.buffer,
          address: row_q.address,
          bytes: ends_row ? size_t'(row_q.bytes) : cut_q.size,
          twice: LineFlits > 1 && row_q.twice,
          skip: row_q.skip,
          ends_row: ends_row,
          completion: ends_row ? row_q.completion : '0
      };

  always_ff @(posedge clk_i) begin
    if (!rst_ni) valid_o <= 1'b0;
    else if (row_ready_o) valid_o <= row_valid_i;
  end

  always_ff @(posedge clk_i) begin
    if (row_valid_i && row_ready_o) begin
      row_q <= row_i;
      cut_q <= cut(row_i.item_bytes);
    end else if (valid_o && ready_i) begin
      row_q.address <= row_q.address + row_q.vector_step
          + (Isa >= 2 && cut_q.ends_item ? row_q.item_gap : '0);
      row_q.bytes <= row_q.bytes - transfer_row_bytes_t'(cut_q.size);
      row_q.skip <= '0;
      cut_q <= cut(cut_q.ends_item ? row_q.item_bytes : cut_q.item_left);
    end
  end
endmodule
