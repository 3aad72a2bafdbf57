// Covers each row with the fewest bursts of at most BurstBeats that don't cross a 4 KiB page.
// With several ports, bursts keep within aligned spans of BurstBeats, so no two share a line.
//
// Latency:       one cycle.
// Throughput:    one burst per cycle, across rows.
// Combinational: ready_i -> row_ready_o.
// Reset:         synchronous; discards the row.
module ferrule_bursts
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic        row_valid_i,
    output logic        row_ready_o,
    input  memory_row_t row_i,

    output logic   valid_o,
    input  logic   ready_i,
    output burst_t burst_o
);
  localparam int LengthBits = $bits(length_t);

  typedef logic [$bits(word_t)-BusBits-1:0] beat_address_t;
  typedef logic [$bits(transfer_row_bytes_t):0] size_t;

  beat_address_t address_q;
  size_t left_q;  // Beats less one.
  logic whole_lines_q;
  index_t index_q;
  completion_t completion_q;
  length_t longest;
  logic last;

  // The aperture is aligned to a page, so offsets cross pages just where addresses do.
  assign longest =
      Ports > 1 || &address_q[PageBits-BusBits-1:LengthBits] ? ~address_q[LengthBits-1:0] : '1;
  assign last = left_q <= size_t'(longest);
  assign row_ready_o = !valid_o || ready_i && last;
  assign burst_o = '{
          address: {address_q, BusBits'(0)},
          length: last ? length_t'(left_q) : longest,
          whole_lines: whole_lines_q,
          index: index_q,
          completion: last ? completion_q : '0
      };

  always_ff @(posedge clk_i) begin
    if (!rst_ni) valid_o <= 1'b0;
    else if (row_ready_o) valid_o <= row_valid_i;
  end

  always_ff @(posedge clk_i) begin
    if (row_valid_i && row_ready_o) begin
      address_q <= row_i.address[$bits(word_t)-1:BusBits];
      left_q <= (size_t'(row_i.address[BusBits-1:0]) + size_t'(row_i.bytes) - 1'b1) >> BusBits;
      whole_lines_q <= row_i.whole_lines;
      index_q <= row_i.index;
      completion_q <= row_i.completion;
    end else if (valid_o && ready_i) begin
      address_q <= address_q + beat_address_t'(longest) + 1'b1;
      left_q <= left_q - size_t'(longest) - 1'b1;
    end
  end
endmodule
