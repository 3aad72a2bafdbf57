// Carries items alongside a pipeline that never stalls. Only valid items move. Items that come at
// least Spacing cycles apart can rest that long in each register, so they need fewer.
//
// Latency:       Cycles; the item then holds until the next one arrives.
// Throughput:    one item in Spacing cycles.
// Combinational: none.
// Reset:         synchronous; items on their way arrive without valid_o.
module ferrule_delay #(
    parameter type item_t  = logic,
    parameter int  Cycles  = 1,
    parameter int  Spacing = 1
) (
    input logic clk_i,
    input logic rst_ni,

    input logic  valid_i,
    input item_t item_i,

    output logic  valid_o,
    output item_t item_o
);
  localparam int Stages = 1 + (Cycles - 1 + Spacing - 1) / Spacing;

  logic [Cycles-1:0] valid_q;

  always_ff @(posedge clk_i) valid_q <= rst_ni ? Cycles'({valid_q, valid_i}) : '0;

  for (genvar stage = 0; stage < Stages; ++stage) begin : g_stage
    item_t item_q;
    if (stage == 0) begin : g_first
      always_ff @(posedge clk_i) if (valid_i) item_q <= item_i;
    end else begin : g_later
      localparam int Arrival = Cycles - (Stages - 1 - stage) * Spacing;
      always_ff @(posedge clk_i) if (valid_q[Arrival-2]) item_q <= g_stage[stage-1].item_q;
    end
  end

  assign valid_o = valid_q[Cycles-1];
  assign item_o  = g_stage[Stages-1].item_q;
endmodule
