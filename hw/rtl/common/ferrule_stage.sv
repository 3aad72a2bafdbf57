// A pipeline register with a handshake, or a wire if it isn't Present.
//
// Latency:       one cycle.
// Throughput:    one item per cycle.
// Combinational: out_ready_i -> in_ready_o.
// Reset:         synchronous; discards the item.
module ferrule_stage #(
    parameter type item_t  = logic,
    parameter bit  Present = 1'b1
) (
    // verilator lint_off UNUSED
    input logic clk_i,
    input logic rst_ni,
    // verilator lint_on UNUSED

    input  logic  in_valid_i,
    output logic  in_ready_o,
    input  item_t in_item_i,

    output logic  out_valid_o,
    input  logic  out_ready_i,
    output item_t out_item_o
);
  if (Present) begin : g_register
    assign in_ready_o = !out_valid_o || out_ready_i;

    always_ff @(posedge clk_i) begin
      if (in_valid_i && in_ready_o) out_item_o <= in_item_i;
      if (in_ready_o) out_valid_o <= in_valid_i;
      if (!rst_ni) out_valid_o <= 1'b0;
    end
  end else begin : g_wire
    assign in_ready_o  = out_ready_i;
    assign out_valid_o = in_valid_i;
    assign out_item_o  = in_item_i;
  end
endmodule
