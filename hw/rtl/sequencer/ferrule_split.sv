// A bank gives one vector a cycle, though to any number of inputs. If a pair's outputs need two
// different vectors of one bank, this gives each output a run of its own.
//
// Latency:       one cycle.
// Throughput:    one run out per cycle.
// Combinational: out_ready_i -> in_ready_o.
// Reset:         synchronous; discards the run.
module ferrule_split
  import ferrule_isa_pkg::*, ferrule_pkg::*;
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
  localparam input_set_t FirstOutput = input_set_t'({TapsPerGroup{1'b1}});

  // One output's own taps never clash, since the nest groups only those that don't.
  function automatic logic clashes(input_set_t taps, activation_address_t [Inputs-1:0] addresses);
    logic found = 1'b0;
    for (int i = 0; i < TapsPerGroup; ++i) begin
      for (int j = TapsPerGroup; j < Inputs; ++j) begin
        found |= taps[i] && taps[j] && addresses[i] != addresses[j]
            && bank_t'(addresses[i]) == bank_t'(addresses[j]);
      end
    end
    return found;
  endfunction

  run_t run_q;
  logic splits_q;

  assign in_ready_o = !out_valid_o || out_ready_i && !splits_q;

  always_comb begin
    out_run_o = run_q;
    if (splits_q) begin
      out_run_o.taps &= FirstOutput;
      out_run_o.ends_output = 1'b0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (in_valid_i && in_ready_o) begin
      run_q <= in_run_i;
      splits_q <= clashes(in_run_i.taps, in_run_i.input_addresses);
    end else if (out_ready_i) begin
      run_q.taps <= run_q.taps & ~FirstOutput;
      splits_q <= 1'b0;
    end
    if (in_ready_o) out_valid_o <= in_valid_i;
    if (!rst_ni) out_valid_o <= 1'b0;
  end
endmodule
