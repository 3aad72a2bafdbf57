#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace ferrule::onnx {

/// The nodes in all the graphs and functions of a serialized model of under 2 GiB, counted without
/// decoding them and only until there are more than `max_nodes`. Nothing if it is malformed.
std::optional<std::int64_t> count_nodes(std::span<const std::byte> file);

}  // namespace ferrule::onnx
