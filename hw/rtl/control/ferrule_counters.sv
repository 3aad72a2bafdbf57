// The saturating performance counters.
//
// Latency:       one cycle.
// Throughput:    any gain in each cycle.
// Combinational: none.
// Reset:         synchronous; clears them, as clear_i does.
module ferrule_counters
  import ferrule_isa_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic                   clear_i,
    input  events_t                events_i,
    output word_t   [Counters-1:0] counters_o
);
  gain_t [Counters-1:0] gains;

  assign gains = events_i;

  for (genvar i = 0; i < Counters; ++i) begin : g_counter
    always_ff @(posedge clk_i) begin
      automatic logic [$bits(word_t):0] sum = {1'b0, counters_o[i]} + $bits(sum)'(gains[i]);
      if (!rst_ni || clear_i) counters_o[i] <= '0;
      else counters_o[i] <= sum[$bits(word_t)] ? '1 : word_t'(sum);
    end
  end
endmodule
