// The table buffer of hardware with curves. Each lane has a copy, whose words hold a
// curve's segment or four of a table's entries. The two kinds of lookup never come in one cycle.
//
// Latency:       one cycle from a lookup to its result, which is valid for that cycle only.
// Throughput:    one lookup, and one word of a write, per cycle. A write is granted with its last.
// Combinational: none.
// Reset:         synchronous; a write starts over.
module ferrule_curve_buffer
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
#(
    localparam int Words = Tables * CurveSegments,
    localparam int WordsPerVector = Lanes / SegmentBytes
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                                    write_i,
    input  logic [$clog2(Words/WordsPerVector)-1:0] write_address_i,
    input  segment_t           [WordsPerVector-1:0] write_vector_i,
    output logic                                    write_grant_o,

    input  curve_lookup_t             curve_lookup_i,
    output segment_t      [Lanes-1:0] segments_o,

    input  lookup_t lookup_i,
    input  vector_t vector_i,
    output vector_t vector_o
);
  localparam int EntryBits = $clog2(SegmentBytes);

  typedef logic [$clog2(Words)-1:0] address_t;

  logic [$clog2(WordsPerVector)-1:0] word_q;
  logic looks_up, looked_up_q;
  vector_t vector_q;

  assign write_grant_o = word_q == '1;
  assign looks_up = lookup_i.valid && lookup_i.use_table;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) word_q <= '0;
    else if (write_i) word_q <= word_q + 1'b1;
    looked_up_q <= looks_up;
    if (lookup_i.valid) vector_q <= vector_i;
  end

  for (genvar lane = 0; lane < Lanes; ++lane) begin : g_lane
    logic [SegmentBytes-1:0][7:0] entries;
    address_t table_address;

    // A table starts at -128.
    assign table_address =
        address_t'({lookup_i.table_index, !vector_i[lane][7], vector_i[lane][6:EntryBits]});

    ferrule_ram #(.Bits($bits(segment_t)), .Depth(Words)) u_ram (
        .clk_i, .write_i, .write_address_i({write_address_i, word_q}),
        .write_data_i(write_vector_i[word_q]),
        .read_i(looks_up || curve_lookup_i.valid),
        .read_address_i(
            looks_up ? table_address : {curve_lookup_i.table_index, curve_lookup_i.segments[lane]}),
        .read_data_o(entries)
    );

    assign segments_o[lane] = entries;
    assign vector_o[lane] = looked_up_q ? entries[vector_q[lane][EntryBits-1:0]] : vector_q[lane];
  end

`ifndef SYNTHESIS
  one_lookup_at_a_time: assert property (@(posedge clk_i) disable iff (!rst_ni)
      !(looks_up && curve_lookup_i.valid));
`endif
endmodule
