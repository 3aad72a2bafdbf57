// Deals the bursts of fetch and load, which take turns, to one read port after another. It collects
// the lines in the same order, so each reader gets its flits as if from one wide port.
//
// Latency:       none for a burst. With several ports, one cycle from a line to its first flit.
// Throughput:    one burst per cycle, and one flit, or one line of a burst of whole lines.
// Combinational: either reader's valid, the ports' ready -> fetch_ready_o, load_ready_o;
//                load_flit_ready_i -> arrival_ready_o.
// Reset:         synchronous; starts from the first port, so the ports must be emptied too.
module ferrule_read_dealer
  import ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic   fetch_valid_i,
    output logic   fetch_ready_o,
    input  burst_t fetch_burst_i,
    input  logic   load_valid_i,
    output logic   load_ready_o,
    input  burst_t load_burst_i,

    output read_t read_o,
    output logic  fetch_flit_valid_o,
    output logic  load_flit_valid_o,
    input  logic  load_flit_ready_i,

    output port_set_t burst_valid_o,
    input  port_set_t burst_ready_i,
    output burst_t    burst_o,
    output logic      for_fetch_o,

    input  port_set_t arrival_valid_i,
    output port_set_t arrival_ready_o,
    input  arrival_t  arrivals_i[Ports]
);
  function automatic port_t after(port_t port);
    return Ports > 1 ? port + 1'b1 : '0;
  endfunction

  // Bursts.

  port_t dealt_q;
  logic offers, accepts, fetch_was_last_q;

  assign offers = fetch_valid_i || load_valid_i;
  assign accepts = burst_ready_i[dealt_q];
  assign for_fetch_o = fetch_valid_i && !(load_valid_i && fetch_was_last_q);
  assign fetch_ready_o = accepts && for_fetch_o;
  assign load_ready_o = accepts && !for_fetch_o;
  assign burst_valid_o = port_set_t'(offers) << dealt_q;
  assign burst_o = for_fetch_o ? fetch_burst_i : load_burst_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      fetch_was_last_q <= 1'b0;
      dealt_q <= '0;
    end else if (offers && accepts) begin
      fetch_was_last_q <= for_fetch_o;
      dealt_q <= after(dealt_q);
    end
  end

  // Lines.

  port_t collected_q;
  logic collects, arrived, moves, whole, upper, ends_line, lower_moved_q;
  arrival_t next;
  // verilator lint_off UNUSED
  arrival_t arrival;  // Its burst's end has been dealt with.
  // verilator lint_on UNUSED

  assign next = arrivals_i[collected_q];
  assign arrival_ready_o = port_set_t'(collects) << collected_q;

  ferrule_stage #(.item_t(arrival_t), .Present(Ports > 1)) u_arrival (
      .clk_i, .rst_ni,
      .in_valid_i(arrival_valid_i[collected_q]), .in_ready_o(collects), .in_item_i(next),
      .out_valid_o(arrived), .out_ready_i(moves && ends_line), .out_item_o(arrival)
  );

  assign whole = LineFlits > 1 && arrival.whole;
  assign upper = LineFlits > 1 && (lower_moved_q || !arrival.flits[0]);
  assign ends_line = LineFlits == 1 || whole || upper || !arrival.flits[LineFlits-1];
  assign moves = arrival.for_fetch || load_flit_ready_i;
  assign fetch_flit_valid_o = arrived && arrival.for_fetch;
  assign load_flit_valid_o = arrived && !arrival.for_fetch;
  assign read_o = '{whole: whole, upper: arrival.line[LineFlits-1], flit: arrival.line[upper]};

  always_ff @(posedge clk_i) begin
    if (arrival_valid_i[collected_q] && collects && next.ends_burst) begin
      collected_q <= after(collected_q);
    end
    if (arrived && moves) lower_moved_q <= !ends_line;
    if (!rst_ni) begin
      collected_q   <= '0;
      lower_moved_q <= 1'b0;
    end
  end
endmodule
