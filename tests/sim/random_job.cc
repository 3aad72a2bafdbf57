#include "tests/sim/random_job.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>

#include "base/arithmetic.h"
#include "hw/isa/channel_tile.h"
#include "hw/isa/table.h"
#include "tests/sim/chooser.h"
#include "tests/sim/footprint.h"

namespace ferrule::testing {
namespace {

using isa::Buffer;
using isa::Opcode;
using std::int64_t;

constexpr int instructions = 150;
constexpr int64_t data_bytes = 48 << 10;   // What loads read, from address 0.
constexpr int64_t shared_bytes = 1 << 10;  // Its start, which stores write too.
constexpr int64_t channel_tiles = 4;       // For each scale.
constexpr int64_t pooled_channels = 256;
constexpr int64_t max_steps = 3000;  // Of one compute instruction.

constexpr int64_t max_chip = isa::largest(isa::transfer_fields, "chip.address");
constexpr int64_t max_vector = isa::largest(isa::compute_fields, "input.address");
constexpr int64_t max_tile = isa::largest(isa::compute_fields, "weights.address");

/// Products are far larger than pooled values, so each kind has its own channels and accumulators.
struct Scale {
  double factor, bias;
  Region channels, accumulators;
  int64_t pool_address = 0;  ///< Of `pooled_channels` vectors in memory.
};

class Generator : Chooser {
 public:
  Generator(const isa::Hardware& hardware, std::uint32_t seed)
      : Chooser(seed),
        hardware_(hardware),
        lanes_(hardware.lanes),
        short_share_(pick({0.1, 0.4, 0.9})),
        activations_(make_region(hardware.activation_vectors / 4, 256)),
        tiles_(make_region(hardware.weight_tiles / 2, 80)) {
    const Region accumulators = make_region(hardware.accumulators, 160);
    const int64_t half = accumulators.length / 2;
    scales_ = {
        Scale{1.0 / 1500, 20000, tiles_.part(0, channel_tiles), accumulators.part(0, half)},
        Scale{0.15, 100, tiles_.part(channel_tiles, channel_tiles), accumulators.part(half, half)}};
    // Wide inputs give sums that are 256 times as large, so a job's channels suit one width.
    mostly_wide_ = hardware.has_wide_arithmetic() && chance(0.5);
    for (Scale& scale : scales_) {
      scale.factor /= mostly_wide_ ? 256 : 1;
      scale.bias *= mostly_wide_ ? 256 : 1;
    }
  }

  Job generate() && {
    place_random(data_bytes);
    fill_buffers();
    for (int i = 0; i < instructions; ++i) {
      if (!unstored_.empty() && chance(0.3)) {
        store(unstored_.front());
        unstored_.pop_front();
      } else if (chance(0.5)) {
        add_compute();
      } else {
        add_transfer();
      }
    }
    store_buffers();
    add_tokens(hardware_, job_.program);
    return std::move(job_);
  }

 private:
  int64_t place_random(int64_t size) {
    return job_.place(random_values(size, between(0, 0xffffffff)));
  }

  void add(Opcode opcode, const decltype(isa::Instruction::operands)& operands) {
    job_.program.push_back({.opcode = opcode, .operands = operands});
  }

  isa::Rescale rescale_near(double factor) {
    return isa::to_rescale(factor * std::exp2(3 * fraction() - 1.5));
  }

  /// Mostly channels that suit the scale, with junk in the unused bits; a few are all junk.
  void place_channels(Scale& scale) {
    scale.pool_address = place_random(pooled_channels * lanes_);
    for (int64_t i = 0; i < pooled_channels; ++i) {
      if (chance(0.08)) continue;
      isa::Channel channel{std::llround(scale.bias * (2 * fraction() - 1)),
                           rescale_near(scale.factor)};
      int bits = isa::total_bits(isa::channel_fields);
      if (hardware_.has_wide_arithmetic()) {
        channel = {channel.bias,       channel.rescale,  between(-128, 127),
                   between(-128, 127), between(-50, 50), rescale_near(0.25)};
        bits = isa::channel_format_bit + isa::total_bits(isa::channel_format_fields);
      }
      const auto bytes = std::as_writable_bytes(
          std::span(job_.memory).subspan(scale.pool_address + i * lanes_, bits / 8 + 1));
      const std::byte junk = bytes.back() >> bits % 8 << bits % 8;
      isa::encode_channel(channel, bytes);
      bytes.back() |= junk;
    }
  }

