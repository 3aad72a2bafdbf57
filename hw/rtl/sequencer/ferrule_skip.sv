// Drops the empty runs that stand for skipped taps, but for one in an output that has no other.
// It holds each run back until it knows whether that run ends its output.
//
// Latency:       until the output's next run that isn't empty, or one cycle after its last tap.
// Throughput:    one run per cycle.
// Combinational: out_ready_i -> in_ready_o; in_valid_i, in_run_i -> out_valid_o.
// Reset:         synchronous; discards the held run.
module ferrule_skip
  import ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic in_valid_i,
    output logic in_ready_o,
    input  run_t in_run_i,

    output logic out_valid_o,
    input  logic out_ready_i,
    output run_t out_run_o
);
  logic held_q, same_output, replaces;

  assign same_output = held_q && !out_run_o.ends_output;
  assign replaces = in_valid_i && (in_run_i.taps != '0 || in_run_i.ends_output && !same_output);
  assign out_valid_o = held_q && (out_run_o.ends_output || replaces);
  assign in_ready_o = out_ready_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) held_q <= 1'b0;
    else if (out_ready_i) held_q <= replaces || same_output;
  end

  always_ff @(posedge clk_i) begin
    if (in_valid_i && in_ready_o) begin
      if (replaces) out_run_o <= in_run_i;
      else out_run_o.ends_output <= in_run_i.ends_output;
    end
  end
endmodule
