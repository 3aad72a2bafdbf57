// Follows an array's clock that rises with the core's and again halfway through each of its cycles.
// It tells the array which half it is in, and checks that the two clocks keep step.
//
// Latency:       good_o falls within four cycles of a missing or extra edge, and rises after 255
//                cycles without one.
// Throughput:    one check per cycle.
// Combinational: none.
// Reset:         synchronous; trusts the clock until it has been measured.
module ferrule_array_clock (
    input logic clk_i,
    input logic array_clk_i,
    input logic rst_ni,

    output logic second_half_o,  // In the array's clock.
    output logic good_o
);
  // The array's side sees the toggle change at the first of its edges in each cycle, and counts
  // all of its edges, so the core's side should find that the count gains two in each cycle.
  logic toggle_q, seen_q;
  logic [1:0] edges_q, counted_q, gained_q;
  logic [7:0] distrust_q;
  logic [2:0] settled_q;

  always_ff @(posedge array_clk_i) begin
    seen_q <= toggle_q;
    second_half_o <= toggle_q != seen_q;
    edges_q <= settled_q[0] ? edges_q + 1'b1 : '0;
  end

  always_ff @(posedge clk_i) begin
    toggle_q  <= rst_ni && !toggle_q;
    counted_q <= edges_q;
    gained_q  <= edges_q - counted_q;
    settled_q <= rst_ni ? {settled_q[1:0], 1'b1} : '0;
    if (!settled_q[2]) distrust_q <= '0;
    else if (gained_q != 2) distrust_q <= '1;
    else if (!good_o) distrust_q <= distrust_q - 1'b1;
  end

  assign good_o = distrust_q == '0;
endmodule
