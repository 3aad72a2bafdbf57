// The four buffers, with compute's ports to each and one port each for loads and stores.
//
// Latency:       as each buffer states. A store gets its vector after StoreReadCycles.
// Throughput:    every access of compute's in each cycle, and a load's and a store's if granted.
// Combinational: the accesses -> load_grant_o, store_grant_o.
// Reset:         synchronous; the contents stay.
module ferrule_buffers
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
#(
    parameter ActivationRamStyle = "block"
) (
    input logic clk_i,
    input logic rst_ni,

    input  chip_access_t load_i,
    input  vector_t      load_vector_i,
    input  vector_t      load_odd_vector_i,
    output logic         load_grant_o,

    // verilator lint_off UNUSED
    input  chip_access_t store_i,  // No store reads twice.
    // verilator lint_on UNUSED
    output logic         store_grant_o,
    output vector_t      store_vector_o,

    input  activation_access_t [Inputs-1:0] inputs_i,
    output vector_t                         inputs_o[Inputs],
    input  value_access_t                   residual_i,
    output values_t                         residual_o,

    input  curve_lookup_t             curve_lookup_i,
    output segment_t      [Lanes-1:0] segments_o,

    input lookup_t       lookup_i,
    input values_t       lookup_values_i,
    input value_access_t output_i,         // Writes what the last cycle's lookup gave.

    input  tile_access_t tile_i,
    output tile_t        tile_o,

    input  accumulator_access_t resume_i,
    output accumulator_t        resume_o,
    input  accumulator_access_t suspend_i,
    input  accumulator_t        suspend_data_i
);
  localparam int AccumulatorVectorBits = $clog2(Accumulators * VectorsPerAccumulator);
  localparam int TableVectorBits =
      $clog2(Tables * (WideArithmetic ? CurveSegments * SegmentBytes : TableBytes) / Lanes);

  logic loads_activations, loads_tables, table_load_grant, stores_accumulator, stored_accumulator;
  logic activation_load_grant, activation_store_grant, accumulator_store_grant;
  vector_t activation_vector, accumulator_vector, output_vector, output_low_bytes_q;

  assign loads_activations = load_i.buffer == BufferActivations;
  assign stores_accumulator = store_i.buffer == BufferAccumulators;
  assign loads_tables = load_i.buffer == BufferTables;
  assign load_grant_o =
      loads_activations ? activation_load_grant : !loads_tables || table_load_grant;
  assign store_grant_o = stores_accumulator ? accumulator_store_grant : activation_store_grant;
  assign store_vector_o = stored_accumulator ? accumulator_vector : activation_vector;

  ferrule_pipe #(.Cycles(StoreReadCycles)) u_stored (
      .clk_i, .item_i(stores_accumulator), .item_o(stored_accumulator)
  );

  always_ff @(posedge clk_i) if (lookup_i.valid) output_low_bytes_q <= lookup_values_i.low;

  ferrule_activation_buffer #(.ActivationRamStyle(ActivationRamStyle)) u_activations (
      .clk_i, .inputs_i, .inputs_o, .residual_i, .residual_o,
      .output_i, .output_values_i({output_low_bytes_q, output_vector}),
      .store_i({store_i.valid && !stores_accumulator, activation_address_t'(store_i.address)}),
      .store_grant_o(activation_store_grant), .store_o(activation_vector),
      .load_i({load_i.valid && loads_activations, activation_address_t'(load_i.address)}),
      .load_vector_i, .load_grant_o(activation_load_grant)
  );

  ferrule_weight_buffer #(.RamStyle(ActivationRamStyle)) u_weights (
      .clk_i, .write_i(load_i.valid && load_i.buffer == BufferWeights),
      .write_twice_i(load_i.twice), .write_address_i((TileBits + LaneBits)'(load_i.address)),
      .even_vector_i(load_vector_i), .odd_vector_i(load_odd_vector_i), .read_i(tile_i), .tile_o
  );

  if (WideArithmetic) begin : g_curves
    ferrule_curve_buffer u_tables (
        .clk_i, .rst_ni, .write_i(load_i.valid && loads_tables),
        .write_address_i(TableVectorBits'(load_i.address)), .write_vector_i(load_vector_i),
        .write_grant_o(table_load_grant), .curve_lookup_i, .segments_o,
        .lookup_i, .vector_i(lookup_values_i.high), .vector_o(output_vector)
    );
  end else begin : g_tables
    logic unused;

    ferrule_table_buffer u_tables (
        .clk_i, .write_i(load_i.valid && loads_tables),
        .write_address_i(TableVectorBits'(load_i.address)), .write_vector_i(load_vector_i),
        .lookup_i, .vector_i(lookup_values_i.high), .vector_o(output_vector)
    );

    assign table_load_grant = 1'b1;
    assign segments_o = '0;
    assign unused = ^{rst_ni, curve_lookup_i};
  end

  ferrule_accumulator_buffer u_accumulators (
      .clk_i,
      .write_i(suspend_i.valid), .write_address_i(suspend_i.address), .write_data_i(suspend_data_i),
      .read_i(resume_i.valid), .read_address_i(resume_i.address), .read_data_o(resume_o),
      .store_i(store_i.valid && stores_accumulator),
      .store_address_i(AccumulatorVectorBits'(store_i.address)),
      .store_grant_o(accumulator_store_grant), .store_o(accumulator_vector)
  );
endmodule
