// Rounds each lane's term and passes it through a curve, by the rule of hw/isa/curve.h.
//
// Latency:       CurveCycles: round, locate, two to look up, subtract, multiply, add. The values
//                then hold.
// Throughput:    one vector per cycle.
// Combinational: none.
// Reset:         none.
module ferrule_curve
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,

    input logic                 valid_i,
    input terms_t               terms_i,
    input compute_table_index_t table_index_i,
    input logic                 rises_i,

    output curve_lookup_t             lookup_o,
    input  segment_t      [Lanes-1:0] segments_i,  // One cycle later.

    output addends_t values_o
);
  // How far along its segment a value is, in steps of the longest segment's.
  typedef logic [LongestSegmentBits-1:0] along_t;
  typedef logic signed [$bits(int16_t):0] rise_t;
  typedef logic signed [AddendBits+LongestSegmentBits-1:0] scaled_t;
  typedef logic [RisingBits-1:0] excess_t;  // How far a value is past the last knot.

  typedef struct packed {
    segment_index_t index;
    along_t along;
  } place_t;

  function automatic term_t round(term_t term);
    return (term >>> 1) + term_t'(term[0]);
  endfunction

  function automatic int16_t saturate(term_t x);
    logic negative = x < 0;
    if (x == term_t'(int16_t'(x))) return int16_t'(x);
    return {negative, {15{!negative}}};
  endfunction

  function automatic excess_t excess(term_t x, logic rises);
    excess_t limited = x >>> RisingBits == 0 ? excess_t'(x) : '1;
    return rises && x >= 32768 ? limited - excess_t'(32768) : '0;
  endfunction

  function automatic place_t locate(int16_t x);
    logic [14:0] distance = x[15] ? ~x[14:0] : x[14:0];
    logic [$bits(segment_index_t)-2:0] outwards = $bits(outwards)'(distance >> ShortestSegmentBits);
    along_t along = along_t'(x) << (LongestSegmentBits - ShortestSegmentBits);
    for (int length = ShortestSegmentBits + 1; length <= LongestSegmentBits; ++length) begin
      if (distance[length+CurveOctaveBits]) begin
        outwards = {3'(length - ShortestSegmentBits + 1), CurveOctaveBits'(distance >> length)};
        along = along_t'(x) << (LongestSegmentBits - length);
      end
    end
    return '{index: {!x[15], x[15] ? ~outwards : outwards}, along: along};
  endfunction

  // Each name's number is the stage that reads it.
  logic [CurveCycles-1:1] valid_q;
  compute_table_index_t table_index1_q, table_index2_q;
  logic rises1_q;

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[CurveCycles-2:1], valid_i};
    {table_index2_q, table_index1_q} <= {table_index1_q, table_index_i};
    rises1_q <= rises_i;
  end

  assign lookup_o.valid = valid_q[2];
  assign lookup_o.table_index = table_index2_q;

  for (genvar lane = 0; lane < Lanes; ++lane) begin : g_lane
    term_t x1_q;
    place_t place2_q;
    along_t along3_q, along4_q, along5_q;
    excess_t excess2_q, excess3_q, excess4_q;
    segment_t segment4_q;
    addend_t first5_q, first6_q;
    rise_t rise5_q;
    // verilator lint_off UNUSED
    scaled_t climb6_q, scaled7_q;  // The fraction only rounds.
    // verilator lint_on UNUSED

    assign lookup_o.segments[lane] = place2_q.index;
    assign values_o[lane] = addend_t'(scaled7_q >>> LongestSegmentBits);

    always_ff @(posedge clk_i) begin
      if (valid_q[6]) begin
        scaled7_q <= climb6_q + scaled_t'({first6_q, 1'b1, (LongestSegmentBits - 1)'(0)});
      end
      if (valid_q[5]) begin
        climb6_q <= rise5_q * signed'({1'b0, along5_q});
        first6_q <= first5_q;
      end
      if (valid_q[4]) begin
        first5_q <= addend_t'(segment4_q.first) + addend_t'(excess4_q);
        rise5_q  <= rise_t'(segment4_q.last) - rise_t'(segment4_q.first);
        along5_q <= along4_q;
      end
      if (valid_q[3]) {segment4_q, along4_q, excess4_q} <= {segments_i[lane], along3_q, excess3_q};
      if (valid_q[2]) {along3_q, excess3_q} <= {place2_q.along, excess2_q};
      if (valid_q[1]) begin
        place2_q  <= locate(saturate(x1_q));
        excess2_q <= excess(x1_q, rises1_q);
      end
      if (valid_i) x1_q <= round(terms_i[lane]);
    end
  end
endmodule
