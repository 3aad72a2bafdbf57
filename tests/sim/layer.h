#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "hw/isa/channel_tile.h"
#include "tests/sim/job.h"

namespace ferrule::testing {

using Sums = std::vector<std::int32_t>;

/// Builds a job that loads operands, computes and stores one result.
class Layer {
 public:
  explicit Layer(Accelerator& device) : device_(device), lanes_(device.hardware().lanes) {}

  void load_inputs(std::int64_t vector, const Values& values,
                   std::optional<std::int64_t> item_bytes = {}) {
    job_.then(isa::Opcode::load, row(isa::Buffer::activations, job_.place(values), vector,
                                     std::ssize(values), item_bytes));
  }

  void load_tiles(std::int64_t tile, const Values& values) {
    job_.then(isa::Opcode::load,
              row(isa::Buffer::weights, job_.place(values), tile * lanes_, std::ssize(values)));
  }

  void load_tables(const Values& values) {
    job_.then(isa::Opcode::load,
              row(isa::Buffer::tables, job_.place(values), 0, std::ssize(values)));
  }

  /// Repeats the channels to fill whole tiles.
  void load_channels(std::int64_t tile, const std::vector<isa::Channel>& channels) {
    Values bytes(std::max(std::ssize(channels), lanes_) * lanes_);
    for (std::size_t o = 0; o < bytes.size() / lanes_; ++o) {
      isa::encode_channel(channels[o % channels.size()],
                          std::as_writable_bytes(std::span(bytes).subspan(o * lanes_, lanes_)));
    }
    load_tiles(tile, bytes);
  }

  void compute(isa::Opcode opcode, const isa::Compute& operands) { job_.then(opcode, operands); }

  Values activations(std::int64_t vector, std::int64_t size,
                     std::optional<std::int64_t> item_bytes = {}) {
    return fetch(row(isa::Buffer::activations, 0, vector, size, item_bytes));
  }

  Sums accumulators(std::int64_t first, std::int64_t count) {
    const Values bytes = fetch(row(isa::Buffer::accumulators, 0, 4 * first, 4 * count));
    Sums sums(count);
    std::memcpy(sums.data(), bytes.data(), bytes.size());
    return sums;
  }

 private:
  Values fetch(isa::Transfer store) {
    store.memory.address = job_.place(Values(store.row_bytes));
    job_.then(isa::Opcode::store, store);
    return run(device_, job_).at(store.memory.address, store.row_bytes);
  }

  Accelerator& device_;
  std::int64_t lanes_;
  Job job_;
};

}  // namespace ferrule::testing
