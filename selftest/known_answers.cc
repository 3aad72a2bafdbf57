#include "selftest/known_answers.h"

#include <algorithm>
#include <random>
#include <span>
#include <utility>

#include "base/arithmetic.h"
#include "hw/isa/channel_tile.h"
#include "hw/isa/registers.h"
#include "hw/isa/requantize.h"
#include "hw/isa/row.h"
#include "hw/isa/table.h"

namespace ferrule {
namespace {

using isa::Buffer;
using isa::Opcode;

/// Builds a job whose instructions run one after another.
class Job {
 public:
  Job(Opcode subject, std::string name, std::int64_t lanes, std::int64_t output_bytes)
      : lanes_(lanes) {
    answer_ = {.subject = subject, .name = std::move(name), .output = Int8s(output_bytes)};
    answer_.input_address =
        KnownAnswer::output_address + round_up(output_bytes, isa::aperture_alignment_bytes);
  }

  Int8s& output() { return answer_.output; }
  KnownAnswer finish() { return std::move(answer_); }

  /// The same on every machine, since the standard fixes this generator.
  Int8s random(std::int64_t count) {
    Int8s values(count);
    for (std::int8_t& value : values) value = static_cast<std::int8_t>(random_() >> 8);
    return values;
  }

  /// Adds to the input, and gives the address.
  std::int64_t place(const Int8s& values) {
    answer_.input.insert(answer_.input.end(), values.begin(), values.end());
    return answer_.input_address + std::ssize(answer_.input) - std::ssize(values);
  }

  template <typename Operands>
  void add(Opcode opcode, const Operands& operands) {
    isa::Instruction instruction{.opcode = opcode, .operands = operands};
    if (!answer_.program.empty()) {
      answer_.program.back().signal = bit_of(isa::queue_of(opcode));
      instruction.wait = bit_of(isa::queue_of(answer_.program.back().opcode));
    }
    answer_.program.push_back(instruction);
  }

  void load(Buffer buffer, std::int64_t vector, const Int8s& values) {
    add(Opcode::load, dense(buffer, vector, std::ssize(values), place(values)));
  }

  /// Fills the first tiles with what `channel` gives for each index.
  template <typename Function>
  void load_channels(std::int64_t count, const Function& channel) {
    Int8s tiles(count * lanes_);
    for (std::int64_t c = 0; c < count; ++c) {
      isa::encode_channel(channel(c),
                          std::as_writable_bytes(std::span(tiles).subspan(c * lanes_, lanes_)));
    }
    load(Buffer::weights, 0, tiles);
  }

  /// Fills the whole output.
  void store(Buffer buffer, std::int64_t vector) {
    add(Opcode::store, dense(buffer, vector, std::ssize(output()), KnownAnswer::output_address));
  }

 private:
  isa::Transfer dense(Buffer buffer, std::int64_t vector, std::int64_t size_bytes,
                      std::int64_t address) const {
    return {.buffer = buffer,
            .row_bytes = size_bytes,
            .item_bytes = lanes_,
            .memory = {.address = address},
            .chip = {.address = vector}};
  }

  std::int64_t lanes_;
  std::minstd_rand random_;
  KnownAnswer answer_;
};

KnownAnswer whole_buffer(const isa::Hardware& hardware) {
  const std::int64_t size_bytes = hardware.activation_vectors * hardware.lanes;
  Job job(Opcode::load, "fill the activation buffer", hardware.lanes, size_bytes);
  job.output() = job.random(size_bytes);
  job.load(Buffer::activations, 0, job.output());
  job.store(Buffer::activations, 0);
  return job.finish();
}

/// A crop of a three-channel image, at odd addresses, that takes one vector for each pixel.
struct Crop {
  static constexpr std::int64_t planes = 2, rows = 3, pixels = 5, channels = 3;
  static constexpr std::int64_t first = 1, row_step = 19, plane_step = 71;
  static constexpr std::int64_t vectors = planes * rows * pixels, image_bytes = planes * plane_step;

  static isa::Transfer transfer(std::int64_t image_address) {
    return {.planes = planes,
            .rows = rows,
            .row_bytes = pixels * channels,
            .item_bytes = channels,
            .memory = {image_address + first, plane_step, row_step},
            .chip = {.plane_step = rows * pixels, .row_step = pixels}};
  }

