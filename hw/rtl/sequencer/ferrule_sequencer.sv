// The compute queue, and the stages that turn its instructions into slots. The loop nest runs
// ahead of issue, so a skipped tap costs nothing as long as the others are two vectors deep.
//
// Latency:       five cycles from an instruction to its first slot, if no tap is skipped, or
//                twelve for a pair; one from its last token.
// Throughput:    one run and one slot per cycle.
// Combinational: tokens_i -> take_o, missing_o.
// Reset:         synchronous; discards all instructions.
module ferrule_sequencer
  import ferrule_isa_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic           entry_valid_i,
    output logic           entry_ready_o,
    input  compute_entry_t entry_i,

    input  queue_set_t tokens_i,
    output queue_set_t take_o,
    output queue_set_t missing_o,

    output activation_access_t [Inputs-1:0] inputs_o,
    output value_access_t                   residual_o,
    output tile_access_t                    tile_o,
    output slot_t                           slot_o,
    output result_t                         result_o
);
  // Clashes are worked out ahead of the queue, since the path from there to issue sets the clock.
  typedef struct packed {
    run_t run;
    bank_set_t [Pixels-1:0] clashes;
  } queued_t;

  function automatic queued_t with_clashes(run_t run);
    bank_set_t [Pixels-1:0] clashes = '0;
    for (int pixel = 0; pixel < Pixels; ++pixel) begin
      for (int i = 0; i < Inputs; ++i) begin
        clashes[pixel] |= bank_set_t'(run.taps[i])
            << bank_t'(run.residual_addresses[pixel] - run.input_addresses[i]);
      end
      if (WideArithmetic && run.result.requantization.formats.wide_residual) begin
        clashes[pixel] |= {clashes[pixel][Banks-2:0], clashes[pixel][Banks-1]};
      end
    end
    return '{run: run, clashes: clashes};
  endfunction

  // Instructions to runs.

  logic queued_valid, queued_ready, head_valid, head_ready, stepped_valid, stepped_ready;
  logic tap_valid, tap_ready, kept_valid, kept_ready, fitting_valid, fitting_ready;
  compute_entry_t queued, head;
  run_t stepped, tap, kept, fitting;

  ferrule_fifo #(.item_t(compute_entry_t), .Depth(QueueDepth)) u_queue (
      .clk_i, .rst_ni,
      .in_valid_i(entry_valid_i), .in_ready_o(entry_ready_o), .in_item_i(entry_i),
      .out_valid_o(queued_valid), .out_ready_i(queued_ready), .out_item_o(queued)
  );

  ferrule_stage #(.item_t(compute_entry_t), .Present(DeepPipeline)) u_head (
      .clk_i, .rst_ni, .in_valid_i(queued_valid), .in_ready_o(queued_ready), .in_item_i(queued),
      .out_valid_o(head_valid), .out_ready_i(head_ready), .out_item_o(head)
  );

  ferrule_nest u_nest (
      .clk_i, .rst_ni,
      .entry_valid_i(head_valid), .entry_ready_o(head_ready), .entry_i(head),
      .valid_o(stepped_valid), .ready_i(stepped_ready), .run_o(stepped)
  );

  ferrule_stage #(.item_t(run_t), .Present(DeepPipeline)) u_tap (
      .clk_i, .rst_ni, .in_valid_i(stepped_valid), .in_ready_o(stepped_ready), .in_item_i(stepped),
      .out_valid_o(tap_valid), .out_ready_i(tap_ready), .out_item_o(tap)
  );

  ferrule_skip u_skip (
      .clk_i, .rst_ni,
      .in_valid_i(tap_valid), .in_ready_o(tap_ready), .in_run_i(tap),
      .out_valid_o(kept_valid), .out_ready_i(kept_ready), .out_run_o(kept)
  );

  if (Pixels > 1) begin : g_split
    ferrule_split u_split (
        .clk_i, .rst_ni, .in_valid_i(kept_valid), .in_ready_o(kept_ready), .in_run_i(kept),
        .out_valid_o(fitting_valid), .out_ready_i(fitting_ready), .out_run_o(fitting)
    );
  end else begin : g_single
    assign fitting_valid = kept_valid;
    assign kept_ready = fitting_ready;
    assign fitting = kept;
  end

  // Runs to slots.

  logic oldest_valid, oldest_ready, due_valid, due_ready;
  queued_t oldest, due;

  // Distributed RAM would be no smaller for being shallower than this.
  ferrule_fifo #(.item_t(queued_t), .Depth(RunsAhead)) u_runs (
      .clk_i, .rst_ni,
      .in_valid_i(fitting_valid), .in_ready_o(fitting_ready), .in_item_i(with_clashes(fitting)),
      .out_valid_o(oldest_valid), .out_ready_i(oldest_ready), .out_item_o(oldest)
  );

  ferrule_stage #(.item_t(queued_t), .Present(DeepPipeline)) u_due (
      .clk_i, .rst_ni, .in_valid_i(oldest_valid), .in_ready_o(oldest_ready), .in_item_i(oldest),
      .out_valid_o(due_valid), .out_ready_i(due_ready), .out_item_o(due)
  );

  ferrule_issue u_issue (
      .clk_i, .rst_ni, .run_valid_i(due_valid), .run_ready_o(due_ready),
      .run_i(due.run), .clashes_i(due.clashes),
      .tokens_i, .take_o, .missing_o, .inputs_o, .residual_o, .tile_o, .slot_o, .result_o
  );
endmodule
