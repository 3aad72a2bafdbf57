// Two output lanes of the first generation's array: the dot products of one input vector with two
// weight vectors.
//
// One multiplier serves both. An input times a weight fits 16 bits, so with 2^15 added it is never
// negative and borrows nothing: (high * 2^16 + low) * input, plus 2^15 in each half, has one such
// offset product in each half. The offsets come off the final sums.
//
// Latency:       three cycles, each with its own enable; the results then hold.
// Throughput:    one vector per cycle.
// Combinational: none.
// Reset:         none.
module ferrule_dot_tree
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,

    input logic [2:0] enable_i,
    input inputs_t    inputs_i,
    input vector_t    low_weights_i,
    input vector_t    high_weights_i,

    output word_t low_o,
    output word_t high_o
);
  localparam int Offset = 2 ** 15;
  localparam int Quads = Lanes / 4;

  typedef logic signed [24:0] both_t;  // Two weights, in the width of a DSP48E1's wider operand.

  word_t [Lanes-1:0] products_q;
  word_t [Quads-1:0] low_quads_q, high_quads_q;  // Whole words simulate faster.

  function automatic word_t multiply(centred_t x, logic signed [7:0] low, logic signed [7:0] high);
    both_t weights = (both_t'(high) <<< 16) + both_t'(low);
    return weights * x + (Offset << 16 | Offset);
  endfunction

  function automatic word_t add_quad(logic [3:0][1:0][15:0] products, logic half);
    logic [17:0] sum = '0;
    for (int i = 0; i < 4; ++i) sum += 18'(products[i][half]);
    return word_t'(sum);
  endfunction

  function automatic word_t add_quads(word_t [Quads-1:0] quads);
    dot_t sum = dot_t'(-Lanes * Offset);
    for (int quad = 0; quad < Quads; ++quad) sum += dot_t'(quads[quad]);
    return int'(sum);
  endfunction

  always_ff @(posedge clk_i) begin
    if (enable_i[2]) begin
      low_o  <= add_quads(low_quads_q);
      high_o <= add_quads(high_quads_q);
    end
    if (enable_i[1]) begin
      for (int quad = 0; quad < Quads; ++quad) begin
        low_quads_q[quad]  <= add_quad(products_q[4*quad+:4], 1'b0);
        high_quads_q[quad] <= add_quad(products_q[4*quad+:4], 1'b1);
      end
    end
    if (enable_i[0]) begin
      for (int lane = 0; lane < Lanes; ++lane) begin
        products_q[lane] <= multiply(inputs_i[lane], low_weights_i[lane], high_weights_i[lane]);
      end
    end
  end
endmodule
