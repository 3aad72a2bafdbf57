// SHA-256.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

struct evp_md_ctx_st;

namespace ferrule {

using Digest = std::array<std::uint8_t, 32>;

class Hasher {
 public:
  Hasher();

  Hasher& add(std::span<const std::byte> data);
  Digest finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace ferrule