  /// All of a region of a buffer of `size` vectors.
  isa::Transfer whole(Buffer buffer, const Region& region, int64_t size) const {
    isa::Transfer transfer = row(buffer, 0, region.origin & max_chip, region.length * lanes_);
    transfer.rows = size / region.period;
    transfer.chip.row_step = region.period & max_chip;
    return transfer;
  }

  void fill_buffers() {
    const int64_t weight_vectors = hardware_.weight_tiles * lanes_;
    for (isa::Transfer load :
         {whole(Buffer::activations, activations_, hardware_.activation_vectors),
          whole(Buffer::weights, tiles_.scaled(lanes_), weight_vectors)}) {
      load.memory = {.address = place_random(load.rows * load.row_bytes),
                     .row_step = load.row_bytes};
      add(Opcode::load, load);
    }
    const int64_t all_tables = hardware_.vectors_in(Buffer::tables) * lanes_;
    add(Opcode::load, row(Buffer::tables, place_random(all_tables), 0, all_tables));
    for (Scale& scale : scales_) {
      place_channels(scale);
      isa::Transfer load = whole(Buffer::weights, scale.channels.scaled(lanes_), weight_vectors);
      load.memory = {.address = scale.pool_address, .row_step = load.row_bytes};
      add(Opcode::load, load);
      add(Opcode::sum,
          isa::Compute{.cols = {.count = scale.accumulators.length},
                       .input = {.address = activations_.origin, .col_step = 1},
                       .channels = {scale.channels.origin},
                       .finish = false,
                       .accumulator_address = scale.accumulators.origin % hardware_.accumulators});
    }
  }

  void store_buffers() {
    store(whole(Buffer::activations, activations_, hardware_.activation_vectors));
    for (const Scale& scale : scales_) {
      const Region vectors = scale.accumulators.scaled(isa::vectors_per_accumulator);
      store(whole(Buffer::accumulators, vectors, vectors.period));
    }
  }

  /// Stores to fresh memory, with gaps in which a stray write would show.
  void store(isa::Transfer transfer) {
    auto& memory = transfer.memory;
    memory.row_step = transfer.row_bytes + pick<int64_t>({0, 0, between(1, 20)});
    memory.plane_step = transfer.rows * memory.row_step + pick<int64_t>({0, between(1, 20)});
    place_random(chance(0.5) ? floor_modulo(-std::ssize(job_.memory), lanes_) : between(0, 20));
    memory.address = place_random(transfer.planes * memory.plane_step);
    add(Opcode::store, transfer);
  }

  /// Puts the rows anywhere in the first `size` bytes, overlapping or not. False if they don't fit.
  bool place_in_memory(isa::Transfer& transfer, int64_t size) {
    auto& memory = transfer.memory;
    const auto step = [&](int64_t count, int64_t dense) {
      if (count == 1) return between(0, isa::largest(isa::transfer_fields, "memory.row_step"));
      return pick({dense, dense + between(1, 40), between(0, size / count)});
    };
    memory.row_step = step(transfer.rows, transfer.row_bytes);
    int64_t span = (transfer.rows - 1) * memory.row_step + transfer.row_bytes;
    memory.plane_step = step(transfer.planes, span);
    span += (transfer.planes - 1) * memory.plane_step;
    if (span > size) return false;
    memory.address = between(0, size - span);
    if (chance(0.4)) memory.address -= memory.address % lanes_;
    return true;
  }

