// Pairs each of a block's outputs with the next, across the ends of rows. An output that is left
// over goes alone, in the second place.
//
// Latency:       two cycles from a pair's second output.
// Throughput:    one output per cycle.
// Combinational: out_ready_i -> in_ready_o.
// Reset:         synchronous; discards the outputs.
module ferrule_pairs
  import ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic    in_valid_i,
    output logic    in_ready_o,
    input  origin_t origin_i,
    input  common_t common_i,
    input  logic    alone_i,     // The output can't have a partner.

    output logic     out_valid_o,
    input  logic     out_ready_i,
    output outputs_t outputs_o
);
  logic waiting_q, complete_q, has_room;
  outputs_t outputs_q;

  assign in_ready_o = !complete_q || has_room;

  always_ff @(posedge clk_i) begin
    automatic logic completes = waiting_q || alone_i || common_i.ends_block;
    if (in_valid_i && in_ready_o) begin
      outputs_q <= '{
          paired: waiting_q,
          origins: {origin_i, outputs_q.origins[1]},
          common: common_i
      };
      waiting_q <= !completes;
    end
    if (in_ready_o) complete_q <= in_valid_i && completes;
    if (!rst_ni) begin
      waiting_q  <= 1'b0;
      complete_q <= 1'b0;
    end
  end

  // The next pair forms while this one's taps are stepped through.
  ferrule_stage #(.item_t(outputs_t)) u_pair (
      .clk_i, .rst_ni, .in_valid_i(complete_q), .in_ready_o(has_room), .in_item_i(outputs_q),
      .out_valid_o, .out_ready_i, .out_item_o(outputs_o)
  );
endmodule
