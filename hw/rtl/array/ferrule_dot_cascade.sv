// Two output lanes of the second generation's array: the dot products of one input vector with two
// weight vectors. Nothing here has an enable or a reset, so it can run at twice the core's clock.
//
// One DSP multiplies an input by both lanes' weights, as (high * 2^16 + low) * input. Four DSPs
// form a cascade, in which each adds its product to the sum of those before it. With H and L for
// the two lanes' shares, the cascade gives H * 2^16 + L. But L has 18 bits, so its top two are
// mixed with H's bottom two. A few LUTs beside the cascade therefore work out those two bits of H
// again, and the difference is the part of L that spilled.
//
// Latency:       DotCycles.
// Throughput:    one vector per cycle.
// Combinational: none.
// Reset:         none.
module ferrule_dot_cascade
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,

    input centred_t inputs_i      [Lanes],
    input weight_t  low_weights_i [Lanes],
    input weight_t  high_weights_i[Lanes],

    output dot_t low_o,
    output dot_t high_o
);
  localparam int Cascades = Lanes / CascadeLength;

  typedef logic signed [24:0] both_t;  // Two weights, in the width of a DSP48E1's wider operand.
  typedef longint mixed_t;  // Needs 34 bits, but a whole word simulates faster.
  typedef logic signed [1:0] spill_t;
  typedef logic signed [$clog2(Cascades)+1:0] spills_t;

  typedef struct packed {
    centred_t x;
    weight_t  low;
    weight_t  high;
  } operands_t;

  // A binary tree, in which node n adds nodes 2n and 2n + 1, and the cascades are the leaves.
  for (genvar node = 1; node < 2 * Cascades; ++node) begin : g_node
    dot_t low, high;  // `low` lacks the spills, and `high` has them.
    spills_t spills;  // One cycle later.

    if (node < Cascades) begin : g_adder
      always_ff @(posedge clk_i) begin
        low <= g_node[2*node].low + g_node[2*node+1].low;
        high <= g_node[2*node].high + g_node[2*node+1].high;
        spills <= g_node[2*node].spills + g_node[2*node+1].spills;
      end
    end else begin : g_cascade
      for (genvar dsp = 0; dsp < CascadeLength; ++dsp) begin : g_dsp
        localparam int Lane = (node - Cascades) * CascadeLength + dsp;

        operands_t given, early, due_q;
        both_t weights_q;
        centred_t x_q;
        mixed_t product_q, sum_q, earlier;
        (* keep *) logic [1:0] check_q;
        logic [1:0] earlier_check;

        // Each DSP works one cycle after the one before. It takes its last register in, and
        // `keep` stops the others from becoming a shift register, which is slow and takes LUTs.
        if (dsp == 0) begin : g_first
          assign early = given;
          assign earlier = '0;
          assign earlier_check = '0;
        end else begin : g_later
          (* keep *) operands_t given_q;

          always_ff @(posedge clk_i) given_q <= given;

          ferrule_pipe #(.item_t(operands_t), .Cycles(dsp - 1)) u_skew (
              .clk_i, .item_i(given_q), .item_o(early)
          );

          assign earlier = g_dsp[dsp-1].sum_q;
          assign earlier_check = g_dsp[dsp-1].check_q;
        end

        assign given = '{x: inputs_i[Lane], low: low_weights_i[Lane], high: high_weights_i[Lane]};

        always_ff @(posedge clk_i) begin
          due_q <= early;
          weights_q <= both_t'(due_q.low) + (both_t'(due_q.high) <<< 16);
          x_q <= due_q.x;
          product_q <= weights_q * x_q;
          sum_q <= earlier + product_q;
          check_q <= earlier_check + due_q.x[1:0] * due_q.high[1:0];
        end
      end

      // verilator lint_off UNUSED
      mixed_t sum;
      // verilator lint_on UNUSED
      logic [1:0] check;
      (* keep *) spill_t spill_q;

      ferrule_pipe #(.item_t(logic [1:0]), .Cycles(2)) u_check (
          .clk_i, .item_i(g_dsp[CascadeLength-1].check_q), .item_o(check)
      );

      always_ff @(posedge clk_i) spill_q <= sum[17:16] - check;

      assign sum = g_dsp[CascadeLength-1].sum_q;
      assign low = dot_t'(sum[15:0]);
      assign high = dot_t'(signed'(sum[33:16]));
      assign spills = spills_t'(spill_q);
    end
  end

  dot_t low_q, high_q;

  always_ff @(posedge clk_i) begin
    low_o  <= low_q + (dot_t'(g_node[1].spills) <<< 16);
    high_o <= high_q - dot_t'(g_node[1].spills);
    low_q  <= g_node[1].low;
    high_q <= g_node[1].high;
  end
endmodule
