// Everything that runs a job. It is held in reset between jobs, which is also how a job is
// stopped; the bus ports, which must finish what they began, are outside it.
//
// Latency:       see docs/hardware.md.
// Throughput:    the three queues run side by side.
// Combinational: none from the bus's pins, which the ports register.
// Reset:         synchronous; abandons the job. The buffers keep their contents.
module ferrule_engine
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
#(
    parameter ActivationRamStyle = "block"
) (
    input logic clk_i,
    input logic array_clk_i,
    input logic second_half_i,
    input logic rst_ni,

    input  word_t               aperture_size_i,
    input  word_t               program_address_i,
    input  word_t               program_length_i,
    output logic                done_o,
    output fault_t [Queues-1:0] faults_o,           // Dispatch's stands in compute's place.

    output logic       computing_o,
    output queue_set_t missing_o,    // The tokens that compute is waiting for.

    output logic   fetch_valid_o,
    input  logic   fetch_ready_i,
    output burst_t fetch_burst_o,
    output logic   load_valid_o,
    input  logic   load_ready_i,
    output burst_t load_burst_o,
    input  read_t  read_i,
    input  logic   fetch_flit_valid_i,
    input  logic   load_flit_valid_i,
    output logic   load_flit_ready_o,

    output logic        store_valid_o,
    input  logic        store_ready_i,
    output burst_t      store_burst_o,
    output logic        store_flit_valid_o,
    input  logic        store_flit_ready_i,
    output written_t    store_flit_o,
    input  completion_t store_completion_i
);
  // A queue is followed by room for fewer than twice as many instructions as it holds itself, or
  // three times in a deep pipeline.
  localparam int MaxPending = Queues * (DeepPipeline ? 4 : 3) * QueueDepth;

  // Fetch, dispatch and tokens.

  logic instruction_valid, instruction_ready, program_ended;
  instruction_t instruction;
  index_t index;
  fault_e fetch_fault;
  queue_set_t queue_valid, queue_ready, completed;
  transfer_entry_t transfer_entry;
  compute_entry_t compute_entry;
  completion_t [Queues-1:0] completions;
  queue_set_t [Queues-1:0] give, take, tokens, unused_full;

  ferrule_fetch u_fetch (
      .clk_i, .rst_ni, .aperture_size_i, .program_address_i, .program_length_i,
      .burst_valid_o(fetch_valid_o), .burst_ready_i(fetch_ready_i), .burst_o(fetch_burst_o),
      .flit_valid_i(fetch_flit_valid_i), .flit_i(read_i.flit),
      .valid_o(instruction_valid), .ready_i(instruction_ready), .instruction_o(instruction),
      .index_o(index), .ended_o(program_ended), .fault_o(fetch_fault)
  );

  ferrule_dispatch #(.MaxPending(MaxPending)) u_dispatch (
      .clk_i, .rst_ni,
      .valid_i(instruction_valid), .ready_o(instruction_ready), .instruction_i(instruction),
      .index_i(index), .ended_i(program_ended), .fetch_fault_i(fetch_fault),
      .queue_valid_o(queue_valid), .queue_ready_i(queue_ready),
      .transfer_o(transfer_entry), .compute_o(compute_entry), .completed_i(completed),
      .done_o, .fault_o(faults_o[QueueCompute])
  );

  for (genvar queue = 0; queue < Queues; ++queue) begin : g_queue
    assign completed[queue] = completions[queue].valid;
    assign give[queue] = completions[queue].signals;
  end

  // Dispatch's balance counts a token as taken once the instruction that waits for it is pending.
  ferrule_tokens #(.Capacity(MaxTokens + MaxPending)) u_tokens (
      .clk_i, .rst_ni, .give_i(give), .full_o(unused_full), .take_i(take), .available_o(tokens)
  );

  // Load.

  logic load_piece_valid, load_piece_ready, load_grant;
  piece_t load_piece;
  chip_access_t load_access;
  vector_t load_vector, load_odd_vector;

  ferrule_transfer u_load (
      .clk_i, .rst_ni, .aperture_size_i, .fault_o(faults_o[QueueLoad]),
      .entry_valid_i(queue_valid[QueueLoad]), .entry_ready_o(queue_ready[QueueLoad]),
      .entry_i(transfer_entry), .tokens_i(tokens[QueueLoad]), .take_o(take[QueueLoad]),
      .burst_valid_o(load_valid_o), .burst_ready_i(load_ready_i), .burst_o(load_burst_o),
      .piece_valid_o(load_piece_valid), .piece_ready_i(load_piece_ready), .piece_o(load_piece)
  );

  ferrule_load_gearbox u_load_gearbox (
      .clk_i, .rst_ni,
      .flit_valid_i(load_flit_valid_i), .flit_ready_o(load_flit_ready_o), .read_i,
      .piece_valid_i(load_piece_valid), .piece_ready_o(load_piece_ready), .piece_i(load_piece),
      .write_o(load_access), .vector_o(load_vector), .odd_vector_o(load_odd_vector),
      .grant_i(load_grant), .completion_o(completions[QueueLoad])
  );

  // Store.

  logic store_piece_valid, store_piece_ready, store_grant;
  piece_t store_piece;
  chip_access_t store_access;
  vector_t store_vector;

  ferrule_transfer u_store (
      .clk_i, .rst_ni, .aperture_size_i, .fault_o(faults_o[QueueStore]),
      .entry_valid_i(queue_valid[QueueStore]), .entry_ready_o(queue_ready[QueueStore]),
      .entry_i(transfer_entry), .tokens_i(tokens[QueueStore]), .take_o(take[QueueStore]),
      .burst_valid_o(store_valid_o), .burst_ready_i(store_ready_i), .burst_o(store_burst_o),
      .piece_valid_o(store_piece_valid), .piece_ready_i(store_piece_ready), .piece_o(store_piece)
  );

  ferrule_store_gearbox u_store_gearbox (
      .clk_i, .rst_ni,
      .piece_valid_i(store_piece_valid), .piece_ready_o(store_piece_ready), .piece_i(store_piece),
      .read_o(store_access), .grant_i(store_grant), .vector_i(store_vector),
      .flit_valid_o(store_flit_valid_o), .flit_ready_i(store_flit_ready_i),
      .flit_o(store_flit_o)
  );

  assign completions[QueueStore] = store_completion_i;

  // Compute.

  slot_t slot;
  result_t result;
  activation_access_t [Inputs-1:0] input_accesses;
  value_access_t residual_access, output_access;
  tile_access_t tile_access;
  accumulator_access_t resume_access, suspend_access;
  lookup_t lookup;
  vector_t input_vectors[Inputs];
  values_t residual_values, lookup_values;
  curve_lookup_t curve_lookup;
  segment_t [Lanes-1:0] segments;
  tile_t tile;
  accumulator_t resume_data, suspend_data;

  ferrule_sequencer u_sequencer (
      .clk_i, .rst_ni,
      .entry_valid_i(queue_valid[QueueCompute]), .entry_ready_o(queue_ready[QueueCompute]),
      .entry_i(compute_entry), .tokens_i(tokens[QueueCompute]), .take_o(take[QueueCompute]),
      .missing_o, .inputs_o(input_accesses), .residual_o(residual_access), .tile_o(tile_access),
      .slot_o(slot), .result_o(result)
  );

  ferrule_datapath u_datapath (
      .clk_i, .array_clk_i, .second_half_i, .rst_ni, .slot_i(slot), .result_i(result),
      .inputs_i(input_vectors), .residual_i(residual_values), .tile_i(tile),
      .resume_o(resume_access), .resume_i(resume_data),
      .suspend_o(suspend_access), .suspend_data_o(suspend_data),
      .curve_lookup_o(curve_lookup), .segments_i(segments),
      .lookup_o(lookup), .lookup_values_o(lookup_values), .output_o(output_access),
      .completion_o(completions[QueueCompute])
  );

  assign computing_o = slot.step.valid && !slot.empty;

  ferrule_buffers #(.ActivationRamStyle(ActivationRamStyle)) u_buffers (
      .clk_i, .rst_ni,
      .load_i(load_access), .load_vector_i(load_vector), .load_odd_vector_i(load_odd_vector),
      .load_grant_o(load_grant),
      .store_i(store_access), .store_grant_o(store_grant), .store_vector_o(store_vector),
      .inputs_i(input_accesses), .inputs_o(input_vectors),
      .residual_i(residual_access), .residual_o(residual_values),
      .curve_lookup_i(curve_lookup), .segments_o(segments),
      .lookup_i(lookup), .lookup_values_i(lookup_values), .output_i(output_access),
      .tile_i(tile_access), .tile_o(tile),
      .resume_i(resume_access), .resume_o(resume_data),
      .suspend_i(suspend_access), .suspend_data_i(suspend_data)
  );
endmodule