  isa::Transfer random_transfer(Buffer buffer, const Region& region) {
    isa::Transfer t{.buffer = buffer};
    t.item_bytes = pick({lanes_, lanes_ * between(2, 4), between(1, lanes_), between(1, 4 * lanes_),
                         between(1, isa::largest(isa::transfer_fields, "item_bytes"))});
    const int64_t unit = std::min(t.item_bytes, 4 * lanes_);
    if (chance(short_share_)) {
      t.row_bytes = between(1, unit);
    } else if (chance(0.1)) {
      t.row_bytes = between(1, unit);
      (chance(0.5) ? t.rows : t.planes) = between(1, 70);
    } else {
      t.row_bytes = unit * pick({between(1, 4), between(1, 40)});
      if (chance(0.3)) t.row_bytes -= between(0, unit - 1);
      t.rows = between(1, 4);
      t.planes = between(1, 3);
    }
    const int64_t vectors = t.row_bytes / t.item_bytes * ceil_divide(t.item_bytes, lanes_) +
                            ceil_divide(t.row_bytes % t.item_bytes, lanes_);
    std::vector<Loop> loops = {{t.rows, &t.chip.row_step}, {t.planes, &t.chip.plane_step}};
    const bool dense = vectors <= region.length && chance(0.6);
    if (!dense) loops.push_back({vectors, &t.chip.vector_step});
    int64_t run = dense ? vectors : 1;
    if (dense && hardware_.isa >= 2 && chance(0.4)) {
      const int64_t gaps = (t.row_bytes - 1) / t.item_bytes;
      t.chip.item_gap = between(0, gaps == 0 ? max_chip : (region.length - vectors) / gaps);
      run += gaps * t.chip.item_gap;
    }
    t.chip.address = lay_out(region, loops, run, chance(0.9), max_chip);
    return t;
  }

  /// Hardware with lines of two vectors has a path of its own for weights that fill them.
  void align_to_lines(isa::Transfer& transfer) const {
    const int64_t line = hardware_.line_bytes();
    if (transfer.item_bytes != lanes_ || transfer.row_bytes < line) return;
    for (int64_t* bytes :
         {&transfer.row_bytes, &transfer.memory.address, &transfer.memory.row_step})
      *bytes -= *bytes % line;
  }

  void add_transfer() {
    const Scale& scale = scales_.at(between(0, 1));
    if (chance(0.1)) return reload_channels(scale);
    const bool is_load = chance(0.65);
    Buffer buffer = Buffer::activations;
    Region region = activations_;
    if (chance(0.35)) {
      buffer = is_load ? Buffer::weights : Buffer::accumulators;
      region =
          is_load ? tiles_.part(2 * channel_tiles, tiles_.length - 2 * channel_tiles).scaled(lanes_)
                  : scale.accumulators.scaled(isa::vectors_per_accumulator);
    }
    if (is_load && chance(0.1)) {
      buffer = Buffer::tables;
      region = make_region(hardware_.vectors_in(buffer), hardware_.vectors_in(buffer));
    }
    isa::Transfer transfer = random_transfer(buffer, region);
    if (!is_load && chance(0.5)) return store(transfer);
    const int64_t size = is_load && chance(0.7) ? data_bytes : shared_bytes;
    while (!place_in_memory(transfer, size)) transfer = random_transfer(buffer, region);
    if (hardware_.ports > 1 && chance(0.3)) align_to_lines(transfer);
    add(is_load ? Opcode::load : Opcode::store, transfer);
  }

  /// Replaces some vectors of the channel tiles.
  void reload_channels(const Scale& scale) {
    isa::Transfer load = row(Buffer::weights, 0, 0, pick({lanes_, int64_t{8}}));
    load.rows = between(1, 2 * lanes_);
    load.memory = {.address = scale.pool_address + lanes_ * between(0, pooled_channels - load.rows),
                   .row_step = lanes_};
    load.chip.address = lay_out(scale.channels.scaled(lanes_), {{load.rows, &load.chip.row_step}},
                                1, true, max_chip);
    add(Opcode::load, load);
  }

