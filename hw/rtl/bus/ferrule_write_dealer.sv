// Deals a store's bursts to several write ports, and completes them in their first order.
//
// A burst's address chooses its port, so two writes to one byte share a port and land in order.
// The port gets the burst only once it has all of the data. An interconnect that serves the ports'
// bursts in some other order then never waits for data that is stuck behind another port's.
//
// Latency:       a burst follows its last flit at once, and its first beat one cycle after that.
//                completion_o follows the last of the responses by two cycles.
// Throughput:    one flit per cycle.
// Combinational: flit_valid_i -> port_burst_valid_o; port_burst_ready_i -> flit_ready_o.
// Reset:         synchronous; discards all data, after which the ports pad their open bursts.
module ferrule_write_dealer
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic        burst_valid_i,
    output logic        burst_ready_o,
    input  burst_t      burst_i,
    input  logic        flit_valid_i,
    output logic        flit_ready_o,
    input  written_t    flit_i,
    output completion_t completion_o,

    output port_set_t port_burst_valid_o,
    input  port_set_t port_burst_ready_i,
    output burst_t    port_burst_o,
    output port_set_t beat_valid_o,
    input  port_set_t beat_ready_i,
    output beat_t     beats_o  [Ports],
    output strobes_t  strobes_o[Ports],
    input  port_set_t responses_i
);
  localparam int PortBits = $bits(port_t);
  localparam int AddressBits = $bits(word_t);

  // Beats are numbered within the aligned span of BurstBeats that holds their burst.
  typedef struct packed {
    port_t   port;
    length_t last_beat;
    burst_t  burst;
  } dealt_t;

  typedef struct packed {
    length_t  first_beat;
    length_t  last_beat;
    written_t flit;
  } buffered_t;

  typedef struct packed {
    port_t port;
    completion_t completion;
  } open_burst_t;

  function automatic length_t first_beat_of(word_t address);
    return length_t'(address >> BusBits);
  endfunction

  // All of the span's number counts, so that rows a power of two apart don't keep to one port.
  function automatic port_t port_of(word_t address);
    port_t port = '0;
    for (int place = BusBits + $bits(length_t); place < AddressBits; place += PortBits) begin
      port ^= port_t'(address >> place);
    end
    return port;
  endfunction

  // Flits go to the oldest burst's port.

  logic waiting_valid, waiting_ready, head_valid, may_open, moves, is_last, started_q;
  dealt_t waiting, head;
  length_t beat, next_beat_q, flit_end;
  port_set_t has_room;

  ferrule_fifo #(.item_t(dealt_t), .Depth(2 * OpenBursts)) u_waiting (
      .clk_i, .rst_ni, .in_valid_i(burst_valid_i), .in_ready_o(burst_ready_o),
      .in_item_i({
        port_of(burst_i.address), first_beat_of(burst_i.address) + burst_i.length, burst_i
      }),
      .out_valid_o(waiting_valid), .out_ready_i(waiting_ready), .out_item_o(waiting)
  );

  ferrule_stage #(.item_t(dealt_t)) u_head (
      .clk_i, .rst_ni, .in_valid_i(waiting_valid), .in_ready_o(waiting_ready), .in_item_i(waiting),
      .out_valid_o(head_valid), .out_ready_i(moves && is_last), .out_item_o(head)
  );

  assign beat = started_q ? next_beat_q : first_beat_of(head.burst.address);
  assign flit_end = beat | length_t'(FlitBeats - 1);
  assign is_last = flit_end == (head.last_beat | length_t'(FlitBeats - 1));
  assign flit_ready_o = head_valid && has_room[head.port]
      && (!is_last || port_burst_ready_i[head.port] && may_open);
  assign moves = flit_valid_i && flit_ready_o;
  assign port_burst_valid_o = port_set_t'(moves && is_last) << head.port;

  // A port reports only the responses of bursts that complete something, so each claims to.
  always_comb begin
    port_burst_o = head.burst;
    port_burst_o.completion = '{valid: 1'b1, signals: '0};
  end

  always_ff @(posedge clk_i) begin
    if (moves) begin
      started_q   <= !is_last;
      next_beat_q <= flit_end + 1'b1;
    end
    if (!rst_ni) started_q <= 1'b0;
  end

  // Each port takes its flits apart, and counts the responses that are ahead of their turn.

  logic any_open, retires;
  open_burst_t oldest;
  port_set_t answered;

  for (genvar port = 0; port < Ports; ++port) begin : g_port
    buffered_t buffered;
    length_t sent_q;
    int place;
    logic ends_flit;
    logic [$clog2(Ports*OpenBursts):0] answers_q;

    ferrule_fifo #(.item_t(buffered_t), .Depth(BufferedBursts * BurstBeats / FlitBeats)) u_flits (
        .clk_i, .rst_ni, .in_valid_i(moves && head.port == port), .in_ready_o(has_room[port]),
        .in_item_i({beat, is_last ? head.last_beat : flit_end, flit_i}),
        .out_valid_o(beat_valid_o[port]), .out_ready_i(beat_ready_i[port] && ends_flit),
        .out_item_o(buffered)
    );

    assign place = (int'(buffered.first_beat) + int'(sent_q)) & FlitBeats - 1;
    assign ends_flit = place == (int'(buffered.last_beat) & FlitBeats - 1);
    assign beats_o[port] = buffered.flit.data[place*BusBytes+:BusBytes];
    assign strobes_o[port] = buffered.flit.strobes[place*BusBytes+:BusBytes];
    assign answered[port] = answers_q != '0;

    always_ff @(posedge clk_i) begin
      if (beat_valid_o[port] && beat_ready_i[port]) sent_q <= ends_flit ? '0 : sent_q + 1'b1;
      if (responses_i[port] != (retires && oldest.port == port)) begin
        answers_q <= responses_i[port] ? answers_q + 1'b1 : answers_q - 1'b1;
      end
      if (!rst_ni) begin
        sent_q <= '0;
        answers_q <= '0;
      end
    end
  end

  ferrule_fifo #(.item_t(open_burst_t), .Depth(Ports * OpenBursts)) u_open (
      .clk_i, .rst_ni, .in_valid_i(moves && is_last), .in_ready_o(may_open),
      .in_item_i({head.port, head.burst.completion}),
      .out_valid_o(any_open), .out_ready_i(retires), .out_item_o(oldest)
  );

  assign retires = any_open && answered[oldest.port];

  always_ff @(posedge clk_i) completion_o <= rst_ni && retires ? oldest.completion : '0;
endmodule
