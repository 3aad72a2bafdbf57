// Pipeline registers without an enable, or a wire if Cycles is zero.
//
// Latency:       Cycles.
// Throughput:    one item per cycle.
// Combinational: none.
// Reset:         none.
module ferrule_pipe #(
    parameter type item_t = logic,
    parameter int  Cycles = 1
) (
    // verilator lint_off UNUSED
    input logic clk_i,
    // verilator lint_on UNUSED

    input  item_t item_i,
    output item_t item_o
);
  for (genvar stage = 0; stage <= Cycles; ++stage) begin : g_stage
    item_t item;
    if (stage == 0) begin : g_input
      assign item = item_i;
    end else begin : g_register
      always_ff @(posedge clk_i) item <= g_stage[stage-1].item;
    end
  end

  assign item_o = g_stage[Cycles].item;
endmodule
