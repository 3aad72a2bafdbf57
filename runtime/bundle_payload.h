// A bundle as a FlatBuffer: what follows the header in a bundle file.
#pragma once

#include <cstddef>
#include <span>

#include "base/file.h"
#include "runtime/bundle.h"

namespace ferrule {

/// The payload, after `header_bytes` of zeros. Refuses a bundle that is too large.
Bytes encode_payload(const Bundle& bundle, std::size_t header_bytes);

/// Checks the structure, but not what it says. `payload` is aligned to 8 bytes, and under 2 GiB.
Bundle decode_payload(std::span<const std::byte> payload);

}  // namespace ferrule
