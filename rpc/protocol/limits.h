// The protocol's version and limits, which docs/rpc.md states.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace ferrule::rpc {

/// Changes when an older peer couldn't ignore a change to messages.fbs or to the framing.
inline constexpr std::uint32_t protocol_version = 1;

inline constexpr std::uint16_t default_port = 9753;

/// How long a peer may stay silent, and how long it has to prove that it holds the key.
inline constexpr std::chrono::seconds default_timeout{10};
inline constexpr std::chrono::seconds max_timeout{3600};

inline constexpr std::int64_t max_message_bytes = 1 << 20;
inline constexpr std::int64_t max_payload_bytes = (std::int64_t{1} << 31) - 1;
/// One exchange of overlapped runs takes no further run or result once it has this much.
inline constexpr std::int64_t full_exchange_bytes = 16 << 20;
inline constexpr std::chrono::seconds max_patience{1};
inline constexpr std::int64_t max_bitstream_bytes = 64 << 20;

inline constexpr std::size_t max_clients = 32;

/// Connections that haven't yet proved that they hold the key. One more displaces the oldest.
inline constexpr std::size_t max_strangers = 32;

/// Loaded models, over all clients. Each has one job at most, so this bounds the device's queue.
inline constexpr int max_workers = 64;

inline constexpr int default_cache_mebibytes = 256;
inline constexpr std::size_t max_cached_bundles = 64;

}  // namespace ferrule::rpc
