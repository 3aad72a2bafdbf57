// Turns an output's sums, one for each lane, into one value for the whole row: minus their maximum,
// or the factor of hw/isa/row.h for their total. It runs beside the output stage.
//
//    sums ─┬─ tree of maxima ─ negate, clamp ──────────────────────┬─ value
//          └─ tree of adders ─ + bias ─ leading one ─ shift ─ ROM ─┘
//
// Latency:       OutputStageCycles + 1. The value then holds.
// Throughput:    one row per cycle.
// Combinational: none.
// Reset:         synchronous; discards the rows on their way.
module ferrule_row_unit
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input logic                    valid_i,
    input row_e                    kind_i,
    input square_sum_t [Lanes-1:0] sums_i,
    input channel_bias_t           bias_i,

    output int16_t value_o
);
  localparam int TotalBits = SquareSumBits + LaneBits + 1;
  localparam int InverseCycles = 4;
  localparam int OwnCycles = LaneBits + InverseCycles + 1;

  typedef logic signed [TotalBits-1:0] total_t;
  typedef logic [$clog2(TotalBits)-1:0] place_t;
  typedef logic [FactorExponentBits-1:0] exponent_t;

  // Each is indexed by the cycle that uses it.
  logic [OwnCycles:0] enable;
  logic [OwnCycles:1] valid_q;
  row_e [OwnCycles-1:1] kind_q;

  assign enable = {valid_q, valid_i};

  always_ff @(posedge clk_i) begin
    valid_q <= rst_ni ? enable[OwnCycles-1:0] : '0;
    kind_q  <= $bits(kind_q)'({kind_q, kind_i});
  end

  // The trees.

  for (genvar level = 0; level <= LaneBits; ++level) begin : g_level
    localparam int Nodes = Lanes >> level;
    typedef logic signed [SquareSumBits+level-1:0] partial_t;

    partial_t [Nodes-1:0] totals;
    residual_t [Nodes-1:0] maxima;

    if (level == 0) begin : g_leaves
      for (genvar lane = 0; lane < Lanes; ++lane) begin : g_lane
        assign totals[lane] = sums_i[lane];
        assign maxima[lane] = residual_t'(sums_i[lane]);
      end
    end else begin : g_nodes
      always_ff @(posedge clk_i) begin
        if (enable[level-1]) begin
          for (int node = 0; node < Nodes; ++node) begin
            automatic residual_t left = g_level[level-1].maxima[2*node];
            automatic residual_t right = g_level[level-1].maxima[2*node+1];
            totals[node] <= partial_t'(g_level[level-1].totals[2*node])
                + partial_t'(g_level[level-1].totals[2*node+1]);
            maxima[node] <= left > right ? left : right;
          end
        end
      end
    end
  end

  // The inverse.

  function automatic place_t leading_one(logic [TotalBits-2:0] value);
    place_t place = '0;
    for (int i = 1; i < TotalBits - 1; ++i) if (value[i]) place = place_t'(i);
    return place;
  endfunction

  logic unused_bias_valid, unused_negated_valid, unused_value_valid;
  channel_bias_t bias;
  total_t total_q;
  logic [TotalBits-2:0] positive_q;
  place_t place_q;
  logic [InverseIndexBits:0] index_q;
  exponent_t exponent_q;
  int16_t factor_q;

  ferrule_delay #(.item_t(channel_bias_t), .Cycles(LaneBits)) u_bias (
      .clk_i, .rst_ni, .valid_i, .item_i(bias_i), .valid_o(unused_bias_valid), .item_o(bias)
  );

  always_ff @(posedge clk_i) begin
    if (enable[LaneBits+3]) factor_q <= {exponent_q, InverseMantissas[index_q]};
    if (enable[LaneBits+2]) begin
      automatic logic [InverseIndexBits-1:0] bits =
          InverseIndexBits'({positive_q, InverseIndexBits'(0)} >> place_q);
      if (kind_q[LaneBits+2] == RowNorm) begin
        index_q <= {1'b1, place_q[0], bits[InverseIndexBits-1:1]};
        exponent_q <= exponent_t'(place_q >> 1);
      end else begin
        index_q <= {1'b0, bits};
        exponent_q <= place_q >> FactorExponentBits != '0 ? '1 : exponent_t'(place_q);
      end
    end
    if (enable[LaneBits+1]) begin
      // Zero looks like 1 from here on, since only the bits after the leading one are read.
      positive_q <= total_q[TotalBits-1] ? '0 : total_q[TotalBits-2:0];
      place_q <= total_q[TotalBits-1] ? '0 : leading_one(total_q[TotalBits-2:0]);
    end
    if (enable[LaneBits]) total_q <= total_t'(g_level[LaneBits].totals[0]) + total_t'(bias);
  end

  // The maximum, and the choice.

  residual_t largest;
  int16_t negated, value_q;

  assign largest = g_level[LaneBits].maxima[0];

  ferrule_delay #(.item_t(int16_t), .Cycles(InverseCycles)) u_negated (
      .clk_i, .rst_ni, .valid_i(enable[LaneBits]),
      .item_i(largest > 32768 ? 16'h8000 : largest < -32767 ? 16'h7fff : int16_t'(-largest)),
      .valid_o(unused_negated_valid), .item_o(negated)
  );

  always_ff @(posedge clk_i) begin
    if (enable[OwnCycles-1]) value_q <= kind_q[OwnCycles-1] == RowMax ? negated : factor_q;
  end

  ferrule_delay #(.item_t(int16_t), .Cycles(OutputStageCycles + 1 - OwnCycles)) u_value (
      .clk_i, .rst_ni, .valid_i(enable[OwnCycles]), .item_i(value_q),
      .valid_o(unused_value_valid), .item_o(value_o)
  );
endmodule