  static std::int64_t byte_of(std::int64_t vector) {
    return first + vector / (rows * pixels) * plane_step + vector / pixels % rows * row_step +
           vector % pixels * channels;
  }
};

KnownAnswer load_crop(std::int64_t lanes) {
  Job job(Opcode::load, "unaligned rows, padded to vectors", lanes, Crop::vectors * lanes);
  const Int8s image = job.random(Crop::image_bytes);
  job.load(Buffer::activations, 0, job.random(Crop::vectors * lanes));
  job.add(Opcode::load, Crop::transfer(job.place(image)));
  job.store(Buffer::activations, 0);
  for (std::int64_t vector = 0; vector < Crop::vectors; ++vector) {
    std::copy_n(&image[Crop::byte_of(vector)], Crop::channels, &job.output()[vector * lanes]);
  }
  return job.finish();
}

KnownAnswer load_with_gaps(std::int64_t lanes) {
  constexpr std::int64_t items = 40;
  const std::int64_t item_bytes = 2 * lanes, pitch_bytes = 3 * lanes;
  Job job(Opcode::load, "items with gaps between them", lanes, items * pitch_bytes);
  job.output() = job.random(items * pitch_bytes);
  job.load(Buffer::activations, 0, job.output());
  const Int8s values = job.random(items * item_bytes);
  job.add(Opcode::load, isa::Transfer{.row_bytes = items * item_bytes,
                                      .item_bytes = item_bytes,
                                      .memory = {job.place(values)},
                                      .chip = {.item_gap = 1}});
  job.store(Buffer::activations, 0);
  for (std::int64_t item = 0; item < items; ++item) {
    std::copy_n(&values[item * item_bytes], item_bytes, &job.output()[item * pitch_bytes]);
  }
  return job.finish();
}

KnownAnswer store_crop(std::int64_t lanes) {
  Job job(Opcode::store, "unaligned rows, sparing their neighbours", lanes, Crop::image_bytes);
  const Int8s vectors = job.random(Crop::vectors * lanes);
  job.load(Buffer::activations, 0, vectors);
  job.add(Opcode::store, Crop::transfer(KnownAnswer::output_address));
  for (std::int64_t vector = 0; vector < Crop::vectors; ++vector) {
    std::copy_n(&vectors[vector * lanes], Crop::channels, &job.output()[Crop::byte_of(vector)]);
  }
  return job.finish();
}

/// A conv or pool over a 5x5 image of 2 x lanes channels, by 3x3 windows with stride 2 and padding
/// 1, which gives a 3x3 image of as many channels. Images are NHWC.
class SampleLayer {
 public:
  static constexpr std::int64_t side = 5, taps = 3, stride = 2, padding = 1, output_side = 3;
  static constexpr std::int64_t blocks = 2, output_pixels = output_side * output_side;
  static constexpr std::int64_t tiles_per_block = taps * taps * blocks;

  /// Loads everything that the layer reads.
  SampleLayer(Job& job, Opcode opcode, std::int64_t lanes)
      : opcode_(opcode),
        lanes_(lanes),
        image_(job.random(side * side * channels())),
        residual_(job.random(output_pixels * channels())),
        weights_(job.random(blocks * tiles_per_block * lanes * lanes)) {
    job.load_channels(channels(), [&](std::int64_t c) { return channel(c); });
    job.load(Buffer::weights, blocks * lanes, weights_);
    job.load(Buffer::activations, 0, image_);
    job.load(Buffer::activations, residual_vector, residual_);
  }

  /// Adds the residual, and requantizes to `output_vector` onwards.
  isa::Compute compute() const {
    const bool is_conv = opcode_ == Opcode::gemm;
    const isa::Axis axis{output_side, taps, stride, 1, padding, side};
    return {.blocks = blocks,
            .depth = is_conv ? blocks : 1,
            .rows = axis,
            .cols = axis,
            // The first tap lies before the image, so its address wraps.
            .input = {ring - padding * (side + 1) * blocks, is_conv ? 0 : 1, stride * side * blocks,
                      stride * blocks},
            .tap_row_step = side * blocks,
            .tap_col_step = blocks,
            .input_zero_point = input_zero_point,
            .weights = {blocks, tiles_per_block},
            .channels = {0, 1},
            .add_residual = true,
            .residual = {residual_vector, 1, output_side * blocks, blocks},
            .residual_zero_point = residual_zero_point,
            .residual_multiplier = residual_rescale.multiplier,
            .residual_shift = residual_rescale.shift,
            .output = {output_vector, 1, output_side * blocks, blocks},
            .output_zero_point = output_zero_point,
            .output_min = output_min,
            .output_max = output_max};
  }

  std::int64_t channels() const { return blocks * lanes_; }

