// What the core's modules pass to each other.
package ferrule_pkg;
  import ferrule_isa_pkg::*;
  import ferrule_target_pkg::*;

  // Wide values, curves and a format for each channel. Without them, the flags that ask for them
  // are constant zeros, and synthesis removes their logic.
  localparam bit WideArithmetic = Isa >= 2;

  // The second generation computes two outputs, a pair, from each weight tile. Its pipeline has
  // more registers, for a faster clock.
  localparam int Pixels = Isa >= 2 ? 2 : 1;
  localparam bit DeepPipeline = Isa >= 2;

  // Latencies that several modules rely on. Not every configuration needs each of them.
  // verilator lint_off UNUSED

  // From an access to its data.
  localparam int ReadCycles = DeepPipeline ? 4 : 1;  // Of inputs and residuals.
  localparam int StoreReadCycles = DeepPipeline ? 3 : 1;
  localparam int ResumeCycles = DeepPipeline ? 2 : 1;

  // From a step to its sums. A dot product's cycles are those of the array's clock: a register for
  // the operands, the cascade, three more in the last DSP, the tree, and two to correct it.
  localparam int CascadeLength = 4;
  localparam int DotCycles = CascadeLength + 3 + $clog2(Lanes / CascadeLength) + 2;
  localparam int ArrayCycles = ArrayClockRatio > 1 ? (DotCycles + 1) / 2 + 1 : DotCycles;
  localparam int ReduceCycles = Pixels > 1 ? ArrayCycles + 2 : 4;

  // The output stage. A term takes a multiplier and a shifter. The addend starts on its own once
  // any curve has given it; then come rounding and the clamp.
  localparam int ShiftCycles = DeepPipeline ? 2 : 1;
  localparam int TermCycles = (DeepPipeline ? 3 : 1) + ShiftCycles;
  localparam int CurveCycles = 7;
  localparam int AddendCycle = WideArithmetic ? TermCycles + CurveCycles : 0;
  localparam int OutputStageCycles = AddendCycle + TermCycles + 2;

  // How much earlier in the output stage a curve reads the table buffer than a table does.
  localparam int LookupGapCycles = OutputStageCycles - TermCycles - 2;

  // The fewest cycles from one channel tile to the next.
  localparam int ChannelSpacing = DeepPipeline ? BlockSpacing : 1;

  // verilator lint_on UNUSED

  // Buffers. Addresses are exactly as wide as their buffer needs, which makes them wrap.

  localparam int LaneBits = $clog2(Lanes);
  localparam int ActivationBits = $clog2(ActivationVectors);
  localparam int TileBits = $clog2(WeightTiles);

  typedef logic [Lanes-1:0][7:0] vector_t;
  typedef vector_t [Lanes-1:0] tile_t;
  typedef word_t [Lanes-1:0] accumulator_t;

  typedef logic [ActivationBits-1:0] activation_address_t;
  typedef logic [TileBits-1:0] tile_address_t;
  typedef logic [$clog2(Accumulators)-1:0] accumulator_address_t;
  typedef logic [$clog2(Banks)-1:0] bank_t;
  typedef logic [Banks-1:0] bank_set_t;

  typedef struct packed {
    logic valid;
    activation_address_t address;
  } activation_access_t;

  // An access that may be to a wide value, and so also to the vector after its address.
  typedef struct packed {
    logic valid;
    logic wide;
    activation_address_t address;
  } value_access_t;

  typedef struct packed {
    vector_t low;   // Only of a wide value.
    vector_t high;
  } values_t;

  typedef struct packed {
    logic valid;
    tile_address_t address;
  } tile_access_t;

  typedef struct packed {
    logic valid;
    accumulator_address_t address;
  } accumulator_access_t;

  typedef struct packed {
    logic valid;
    logic use_table;  // Or else the vector passes unchanged.
    compute_table_index_t table_index;
  } lookup_t;

  typedef logic signed [15:0] int16_t;
  typedef logic [$clog2(CurveSegments)-1:0] segment_index_t;

  typedef struct packed {
    int16_t last;
    int16_t first;
  } segment_t;

  typedef struct packed {
    logic valid;
    compute_table_index_t table_index;
    segment_index_t [Lanes-1:0] segments;
  } curve_lookup_t;

  // A load's or store's access to any buffer. It is repeated until that buffer grants it.
  typedef struct packed {
    logic valid;
    transfer_buffer_t buffer;
    transfer_chip_address_t address;
    logic twice;  // It writes the weights' vector after that one too.
  } chip_access_t;

  // Jobs.

  localparam int PageBits = $clog2(ApertureAlignmentBytes);

  typedef logic [Queues-1:0] queue_set_t;
  typedef logic [63:PageBits] page_t;  // A bus address that is aligned as the aperture is.

  // An instruction's place in its program. An aperture has room for no more.
  typedef logic [$bits(word_t)-$clog2(InstructionBytes)-1:0] index_t;

  typedef struct packed {
    page_t aperture_base;
    word_t aperture_size;
    word_t program_address;
    word_t program_length;
  } job_t;

  typedef struct packed {
    fault_e code;
    index_t index;
  } fault_t;

  // Travels with the last part of an instruction's work, and is all zeros with any other part.
  typedef struct packed {
    logic valid;
    queue_set_t signals;
  } completion_t;

  // Transfers.

  localparam int BusBits = $clog2(BusBytes);

  // A line is a beat for each port, and a flit is as much of one as a gearbox takes in a cycle.
  // With one port, both are a beat.
  localparam int LineBytes = Ports * BusBytes;
  localparam int FlitBytes = LineBytes < Lanes ? LineBytes : Lanes;
  localparam int FlitBits = $clog2(FlitBytes);
  localparam int FlitBeats = FlitBytes / BusBytes;
  localparam int LineFlits = LineBytes / FlitBytes;  // One or two.

  // A gearbox holds this much, which is the least that never stalls it at any alignment.
  localparam int RingBytes = Lanes > 2 * FlitBytes ? 2 * Lanes : 4 * FlitBytes;
  localparam int RingFlits = RingBytes / FlitBytes;
  localparam int RingBits = $clog2(RingBytes);

  typedef logic [(Ports > 1 ? $clog2(Ports) : 1)-1:0] port_t;
  typedef logic [Ports-1:0] port_set_t;
  typedef logic [BusBytes-1:0][7:0] beat_t;
  typedef logic [BusBytes-1:0] strobes_t;
  typedef logic [FlitBytes-1:0][7:0] flit_t;
  typedef logic [LineFlits-1:0] flit_set_t;
  typedef logic [$clog2(BurstBeats)-1:0] length_t;  // Beats less one, as in AXI.
  typedef logic [RingBits:0] ring_pointer_t;  // In bytes. The top bit tells full from empty.

  // A line that a port has read, or the part of one that its burst covers.
  typedef struct packed {
    logic for_fetch;
    logic whole;  // Its burst has whole lines.
    logic ends_burst;
    flit_set_t flits;
    flit_t [LineFlits-1:0] line;
  } arrival_t;

  typedef struct packed {
    logic   whole;  // The line's upper flit comes along.
    flit_t upper;
    flit_t flit;
  } read_t;

  typedef struct packed {
    logic [FlitBytes-1:0] strobes;
    flit_t data;
  } written_t;

  typedef struct packed {
    queue_set_t waits;
    queue_set_t signals;
    index_t index;
    transfer_t operands;
  } transfer_entry_t;

  // The memory side of a transfer's row. If a line holds two vectors, a row of weights that has
  // whole lines passes by the gearbox, so that the weight buffer takes all that the ports bring.
  typedef struct packed {
    word_t address;
    transfer_row_bytes_t bytes;
    logic whole_lines;
    index_t index;
    completion_t completion;
  } memory_row_t;

  // The buffer side of it. A row of whole lines is described by its even vectors, each twice.
  typedef struct packed {
    transfer_buffer_t buffer;
    transfer_chip_address_t address;
    transfer_chip_vector_step_t vector_step;
    transfer_chip_item_gap_t item_gap;
    transfer_row_bytes_t bytes;
    transfer_item_bytes_t item_bytes;
    logic twice;
    logic [FlitBits-1:0] skip;  // Bytes of the first flit that come before the row.
    completion_t completion;
  } chip_row_t;

  typedef struct packed {
    word_t address;  // In the aperture, and aligned to a beat.
    length_t length;
    logic whole_lines;
    index_t index;
    completion_t completion;
  } burst_t;

  // The bytes of a row that belong to one vector.
  typedef struct packed {
    transfer_buffer_t buffer;
    transfer_chip_address_t address;
    logic [LaneBits:0] bytes;
    logic twice;
    logic [FlitBits-1:0] skip;  // Zero but for a row's first piece.
    logic ends_row;
    completion_t completion;
  } piece_t;

  // Where a gearbox's next piece starts, given where this one ends. A row starts a new flit.
  function automatic ring_pointer_t after_piece(ring_pointer_t piece_end, logic ends_row);
    localparam ring_pointer_t InFlit = ring_pointer_t'(FlitBytes - 1);
    return ends_row ? (piece_end + InFlit) & ~InFlit : piece_end;
  endfunction

  // Compute.

  typedef logic signed [7:0] weight_t;
  typedef logic signed [8:0] centred_t;  // An int8 value less a zero point.
  typedef centred_t [Lanes-1:0] inputs_t;

  typedef logic signed [15+LaneBits:0] dot_t;  // A vector of inputs times one of weights.
  typedef dot_t [Lanes-1:0] dots_t;

  // A centred residual, with a wide one's low byte below it. A narrow one has zeros there.
  localparam int LowBits = WideArithmetic ? 8 : 0;
  typedef logic signed [$bits(centred_t)+LowBits-1:0] residual_t;
  typedef residual_t [Lanes-1:0] residuals_t;

  typedef logic signed [2*$bits(residual_t)-1:0] lane_product_t;
  typedef lane_product_t [Lanes-1:0] lane_products_t;
  typedef logic signed [SquareSumBits-1:0] square_sum_t;

  // What the row unit makes of an output.
  typedef enum logic [1:0] {
    RowNone,
    RowMax,
    RowSum,
    RowNorm
  } row_e;

  // Without the row unit, the opcodes that need it are never dispatched.
  function automatic row_e row_of(header_opcode_t opcode);
    if (!WideArithmetic) return RowNone;
    case (opcode)
      OpcodeRowMax: return RowMax;
      OpcodeRowSum: return RowSum;
      OpcodeRowNorm: return RowNorm;
      default: return RowNone;
    endcase
  endfunction

  // What the second multiplier takes: a residual, or a curve's result.
  localparam int AddendBits = WideArithmetic ? RisingBits + 2 : $bits(residual_t);
  typedef logic signed [AddendBits-1:0] addend_t;
  typedef addend_t [Lanes-1:0] addends_t;

  // A rescaled value has FractionBits below the point, and one more for a wide result to round by.
  // It saturates at twice the largest residual, from where no residual brings it within range.
  localparam int RoundingBits = WideArithmetic ? 1 : 0;
  localparam int TermBits =
      $bits(centred_t) + $bits(channel_rescale_multiplier_t) + 1 + RoundingBits;
  typedef logic signed [TermBits-1:0] term_t;
  typedef term_t [Lanes-1:0] terms_t;

  // The flags of version 2.
  typedef struct packed {
    logic wide_input;
    logic wide_residual;
    logic wide_output;
    logic per_channel;
    logic use_curve;
    logic curve_rises;
  } formats_t;

  // Synthesis may not follow a constant through a queue, so each stage after one applies this.
  function automatic formats_t formats_if_any(formats_t formats);
    return WideArithmetic ? formats : '0;
  endfunction

  // For each of its outputs, a slot reads up to one input vector for each tap of a group. A tap
  // that isn't grouped is tap 0, but in a depthwise conv. An output that is alone is the last.
  localparam int Inputs = Pixels * TapsPerGroup;
  typedef logic [TapsPerGroup-1:0] tap_set_t;
  typedef logic [Inputs-1:0] input_set_t;
  typedef logic [$clog2(Lanes/GroupSlotBytes)-1:0] group_t;  // A group's place in its tile.

  // What a slot's inputs are multiplied by.
  typedef enum logic [2:0] {
    FactorOne,
    FactorTile,
    FactorGroup,
    FactorResidual,
    FactorItself
  } factor_e;

  typedef struct packed {
    header_opcode_t opcode;
    queue_set_t waits;
    queue_set_t signals;
    compute_t operands;
  } compute_entry_t;

  typedef struct packed {
    channel_rescale_multiplier_t multiplier;
    channel_rescale_shift_t shift;
  } rescale_t;

  typedef struct packed {
    compute_output_zero_point_t zero_point;
    compute_output_min_t min;
    compute_output_max_t max;
  } clamp_t;

  // What the output stage needs to know that is the same for all lanes.
  typedef struct packed {
    formats_t formats;
    logic add_residual;
    rescale_t residual_rescale;
    clamp_t clamp;
  } requantization_t;

  // And what it needs to know of each lane.
  typedef struct packed {
    rescale_t residual_rescale;
    compute_output_zero_point_t zero_point;
  } lane_format_t;

  // Wide enough for any position on an axis, and for a negative one to compare as beyond every
  // extent.
  typedef logic [$bits(compute_rows_count_t)+$bits(compute_rows_stride_t):0] position_t;

  // Where one output's first tap is, and its other operands.
  typedef struct packed {
    position_t row;
    position_t col;
    activation_address_t input_address;
    activation_address_t residual_address;
    activation_address_t output_address;
  } origin_t;

  // What goes with an output, or with a pair's second.
  typedef struct packed {
    tile_address_t weight_address;
    tile_address_t channel_address;
    accumulator_address_t accumulator;
    logic ends_block;
    logic completes;  // The instruction.
  } common_t;

  // The outputs that are computed at once.
  typedef struct packed {
    logic paired;
    origin_t [Pixels-1:0] origins;
    common_t common;
  } outputs_t;

  // What becomes of one output once it has been reduced.
  typedef struct packed {
    logic second;  // It has the second place of a pair.
    logic resume;
    logic starts_from_residual;
    logic scales;
    row_e row;
    logic finish;
    logic use_table;
    compute_table_index_t table_index;
    accumulator_address_t accumulator;
    activation_address_t address;
    requantization_t requantization;
    completion_t completion;
  } result_t;

  // The consecutive input vectors of one tap, or one vector for each tap of a group. A run carries
  // all that later stages need of its instruction, so any number of those can be in flight.
  typedef struct packed {
    header_opcode_t opcode;
    queue_set_t waits;
    logic paired;
    input_set_t taps;  // None in an empty run.
    logic ends_output;
    logic in_last_output;  // Of its block.
    compute_depth_t depth;
    compute_input_zero_point_t zero_point;
    compute_residual_zero_point_t residual_zero_point;
    activation_address_t [Inputs-1:0] input_addresses;
    activation_address_t [Pixels-1:0] residual_addresses;
    activation_address_t first_output_address;  // Of a pair.
    tile_address_t weight_address;
    group_t group;
    tile_address_t channel_address;
    result_t result;  // Of the last output.
  } run_t;

  // One step of a reduction.
  typedef struct packed {
    logic valid;
    logic first;  // Forgets the steps before it.
    logic maximum;
    logic low;  // The inputs are the low bytes of wide values, whose high bytes come next.
    logic high;
    logic wide_factor;  // The residual is.
    factor_e factor;
    group_t group;
    input_set_t taps;
  } step_t;

  // What the datapath does with one cycle's reads.
  typedef struct packed {
    logic channel;   // The tile is a channel tile.
    logic residual;  // A residual was read.
    logic last;      // An output ends, with this step or, if it is a pair's second, with the last.
    logic ends_second;
    logic scales;    // The output that ends is scaled by its residual.
    logic empty;     // The step has no input.
    step_t step;
    logic channel_zero_points;  // The inputs' are each channel's own.
    logic per_channel;  // The residual's is.
    logic wide_residual;
    compute_input_zero_point_t zero_point;
    compute_residual_zero_point_t residual_zero_point;
  } slot_t;
endpackage
