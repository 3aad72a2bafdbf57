// Reads the program ahead of dispatch, one burst for each instruction. It asks only for what it
// has room for, so it takes every flit at once.
//
// Latency:       an instruction is offered two cycles after its last flit.
// Throughput:    one flit per cycle, less the cycles for which an instruction is on offer.
// Combinational: aperture_size_i, program_length_i -> burst_valid_o, ended_o, fault_o.
// Reset:         synchronous; returns to the program's start.
module ferrule_fetch
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input word_t aperture_size_i,
    input word_t program_address_i,
    input word_t program_length_i,

    output logic   burst_valid_o,
    input  logic   burst_ready_i,
    output burst_t burst_o,

    input logic  flit_valid_i,
    input flit_t flit_i,

    output logic         valid_o,
    input  logic         ready_i,
    output instruction_t instruction_o,
    output index_t       index_o,

    output logic   ended_o,  // No instruction is left to offer,
    output fault_e fault_o   // and why, if the program has more.
);
  localparam int Flits = InstructionBytes / FlitBytes;
  localparam int Ahead = Ports * FetchAhead;
  localparam int AlignmentBits = $clog2(InstructionBytes);

  // Requests. The address can't wrap, since it stops at the aperture's end.

  index_t requested_q;
  word_t address_q;
  logic started_q, more;
  logic [$clog2(Ahead):0] ahead_q;  // Requested, and not yet taken by dispatch.

  assign more = word_t'(requested_q) != program_length_i;

  always_comb begin
    if (!more) fault_o = FaultNone;
    else if (address_q[AlignmentBits-1:0] != '0) fault_o = FaultIllegalInstruction;
    else if (address_q >= aperture_size_i) fault_o = FaultOutsideAperture;
    else fault_o = FaultNone;
  end

  assign burst_valid_o = started_q && more && fault_o == FaultNone
      && !ahead_q[$clog2(Ahead)];
  assign burst_o = '{
          address: address_q,
          length: length_t'(InstructionBytes / BusBytes - 1),
          whole_lines: 1'b0,
          index: requested_q,
          completion: '0
      };
  assign ended_o = started_q && ahead_q == '0 && (!more || fault_o != FaultNone);

  logic requests, delivers;
  assign requests = burst_valid_o && burst_ready_i;
  assign delivers = valid_o && ready_i;

  always_ff @(posedge clk_i) begin
    if (!started_q) address_q <= program_address_i;
    else if (requests) address_q <= address_q + InstructionBytes;
  end

  always_ff @(posedge clk_i) begin
    started_q <= rst_ni;
    if (!rst_ni) begin
      requested_q <= '0;
      index_o <= '0;
      ahead_q <= '0;
    end else begin
      if (requests) requested_q <= requested_q + 1'b1;
      if (delivers) index_o <= index_o + 1'b1;
      if (requests != delivers) ahead_q <= requests ? ahead_q + 1'b1 : ahead_q - 1'b1;
    end
  end

  // Flits wait in a narrow queue, and only the next instruction is assembled.

  logic has_room, head_valid;
  flit_t head;
  logic [$clog2(Flits):0] flits_q;

  ferrule_fifo #(.item_t(flit_t), .Depth(Ahead * Flits)) u_flits (
      .clk_i, .rst_ni,
      .in_valid_i(flit_valid_i), .in_ready_o(has_room), .in_item_i(flit_i),
      .out_valid_o(head_valid), .out_ready_i(!valid_o), .out_item_o(head)
  );

  assign valid_o = flits_q[$clog2(Flits)];

  always_ff @(posedge clk_i) begin
    if (head_valid && !valid_o) begin
      instruction_o <= {head, instruction_o[8*InstructionBytes-1:8*FlitBytes]};
      flits_q <= flits_q + 1'b1;
    end
    if (!rst_ni || delivers) flits_q <= '0;
  end

`ifndef SYNTHESIS
  room_was_reserved: assert property (@(posedge clk_i) disable iff (!rst_ni)
      flit_valid_i |-> has_room);
`endif
endmodule
