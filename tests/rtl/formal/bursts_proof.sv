// The bursts of any row cover just the beats that hold its bytes, in order. Each is as long as the
// limits of 16 beats and 4 KiB allow and no longer, and holds still until it is taken. With several
// ports, the limit is an aligned span of 16 beats instead.
module bursts_proof
  import ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic        clk_i,
    input logic        rst_ni,
    input logic        row_valid_i,
    input memory_row_t row_i,
    input logic        ready_i
);
  typedef logic [32:0] address_t;  // In bytes, with a bit to spare.

  localparam int SpanBytes = Ports > 1 ? 16 * BusBytes : 4096;

  logic row_ready_o, valid_o;
  burst_t burst_o;

  ferrule_bursts u_bursts (.*);

  logic was_reset_q = 1'b0;
  logic busy_q, waiting_q;
  address_t next_q, final_q;  // The beats of the row that are still due.
  index_t index_q;
  completion_t completion_q;
  burst_t offered_q;

  address_t row_end, last;
  logic ends_row;

  assign row_end = address_t'(row_i.address) + row_i.bytes - 1;
  assign last = address_t'(burst_o.address) + burst_o.length * BusBytes;
  assign ends_row = last == final_q;

  always_ff @(posedge clk_i) begin
    waiting_q <= valid_o && !ready_i;
    offered_q <= burst_o;
    if (valid_o && ready_i) begin
      busy_q <= !ends_row;
      next_q <= last + BusBytes;
    end
    if (row_valid_i && row_ready_o) begin
      busy_q <= 1'b1;
      next_q <= row_i.address & ~address_t'(BusBytes - 1);
      final_q <= row_end & ~address_t'(BusBytes - 1);
      index_q <= row_i.index;
      completion_q <= row_i.completion;
    end
    if (!rst_ni) begin
      was_reset_q <= 1'b1;
      busy_q <= 1'b0;
      waiting_q <= 1'b0;
    end
  end

  always_comb begin
    // Dispatch refuses an empty row, and ferrule_rows one that leaves the aperture.
    assume (row_i.bytes != 0 && !row_end[32]);

    if (was_reset_q) begin
      assert (valid_o == busy_q);
      assert (row_ready_o == (!busy_q || ready_i && ends_row));
      if (waiting_q) assert (valid_o && burst_o == offered_q);
      if (busy_q) begin
        assert (burst_o.address == next_q && last <= final_q);
        assert (burst_o.length < 16);
        assert (last / SpanBytes == next_q / SpanBytes);
        assert (ends_row || burst_o.length == 15 || last % SpanBytes == SpanBytes - BusBytes);
        assert (burst_o.index == index_q);
        assert (burst_o.completion == (ends_row ? completion_q : '0));

        // What makes the above inductive.
        assert (next_q + u_bursts.left_q * BusBytes == final_q && !final_q[32]);
        assert (u_bursts.completion_q == completion_q);
      end
    end
  end
endmodule
