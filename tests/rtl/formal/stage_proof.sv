// A stage gives out just the items that it took, each once, and never makes its source wait while
// it is empty or being emptied.
module stage_proof (
    input logic       clk_i,
    input logic       rst_ni,
    input logic       in_valid_i,
    input logic [3:0] in_item_i,
    input logic       out_ready_i
);
  logic in_ready_o, out_valid_o;
  logic [3:0] out_item_o, last_taken_q;
  logic [1:0] held_q;
  logic was_reset_q = 1'b0;

  ferrule_stage #(.item_t(logic [3:0])) u_stage (.*);

  always_ff @(posedge clk_i) begin
    if (in_valid_i && in_ready_o) last_taken_q <= in_item_i;
    held_q <= held_q + 2'(in_valid_i && in_ready_o) - 2'(out_valid_o && out_ready_i);
    if (!rst_ni) begin
      was_reset_q <= 1'b1;
      held_q <= '0;
    end
  end

  always_comb begin
    if (was_reset_q) begin
      assert (held_q == 2'(out_valid_o));
      assert (in_ready_o == (held_q == 0 || out_ready_i));
      if (out_valid_o) assert (out_item_o == last_taken_q);
    end
  end
endmodule