  /// Factors that spread the results over most of eight bits.
  isa::Channel channel(std::int64_t c) const {
    std::int64_t shift = 8;
    if (opcode_ == Opcode::sum) shift = 10;
    if (opcode_ == Opcode::depthwise) shift = 16;
    if (opcode_ == Opcode::gemm) shift = 18;
    return {.bias = 7 * c - 90, .rescale = {30'000 + 431 * c, shift}};
  }

  /// Before the bias.
  std::int32_t reduce(std::int64_t pixel, std::int64_t c) const {
    std::int32_t result = opcode_ == Opcode::max ? -256 : 0;
    for (std::int64_t tap = 0; tap < taps * taps; ++tap) {
      const std::int64_t y = pixel / output_side * stride + tap / taps - padding;
      const std::int64_t x = pixel % output_side * stride + tap % taps - padding;
      if (y < 0 || y >= side || x < 0 || x >= side) continue;
      const auto input = [&](std::int64_t k) -> std::int32_t {
        return image_[(y * side + x) * channels() + k] - input_zero_point;
      };
      if (opcode_ == Opcode::max) result = std::max(result, input(c));
      if (opcode_ == Opcode::sum) result += input(c);
      if (opcode_ == Opcode::depthwise) {
        const isa::TapPlace place = isa::depthwise_place(tap / taps, tap % taps, taps, lanes_);
        result += input(c) * weight(c, place.tile, place.byte);
      }
      for (std::int64_t k = 0; opcode_ == Opcode::gemm && k < channels(); ++k) {
        result += input(k) * weight(c, tap * blocks + k / lanes_, k % lanes_);
      }
    }
    return result;
  }

  std::int8_t requantize(std::int64_t pixel, std::int64_t c) const {
    const auto sum = static_cast<std::int32_t>(reduce(pixel, c) + channel(c).bias);
    const std::int32_t residual = residual_[pixel * channels() + c] - residual_zero_point;
    return static_cast<std::int8_t>(
        isa::requantize(channel(c).rescale.term(sum) + residual_rescale.term(residual),
                        output_zero_point, output_min, output_max));
  }

  static constexpr std::int64_t output_vector = 256;

 private:
  static constexpr std::int64_t residual_vector = 128, ring = 1 << 16;
  static constexpr std::int32_t input_zero_point = -3, residual_zero_point = 5;
  static constexpr std::int32_t output_zero_point = -9, output_min = -100, output_max = 110;
  static constexpr isa::Rescale residual_rescale{40'000, 9};

  /// From output channel c's vector in one of its block's tiles.
  std::int32_t weight(std::int64_t c, std::int64_t tile, std::int64_t byte) const {
    return weights_[((c / lanes_ * tiles_per_block + tile) * lanes_ + c % lanes_) * lanes_ + byte];
  }

  Opcode opcode_;
  std::int64_t lanes_;
  Int8s image_, residual_, weights_;
};

KnownAnswer whole_layer(Opcode opcode, std::string name, std::int64_t lanes) {
  Job job(opcode, std::move(name), lanes, SampleLayer::output_pixels * SampleLayer::blocks * lanes);
  const SampleLayer layer(job, opcode, lanes);
  job.add(opcode, layer.compute());
  job.store(Buffer::activations, SampleLayer::output_vector);
  for (std::int64_t i = 0; i < std::ssize(job.output()); ++i) {
    job.output()[i] = layer.requantize(i / layer.channels(), i % layer.channels());
  }
  return job.finish();
}

KnownAnswer accumulated_conv(std::int64_t lanes) {
  const std::int64_t count = SampleLayer::blocks * SampleLayer::output_pixels * lanes;
  Job job(Opcode::gemm, "resumed sums, stored as int32", lanes, 4 * count);
  const SampleLayer layer(job, Opcode::gemm, lanes);
  isa::Compute compute = layer.compute();
  compute.finish = compute.add_residual = false;
  job.add(Opcode::gemm, compute);
  compute.resume = true;
  job.add(Opcode::gemm, compute);
  job.store(Buffer::accumulators, 0);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t pixel = i / lanes % SampleLayer::output_pixels;
    const std::int64_t c = i / lanes / SampleLayer::output_pixels * lanes + i % lanes;
    const std::int64_t sum = layer.channel(c).bias + 2 * std::int64_t{layer.reduce(pixel, c)};
    for (int byte = 0; byte < 4; ++byte) {
      job.output()[4 * i + byte] = static_cast<std::int8_t>(sum >> 8 * byte);
    }
  }
  return job.finish();
}

KnownAnswer product_through_table(std::int64_t lanes) {
  constexpr std::int64_t vectors = 32;
  constexpr isa::Channel channel{.bias = 100, .rescale = {50'000, 14}};
  const std::int64_t count = vectors * lanes;
  Job job(Opcode::multiply, "elementwise product, then a table", lanes, count);
  const Int8s a = job.random(count), b = job.random(count);
  const Int8s tables = job.random(isa::table_count * isa::table_bytes);
  job.load_channels(lanes, [&](std::int64_t) { return channel; });
  job.load(Buffer::tables, 0, tables);
  job.load(Buffer::activations, 0, a);
  job.load(Buffer::activations, vectors, b);
  job.add(Opcode::multiply, isa::Compute{.cols = {.count = vectors},
                                         .input = {.col_step = 1},
                                         .input_zero_point = 4,
                                         .residual = {.address = vectors, .col_step = 1},
                                         .residual_zero_point = -6,
                                         .output = {.address = 2 * vectors, .col_step = 1},
                                         .use_table = true,
                                         .table_index = 1});
  job.store(Buffer::activations, 2 * vectors);
  for (std::int64_t i = 0; i < count; ++i) {
    const auto sum = static_cast<std::int32_t>((a[i] - 4) * (b[i] + 6) + channel.bias);
    const std::int32_t rounded = isa::requantize(channel.rescale.term(sum), 0, -128, 127);
    job.output()[i] = tables[isa::table_bytes + rounded + 128];
  }
  return job.finish();
}

/// Wide values lie in two vectors, low bytes first.
Int8s in_two_vectors(const std::vector<std::int32_t>& values, std::int64_t lanes) {
  Int8s bytes(2 * values.size());
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    const std::int64_t low = i / lanes * 2 * lanes + i % lanes;
    bytes[low] = static_cast<std::int8_t>(values[i] + isa::low_byte_zero_point);
    bytes[low + lanes] = static_cast<std::int8_t>(values[i] >> 8);
  }
  return bytes;
}

/// A 1x1 conv of wide values. Its sums pass through a curve or gain a wide residual, and are then
/// rounded to a format for each channel.
KnownAnswer wide_conv(std::int64_t lanes, bool uses_curve) {
  constexpr std::int64_t pixels = 24, residual_vector = 63, output_vector = 129;
  const std::int64_t count = pixels * lanes;
  Job job(Opcode::gemm,
          uses_curve ? "16-bit conv, then a curve" : "16-bit conv with a 16-bit residual", lanes,
          2 * count);
  const auto random_wide = [&](std::int64_t size) {
    std::vector<std::int32_t> values;
    values.reserve(size);
    const Int8s bytes = job.random(2 * size);
    for (std::int64_t i = 0; i < size; ++i)
      values.push_back(256 * bytes[2 * i] + bytes[2 * i + 1] + 128);
    return values;
  };
  const std::vector<std::int32_t> x = random_wide(count), y = random_wide(count),
                                  ends = random_wide(2 * isa::curve_segments);
  const Int8s weights = job.random(lanes * lanes);
  const auto channel = [](std::int64_t c) {
    return isa::Channel{999 * c, {30'000 + 431 * c, 23 + c % 4}, 0, c - 9,
                        5 - c,   {20'000 + 997 * c, 8}};
  };
  Int8s curve;
  for (const std::int32_t end : ends)
    curve.insert(curve.end(), {static_cast<std::int8_t>(end), static_cast<std::int8_t>(end >> 8)});
  job.load_channels(lanes, channel);
  job.load(Buffer::weights, lanes, weights);
  job.load(Buffer::tables, isa::curve_bytes / lanes, curve);
  job.load(Buffer::activations, 0, in_two_vectors(x, lanes));
  job.load(Buffer::activations, residual_vector, in_two_vectors(y, lanes));
  job.add(Opcode::gemm, isa::Compute{.cols = {.count = pixels},
                                     .input = {.col_step = 2},
                                     .input_zero_point = 3,
                                     .weights = {1},
                                     .add_residual = !uses_curve,
                                     .residual = {.address = residual_vector, .col_step = 2},
                                     .output = {.address = output_vector, .col_step = 2},
                                     .table_index = 1,
                                     .wide_input = true,
                                     .wide_residual = true,
                                     .wide_output = true,
                                     .per_channel = true,
                                     .use_curve = uses_curve,
                                     .curve_rises = true});
  job.store(Buffer::activations, output_vector);

  std::vector<std::int32_t> results;
  for (std::int64_t i = 0; i < count; ++i) {
    const isa::Channel own = channel(i % lanes);
    auto sum = static_cast<std::int32_t>(own.bias);
    for (std::int64_t k = 0; k < lanes; ++k)
      sum += weights[i % lanes * lanes + k] * (x[i / lanes * lanes + k] - 3 * 256);
    std::int64_t first = own.rescale.wide_term(sum);
    auto second = static_cast<std::int32_t>(y[i] - 256 * own.residual_zero_point);
    if (uses_curve) {
      const std::int32_t argument =
          isa::requantize_wide(std::exchange(first, 0), 0, -32768, isa::largest_argument(true));
      second = isa::follow_curve(argument, [&](std::size_t segment) {
        return std::pair(ends[2 * segment], ends[2 * segment + 1]);
      });
    }
    results.push_back(isa::requantize_wide(first + (own.residual_rescale.wide_term(second) >> 8),
                                           static_cast<std::int32_t>(256 * own.output_zero_point),
                                           -32768, 32767));
  }
  job.output() = in_two_vectors(results, lanes);
  return job.finish();
}

/// Rows of wide values. Each gives one value, which is then added to the row or scales it.
KnownAnswer rows(Opcode opcode, std::string name, std::int64_t lanes) {
  constexpr std::int64_t count = 9, blocks = 3, vectors = 2 * count * blocks;
  const bool is_max = opcode == Opcode::row_max;
  const std::int64_t length = blocks * lanes;
  Job job(opcode, std::move(name), lanes, vectors * lanes);
  const Int8s bytes = job.random(count * length);
  std::vector<std::int32_t> x(count * length);
  for (std::int64_t i = 0; i < std::ssize(x); ++i) x[i] = (bytes[i] + 100) << (i / length % 7);

  const isa::Rescale rescale = is_max ? isa::to_rescale(1.0 / 256) : isa::Rescale{40'000, 0};
  job.load_channels(lanes, [&](std::int64_t) { return isa::Channel{.rescale = rescale}; });
  job.load(Buffer::activations, 0, in_two_vectors(x, lanes));
  job.add(opcode, isa::Compute{.depth = blocks,
                               .cols = {.count = count},
                               .input = {.col_step = 2 * blocks},
                               .output = {.address = 2 * vectors, .col_step = 2},
                               .wide_input = true,
                               .wide_output = true});
  job.add(Opcode::sum,
          isa::Compute{.blocks = blocks,
                       .cols = {.count = count},
                       .input = {.block_step = 2, .col_step = 2 * blocks},
                       .residual = {.address = 2 * vectors, .col_step = 2},
                       .output = {.address = vectors, .block_step = 2, .col_step = 2 * blocks},
                       .wide_input = true,
                       .wide_residual = true,
                       .wide_output = true,
                       .start_from_residual = is_max,
                       .scale_by_residual = !is_max});
  job.store(Buffer::activations, vectors);

  for (std::int64_t first = 0; first < count * length; first += length) {
    const auto row = std::span(x).subspan(first, length);
    const std::int32_t largest = std::ranges::max(row);
    std::int64_t total = 0;
    for (const std::int64_t value : row)
      total += opcode == Opcode::row_norm ? value * value : value;
    const isa::Rescale own = scaled(rescale, isa::inverse_of(total, opcode == Opcode::row_norm));
    for (std::int32_t& value : row) {
      value =
          is_max ? value - largest : isa::requantize_wide(own.wide_term(value), 0, -32768, 32767);
    }
  }
  job.output() = in_two_vectors(x, lanes);
  return job.finish();
}

}  // namespace

std::vector<KnownAnswer> known_answers(const isa::Hardware& hardware) {
  const std::int64_t lanes = hardware.lanes;
  std::vector<KnownAnswer> answers = {
      whole_buffer(hardware),
      load_crop(lanes),
      store_crop(lanes),
      whole_layer(Opcode::gemm, "padded, strided conv with a residual", lanes),
      accumulated_conv(lanes),
      whole_layer(Opcode::depthwise, "depthwise conv", lanes),
      product_through_table(lanes),
      whole_layer(Opcode::max, "max pool", lanes),
      whole_layer(Opcode::sum, "average pool", lanes)};
  if (hardware.isa >= 2) {
    answers.insert(answers.end(),
                   {load_with_gaps(lanes), wide_conv(lanes, false), wide_conv(lanes, true),
                    rows(Opcode::row_max, "rows less their maxima", lanes),
                    rows(Opcode::row_sum, "rows over their sums", lanes),
                    rows(Opcode::row_norm, "rows over their norms", lanes)});
  }
  return answers;
}

}  // namespace ferrule