  /// Usually a few taps at the edges are skipped; sometimes none, most or all.
  void choose_padding(isa::Axis& axis) {
    const bool wide = chance(0.1);
    axis.stride = wide ? between(0, 63) : between(0, 2);
    axis.dilation = wide ? between(0, 63) : between(0, 2);
    const int64_t reach = (axis.count - 1) * axis.stride + (axis.taps - 1) * axis.dilation;
    const int64_t most =
        chance(0.1) ? reach + 1
                    : std::min(reach, (axis.taps - 1) / 2 * axis.dilation + between(0, 3) / 3);
    axis.padding = std::min(between(0, most), isa::largest(isa::compute_fields, "rows.padding"));
    if (chance(0.2)) return;  // The extent stays any number.
    axis.extent = std::clamp<int64_t>(reach + 1 - axis.padding - between(0, most), 0,
                                      isa::largest(isa::compute_fields, "rows.extent"));
  }

  void choose_loops(Opcode opcode, isa::Compute& op) {
    const bool is_short = chance(short_share_);
    const bool has_long_loop = !is_short && chance(0.2);
    const auto count = [&](int64_t most) {
      return is_short || has_long_loop ? pick({1, 1, 1, 2}) : between(1, most);
    };
    op.blocks = count(6);
    op.depth = count(4);
    for (isa::Axis* axis : {&op.rows, &op.cols}) {
      axis->count = count(7);
      axis->taps = count(3);
    }
    if (opcode == Opcode::depthwise || (opcode == Opcode::row_sum && chance(0.5))) {
      if (chance(0.8)) op.depth = 1;
      if (chance(0.7)) op.cols.taps = between(1, 8);
    }
    if (has_long_loop) {
      const std::string_view name = pick<std::string_view>(
          {"blocks", "depth", "rows.count", "rows.taps", "cols.count", "cols.taps"});
      const auto& field =
          *std::ranges::find(isa::compute_fields, name, &isa::Field<isa::Compute>::name);
      field.set(op, between(1, chance(0.7) ? 80 : field.max()));
    }
    choose_padding(op.rows);
    choose_padding(op.cols);
  }

  void lay_out_walk(const isa::Compute& op, isa::Walk& walk, bool is_wide, bool nested) {
    walk.address = lay_out(activations_,
                           {{op.cols.count, &walk.col_step},
                            {op.rows.count, &walk.row_step},
                            {op.blocks, &walk.block_step}},
                           isa::vectors_per_value(is_wide), nested, max_vector);
  }

  void choose_output_stage(isa::Compute& op) {
    lay_out_walk(op, op.output, op.wide_output, chance(0.95));
    op.use_table = chance(0.3);
    if ((op.add_residual || op.use_curve) && chance(0.9)) {
      const isa::Rescale rescale = rescale_near(0.25);
      op.residual_multiplier = rescale.multiplier;
      op.residual_shift = rescale.shift;
    }
    if (chance(0.05)) return;  // Any zero point and limits, even crossed ones.
    op.output_zero_point = between(-50, 50);
    op.output_min = chance(0.6) ? -128 : between(-128, -40);
    op.output_max = chance(0.6) ? 127 : between(40, 127);
  }

