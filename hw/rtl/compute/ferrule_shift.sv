// Shifts a signed value right, and saturates the result to OutBits.
//
// Latency:       ShiftCycles; the result then holds. A deep pipeline shifts by sixteens first.
// Throughput:    one value per cycle.
// Combinational: none.
// Reset:         none.
module ferrule_shift
  import ferrule_isa_pkg::*, ferrule_pkg::*;
#(
    parameter int InBits  = 2,
    parameter int OutBits = 2
) (
    input logic clk_i,

    input logic        [ShiftCycles-1:0] enable_i,  // For each cycle.
    input logic signed [     InBits-1:0] value_i,
    input channel_rescale_shift_t        amount_i,
    input logic                          clear_i,   // In the last cycle; gives zero.

    output logic signed [OutBits-1:0] value_o
);
  typedef logic signed [InBits-1:0] in_t;
  typedef logic signed [OutBits-1:0] out_t;

  function automatic out_t extreme(logic negative);
    return {negative, {(OutBits - 1) {!negative}}};
  endfunction

  if (DeepPipeline) begin : g_two_cycles
    localparam int FineBits = 4;
    localparam int MostFine = 2 ** FineBits - 1;
    localparam int KeptBits = InBits < OutBits + MostFine ? InBits : OutBits + MostFine;

    typedef logic signed [KeptBits-1:0] kept_t;
    typedef logic [KeptBits-OutBits:0] upper_t;  // From the result's sign up, before the shift.

    kept_t kept_q;
    logic [FineBits-1:0] fine_q;
    logic negative_q, overflows_q;

    always_ff @(posedge clk_i) begin
      if (enable_i[1]) begin
        automatic upper_t significant =
            kept_q[KeptBits-1:OutBits-1] ^ {$bits(upper_t) {negative_q}};
        automatic logic saturates = overflows_q || (significant & upper_t'('1) << fine_q) != '0;
        if (clear_i) value_o <= '0;
        else if (saturates) value_o <= extreme(negative_q);
        else value_o <= out_t'(kept_q >>> fine_q);
      end
      if (enable_i[0]) begin
        automatic in_t coarse = value_i >>> {amount_i[$bits(amount_i)-1:FineBits], FineBits'(0)};
        kept_q <= kept_t'(coarse);
        overflows_q <= coarse != in_t'(kept_t'(coarse));
        negative_q <= value_i < 0;
        fine_q <= amount_i[FineBits-1:0];
      end
    end
  end else begin : g_one_cycle
    function automatic out_t saturate(in_t value);
      return value == in_t'(out_t'(value)) ? out_t'(value) : extreme(value < 0);
    endfunction

    always_ff @(posedge clk_i) begin
      if (enable_i[0]) value_o <= clear_i ? '0 : saturate(value_i >>> amount_i);
    end
  end
endmodule
