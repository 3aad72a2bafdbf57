// No run that leaves needs two vectors of one bank. Each tap of a run that came in leaves once, and
// only the last of its runs can end its output.
module split_proof
  import ferrule_isa_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,
    input logic in_valid_i,
    input run_t in_run_i,
    input logic out_ready_i
);
  logic in_ready_o, out_valid_o;
  run_t out_run_o;

  ferrule_split u_split (.*);

  function automatic logic meet(run_t run, int i, int j);
    return run.taps[i] && run.taps[j] && run.input_addresses[i] != run.input_addresses[j]
        && run.input_addresses[i] % Banks == run.input_addresses[j] % Banks;
  endfunction

  logic was_reset_q = 1'b0;
  logic busy_q;
  run_t due_q;  // The run that came in last, less the taps that have left.
  logic is_last;

  assign is_last = out_run_o.taps == due_q.taps;

  always_ff @(posedge clk_i) begin
    if (out_valid_o && out_ready_i) begin
      busy_q <= !is_last;
      due_q.taps <= due_q.taps & ~out_run_o.taps;
    end
    if (in_valid_i && in_ready_o) begin
      busy_q <= 1'b1;
      due_q  <= in_run_i;
    end
    if (!rst_ni) begin
      was_reset_q <= 1'b1;
      busy_q <= 1'b0;
    end
  end

  always_comb begin
    for (int i = 0; i < Inputs; ++i) begin
      for (int j = 0; j < i; ++j) begin
        // The nest groups only taps that lie in different banks.
        if (i / TapsPerGroup == j / TapsPerGroup) begin
          assume (!meet(in_run_i, i, j));
          if (was_reset_q && busy_q) assert (!meet(due_q, i, j));
        end
        if (was_reset_q && busy_q) assert (!meet(out_run_o, i, j));
      end
    end
    if (was_reset_q) begin
      assert (out_valid_o == busy_q);
      assert (in_ready_o == (!busy_q || out_ready_i && is_last));
      if (busy_q) begin
        assert ((out_run_o.taps & ~due_q.taps) == '0 && (is_last || out_run_o.taps != '0));
        assert (out_run_o.input_addresses == due_q.input_addresses);
        assert (out_run_o.ends_output == (is_last && due_q.ends_output));

        // What makes the above inductive.
        assert (u_split.run_q == due_q && u_split.splits_q == !is_last);
      end
    end
  end
endmodule
