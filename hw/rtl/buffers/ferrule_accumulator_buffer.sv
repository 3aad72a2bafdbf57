// The accumulator buffer. Compute's read always goes ahead; a store's is granted if there is none.
//
// Latency:       ResumeCycles from compute's read to its data, and StoreReadCycles from a store's.
//                The data is valid for that cycle only.
// Throughput:    one read and one write per cycle.
// Combinational: read_i -> store_grant_o.
// Reset:         none.
module ferrule_accumulator_buffer
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
#(
    localparam int PartBits = $clog2(VectorsPerAccumulator),
    localparam int AddressBits = $bits(accumulator_address_t)
) (
    input logic clk_i,

    input logic                 write_i,
    input accumulator_address_t write_address_i,
    input accumulator_t         write_data_i,

    input  logic                 read_i,
    input  accumulator_address_t read_address_i,
    output accumulator_t         read_data_o,

    input  logic                            store_i,
    input  logic [AddressBits+PartBits-1:0] store_address_i,  // In vectors.
    output logic                            store_grant_o,
    output vector_t                         store_o
);
  vector_t [VectorsPerAccumulator-1:0] parts;
  logic [PartBits-1:0] part;
  accumulator_t data;

  ferrule_ram #(.Bits($bits(accumulator_t)), .Depth(Accumulators)) u_ram (
      .clk_i, .write_i, .write_address_i, .write_data_i,
      .read_i(read_i || store_i),
      .read_address_i(read_i ? read_address_i : store_address_i[PartBits+:AddressBits]),
      .read_data_o(data)
  );

  ferrule_pipe #(.item_t(accumulator_t), .Cycles(ResumeCycles - 1)) u_data (
      .clk_i, .item_i(data), .item_o(read_data_o)
  );

  ferrule_pipe #(.item_t(logic [PartBits-1:0]), .Cycles(ResumeCycles)) u_part (
      .clk_i, .item_i(store_address_i[PartBits-1:0]), .item_o(part)
  );

  assign parts = read_data_o;
  assign store_grant_o = !read_i;

  ferrule_pipe #(.item_t(vector_t), .Cycles(StoreReadCycles - ResumeCycles)) u_store (
      .clk_i, .item_i(parts[part]), .item_o(store_o)
  );
endmodule
