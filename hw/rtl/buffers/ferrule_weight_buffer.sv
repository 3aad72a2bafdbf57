// The weight buffer: one memory for each output lane, written by the vector and read by the tile.
//
// Latency:       ReadCycles + 1 from a read to its tile, which then holds until the next.
// Throughput:    one vector in, or two from an even address, and one tile out per cycle.
// Combinational: none.
// Reset:         none.
module ferrule_weight_buffer
  import ferrule_target_pkg::*, ferrule_pkg::*;
#(
    parameter RamStyle = "block"
) (
    input logic clk_i,

    input logic                         write_i,
    input logic                         write_twice_i,
    input logic [TileBits+LaneBits-1:0] write_address_i,
    input vector_t                      even_vector_i,
    input vector_t                      odd_vector_i,

    input  tile_access_t read_i,
    output tile_t        tile_o
);
  tile_access_t read;
  logic read_q;

  // The tile has a shorter way than the inputs, and an address is less to delay.
  ferrule_pipe #(.item_t(tile_access_t), .Cycles(ReadCycles - 1)) u_read (
      .clk_i, .item_i(read_i), .item_o(read)
  );

  always_ff @(posedge clk_i) read_q <= read.valid;

  for (genvar lane = 0; lane < Lanes; ++lane) begin : g_lane
    // Curves need block RAM too, and with them a K26 has too little for all the weights.
    localparam LaneStyle = WideArithmetic && lane % 4 == 0 ? RamStyle : "block";

    vector_t vector;
    logic [LaneBits-1:0] written;

    assign written = write_address_i[LaneBits-1:0] | LaneBits'(write_twice_i && lane % 2 == 1);

    ferrule_ram #(.Bits($bits(vector_t)), .Depth(WeightTiles), .RamStyle(LaneStyle)) u_ram (
        .clk_i, .write_i(write_i && written == lane),
        .write_address_i(write_address_i[LaneBits+:TileBits]),
        .write_data_i(lane % 2 == 0 ? even_vector_i : odd_vector_i),
        .read_i(read.valid), .read_address_i(read.address), .read_data_o(vector)
    );

    always_ff @(posedge clk_i) if (read_q) tile_o[lane] <= vector;
  end
endmodule
