// Flits in, vectors out: flits enter a ring whole, and pieces leave it from any byte.
// A whole line passes by the ring, which by its turn is empty.
//
// Latency:       a vector is offered two cycles after its last flit.
// Throughput:    one flit per cycle, or one vector if that is less.
// Combinational: grant_i -> piece_ready_o, completion_o; for a whole line, also each side's valid
//                -> the other's ready.
// Reset:         synchronous; empties the ring.
module ferrule_load_gearbox
  import ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic  flit_valid_i,
    output logic  flit_ready_o,
    input  read_t read_i,

    input  logic   piece_valid_i,
    output logic   piece_ready_o,
    input  piece_t piece_i,

    output chip_access_t write_o,
    output vector_t      vector_o,
    output vector_t      odd_vector_o,  // For an odd address.
    input  logic         grant_i,
    output completion_t  completion_o
);
  flit_t [RingFlits-1:0] ring_q;
  ring_pointer_t write_q, read_q, held, start;
  completion_t completion_q;
  vector_t upper_q;
  logic has_room, has_piece, output_free, fills, drains;

  assign held = write_q - read_q;
  assign has_room = held <= ring_pointer_t'(RingBytes - FlitBytes);
  assign flit_ready_o = read_i.whole ? piece_valid_i && piece_i.twice && output_free : has_room;
  assign fills = flit_valid_i && !read_i.whole && has_room;

  assign start = read_q | ring_pointer_t'(piece_i.skip);
  assign output_free = !write_o.valid || grant_i;
  assign has_piece = piece_i.twice ? flit_valid_i && read_i.whole
      : held >= ring_pointer_t'(piece_i.skip) + ring_pointer_t'(piece_i.bytes);
  assign piece_ready_o = output_free && has_piece;
  assign drains = piece_valid_i && piece_ready_o;
  assign odd_vector_o = write_o.twice ? upper_q : vector_o;
  assign completion_o = write_o.valid && grant_i ? completion_q : '0;

  function automatic vector_t extract(flit_t [RingFlits-1:0] ring, logic [RingBits-1:0] first,
                                      logic [LaneBits:0] count);
    logic [2*8*RingBytes-1:0] unrolled = {ring, ring};
    vector_t bytes = unrolled[{1'b0, first, 3'b0}+:8*Lanes];
    for (int lane = 0; lane < Lanes; ++lane) if (lane >= count) bytes[lane] = '0;
    return bytes;
  endfunction

  always_ff @(posedge clk_i) begin
    if (fills) begin
      for (int flit = 0; flit < RingFlits; ++flit) begin
        if (int'(write_q[RingBits-1:FlitBits]) == flit) ring_q[flit] <= read_i.flit;
      end
      write_q <= write_q + ring_pointer_t'(FlitBytes);
    end
    if (drains) begin
      if (piece_i.twice) begin
        vector_o <= vector_t'(read_i.flit);
        upper_q  <= vector_t'(read_i.upper);
      end else begin
        vector_o <= extract(ring_q, start[RingBits-1:0], piece_i.bytes);
        read_q   <= after_piece(start + ring_pointer_t'(piece_i.bytes), piece_i.ends_row);
      end
      write_o.twice <= piece_i.twice;
      write_o.buffer <= piece_i.buffer;
      write_o.address <= piece_i.address;
      completion_q <= piece_i.completion;
    end
    if (output_free) write_o.valid <= drains;
    if (!rst_ni) begin
      write_q <= '0;
      read_q <= '0;
      write_o.valid <= 1'b0;
    end
  end
endmodule
