// The load or store queue. It turns each instruction into bursts for the bus and pieces for a
// gearbox; the bursts run ahead, into later rows and instructions.
//
// Latency:       with its tokens at hand, three cycles from an instruction to its first burst, and
//                four to its first piece. A deep pipeline adds two and three.
// Throughput:    one row, one burst and one piece per cycle.
// Combinational: tokens_i, burst_ready_i -> take_o.
// Reset:         synchronous; discards all instructions.
module ferrule_transfer
  import ferrule_isa_pkg::*, ferrule_target_pkg::*, ferrule_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  word_t  aperture_size_i,
    output fault_t fault_o,

    input  logic            entry_valid_i,
    output logic            entry_ready_o,
    input  transfer_entry_t entry_i,
    input  queue_set_t      tokens_i,
    output queue_set_t      take_o,

    output logic   burst_valid_o,
    input  logic   burst_ready_i,
    output burst_t burst_o,

    output logic   piece_valid_o,
    input  logic   piece_ready_i,
    output piece_t piece_o
);
  typedef struct packed {
    memory_row_t memory;
    chip_row_t   chip;
  } row_t;

  // Instructions to rows.

  logic queued_valid, queued_ready, head_valid, head_ready, stepped_valid, stepped_ready;
  logic row_valid, bursts_ready, backlog_ready;
  transfer_entry_t queued, head;
  row_t stepped, row;

  ferrule_fifo #(.item_t(transfer_entry_t), .Depth(QueueDepth)) u_queue (
      .clk_i, .rst_ni,
      .in_valid_i(entry_valid_i), .in_ready_o(entry_ready_o), .in_item_i(entry_i),
      .out_valid_o(queued_valid), .out_ready_i(queued_ready), .out_item_o(queued)
  );

  ferrule_stage #(.item_t(transfer_entry_t), .Present(DeepPipeline)) u_head (
      .clk_i, .rst_ni, .in_valid_i(queued_valid), .in_ready_o(queued_ready), .in_item_i(queued),
      .out_valid_o(head_valid), .out_ready_i(head_ready), .out_item_o(head)
  );

  ferrule_rows u_rows (
      .clk_i, .rst_ni, .aperture_size_i, .fault_o, .tokens_i, .take_o,
      .entry_valid_i(head_valid), .entry_ready_o(head_ready), .entry_i(head),
      .valid_o(stepped_valid), .ready_i(stepped_ready),
      .memory_o(stepped.memory), .chip_o(stepped.chip)
  );

  ferrule_stage #(.item_t(row_t), .Present(DeepPipeline)) u_row (
      .clk_i, .rst_ni, .in_valid_i(stepped_valid), .in_ready_o(stepped_ready), .in_item_i(stepped),
      .out_valid_o(row_valid), .out_ready_i(bursts_ready && backlog_ready), .out_item_o(row)
  );

  // Rows to bursts.

  ferrule_bursts u_bursts (
      .clk_i, .rst_ni,
      .row_valid_i(row_valid && backlog_ready), .row_ready_o(bursts_ready), .row_i(row.memory),
      .valid_o(burst_valid_o), .ready_i(burst_ready_i), .burst_o
  );

  // Rows to pieces.

  logic oldest_valid, oldest_ready, cut_valid, cut_ready;
  chip_row_t oldest;
  piece_t cut;

  // Deep enough that open bursts, and not this, limit how far ahead the addresses are.
  ferrule_fifo #(.item_t(chip_row_t), .Depth((Ports > 1 ? Ports : 2) * OpenBursts)) u_backlog (
      .clk_i, .rst_ni,
      .in_valid_i(row_valid && bursts_ready), .in_ready_o(backlog_ready), .in_item_i(row.chip),
      .out_valid_o(oldest_valid), .out_ready_i(oldest_ready), .out_item_o(oldest)
  );

  ferrule_pieces u_pieces (
      .clk_i, .rst_ni,
      .row_valid_i(oldest_valid), .row_ready_o(oldest_ready), .row_i(oldest),
      .valid_o(cut_valid), .ready_i(cut_ready), .piece_o(cut)
  );

  ferrule_stage #(.item_t(piece_t), .Present(DeepPipeline)) u_piece (
      .clk_i, .rst_ni, .in_valid_i(cut_valid), .in_ready_o(cut_ready), .in_item_i(cut),
      .out_valid_o(piece_valid_o), .out_ready_i(piece_ready_i), .out_item_o(piece_o)
  );
endmodule
