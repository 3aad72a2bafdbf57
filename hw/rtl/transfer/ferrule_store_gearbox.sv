// Vectors in, flits out: pieces are read from a buffer and enter a ring at any byte, and flits
// leave it whole, with strobes for the bytes that were filled.
//
// Latency:       the vector arrives StoreReadCycles after a granted read, and a flit is offered two
//                cycles after the vector that completes it.
// Throughput:    one flit per cycle, or one vector if that is less.
// Combinational: piece_valid_i, piece_i -> read_o; grant_i -> piece_ready_o.
// Reset:         synchronous; empties the ring.
module ferrule_store_gearbox
  import ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic   piece_valid_i,
    output logic   piece_ready_o,
    input  piece_t piece_i,

    output chip_access_t read_o,
    input  logic         grant_i,
    input  vector_t      vector_i,

    output logic     flit_valid_o,
    input  logic     flit_ready_i,
    output written_t flit_o
);
  localparam int OpenReads = DeepPipeline ? 8 : 4;

  typedef logic [RingBytes-1:0] byte_set_t;

  typedef struct packed {
    logic [LaneBits:0] bytes;
    logic [FlitBits-1:0] skip;
    logic ends_row;
  } placement_t;

  // Reads. A buffer doesn't hold its answer, so a read is made only if there is room for it.

  logic has_room, arrives, vector_ready, vector_valid, fills;
  logic queued_valid, queued_ready, placement_valid;
  logic [StoreReadCycles-1:0] reads_q;
  placement_t queued, placement;
  vector_t vector;
  completion_t unused_completion;  // A store completes with its last response.

  assign read_o = '{
          valid: piece_valid_i && has_room,
          buffer: piece_i.buffer,
          address: piece_i.address,
          twice: piece_i.twice
      };
  assign piece_ready_o = has_room && grant_i;
  assign unused_completion = piece_i.completion;

  always_ff @(posedge clk_i) begin
    reads_q <= rst_ni ? StoreReadCycles'({reads_q, piece_valid_i && piece_ready_o}) : '0;
  end

  assign arrives = reads_q[StoreReadCycles-1];

  ferrule_fifo #(.item_t(placement_t), .Depth(OpenReads)) u_placements (
      .clk_i, .rst_ni,
      .in_valid_i(piece_valid_i && grant_i), .in_ready_o(has_room),
      .in_item_i({piece_i.bytes, piece_i.skip, piece_i.ends_row}),
      .out_valid_o(queued_valid), .out_ready_i(queued_ready), .out_item_o(queued)
  );

  ferrule_stage #(.item_t(placement_t), .Present(DeepPipeline)) u_placement (
      .clk_i, .rst_ni, .in_valid_i(queued_valid), .in_ready_o(queued_ready), .in_item_i(queued),
      .out_valid_o(placement_valid), .out_ready_i(fills), .out_item_o(placement)
  );

  ferrule_fifo #(.item_t(vector_t), .Depth(DeepPipeline ? 2 * OpenReads : OpenReads)) u_vectors (
      .clk_i, .rst_ni,
      .in_valid_i(arrives), .in_ready_o(vector_ready), .in_item_i(vector_i),
      .out_valid_o(vector_valid), .out_ready_i(fills), .out_item_o(vector)
  );

  // The ring.

  logic [RingFlits-1:0][FlitBytes-1:0][7:0] ring_q;
  logic [RingFlits-1:0][FlitBytes-1:0] strobes_q;
  ring_pointer_t write_q, read_q, held, start;
  logic drains;

  assign held = write_q - read_q;
  assign start = write_q | ring_pointer_t'(placement.skip);
  assign fills = placement_valid && vector_valid
      && held + ring_pointer_t'(placement.skip) + ring_pointer_t'(placement.bytes)
         <= ring_pointer_t'(RingBytes);

  assign flit_valid_o = held >= ring_pointer_t'(FlitBytes);
  assign flit_o = '{
          strobes: strobes_q[read_q[RingBits-1:FlitBits]],
          data: ring_q[read_q[RingBits-1:FlitBits]]
      };
  assign drains = flit_valid_o && flit_ready_i;

  // The bytes of the ring that the piece fills.
  function automatic byte_set_t covered(logic [RingBits-1:0] first, logic [LaneBits:0] count);
    byte_set_t from_zero = ~(byte_set_t'('1) << count);
    return byte_set_t'({from_zero, from_zero} << first >> RingBytes);
  endfunction

  // The vector, turned so that ring byte n takes its byte n modulo Lanes.
  function automatic vector_t turned(vector_t piece, logic [LaneBits-1:0] first);
    return vector_t'({piece, piece} << {first, 3'b0} >> 8 * Lanes);
  endfunction

  always_ff @(posedge clk_i) begin
    if (drains) begin
      strobes_q[read_q[RingBits-1:FlitBits]] <= '0;
      read_q <= read_q + ring_pointer_t'(FlitBytes);
    end
    if (fills) begin
      automatic byte_set_t filled = covered(start[RingBits-1:0], placement.bytes);
      automatic vector_t bytes = turned(vector, start[LaneBits-1:0]);
      for (int n = 0; n < RingBytes; ++n) begin
        if (filled[n]) begin
          ring_q[n/FlitBytes][n%FlitBytes] <= bytes[n%Lanes];
          strobes_q[n/FlitBytes][n%FlitBytes] <= 1'b1;
        end
      end
      write_q <= after_piece(start + ring_pointer_t'(placement.bytes), placement.ends_row);
    end
    if (!rst_ni) begin
      write_q <= '0;
      read_q <= '0;
      strobes_q <= '0;
    end
  end

`ifndef SYNTHESIS
  room_was_reserved: assert property (@(posedge clk_i) disable iff (!rst_ni)
      arrives |-> vector_ready);
`endif
endmodule