  /// Nothing if its loops don't fit. Fields that the instruction doesn't use hold junk.
  std::optional<isa::Compute> random_compute(Opcode opcode) {
    const Scale& scale =
        scales_.at(lanewise(opcode) == Opcode::max || lanewise(opcode) == Opcode::sum ? 1 : 0);
    isa::Compute op;
    for (const auto& field : isa::compute_fields) {
      if (field.version <= hardware_.isa) field.set(op, between(field.min(), field.max()));
    }
    if (hardware_.has_wide_arithmetic()) {
      op.wide_input = chance(mostly_wide_ ? 0.9 : 0.1);
      op.use_curve = chance(0.3);
      op.start_from_residual = chance(0.1);
      op.scale_by_residual = chance(0.15);
    }
    choose_loops(opcode, op);
    op.resume = chance(0.3);
    op.finish = chance(0.7);
    const int64_t outputs = op.blocks * op.rows.count * op.cols.count;
    const int64_t steps = op.rows.taps * op.cols.taps * op.depth;
    const int64_t tap_vectors = op.depth * isa::vectors_per_value(op.wide_input);
    if (outputs * steps > max_steps || tap_vectors > activations_.length) return {};

    const bool shares_inputs = opcode == Opcode::gemm && chance(0.8);
    std::vector<Loop> loops = {{op.cols.taps, &op.tap_col_step},
                               {op.cols.count, &op.input.col_step},
                               {op.rows.taps, &op.tap_row_step},
                               {op.rows.count, &op.input.row_step}};
    op.input.block_step = 0;
    if (!shares_inputs) loops.push_back({op.blocks, &op.input.block_step});
    op.input.address = lay_out(activations_, loops, tap_vectors, chance(0.1), max_vector);
    op.channels.address =
        lay_out(scale.channels, {{op.blocks, &op.channels.block_step}}, 1, true, max_tile);
    if (opcode == Opcode::gemm || opcode == Opcode::depthwise) {
      const isa::TapPlace last =
          isa::depthwise_place(op.rows.taps - 1, op.cols.taps - 1, op.cols.taps, lanes_);
      const int64_t tiles = opcode == Opcode::gemm ? steps : last.tile + 1;
      if (tiles > tiles_.length && tiles_.length < tiles_.period) return {};
      op.weights.address =
          lay_out(tiles_, {{op.blocks, &op.weights.block_step}}, tiles, chance(0.7), max_tile);
    }
    if (op.resume || !op.finish) {
      if (outputs > scale.accumulators.length) return {};
      op.accumulator_address = lay_out(scale.accumulators, {}, outputs, true,
                                       isa::largest(isa::compute_fields, "accumulator_address"));
    }
    if (op.finish) choose_output_stage(op);
    if (reads_residual(opcode, op)) {
      lay_out_walk(op, op.residual, op.wide_residual, chance(0.5));
      if (op.finish && op.wide_residual == op.wide_output && chance(0.3)) op.residual = op.output;
    }
    return op;
  }

  void add_compute() {
    const Opcode opcode =
        hardware_.has_wide_arithmetic() && chance(0.2)
            ? pick({Opcode::row_max, Opcode::row_sum, Opcode::row_norm})
            : pick({Opcode::gemm, Opcode::gemm, Opcode::gemm, Opcode::max, Opcode::sum,
                    Opcode::depthwise, Opcode::depthwise, Opcode::multiply});
    std::optional<isa::Compute> op;
    while (!op || races_with_itself(hardware_, {.opcode = opcode, .operands = *op})) {
      op = random_compute(opcode);
    }
    add(opcode, *op);
    if (op->finish) {
      const isa::Walk& walk = op->output;
      for (int64_t byte = 0; byte < isa::vectors_per_value(op->wide_output); ++byte) {
        unstored_.push_back(
            {.planes = op->blocks,
             .rows = op->rows.count,
             .row_bytes = op->cols.count * lanes_,
             .item_bytes = lanes_,
             .chip = {walk.address + byte, walk.block_step, walk.row_step, walk.col_step}});
      }
    } else {
      constexpr int64_t unit = isa::vectors_per_accumulator;
      unstored_.push_back(row(Buffer::accumulators, 0, op->accumulator_address * unit,
                              op->blocks * op->rows.count * op->cols.count * unit * lanes_));
    }
  }

  isa::Hardware hardware_;
  int64_t lanes_;
  double short_share_;  ///< Of instructions that take a cycle or two.
  bool mostly_wide_ = false;
  Region activations_, tiles_;
  std::array<Scale, 2> scales_;
  std::deque<isa::Transfer> unstored_;  ///< The chip's side of recent results.
  Job job_;
};

}  // namespace

Job random_job(const isa::Hardware& hardware, std::uint32_t seed) {
  return Generator(hardware, seed).generate();
}

}  // namespace ferrule::testing
