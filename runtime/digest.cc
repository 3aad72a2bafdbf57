#include "runtime/digest.h"

#include <openssl/evp.h>

#include "base/error.h"

namespace ferrule {
namespace {

void check(bool succeeded) {
  if (!succeeded) fail_device("OpenSSL cannot compute SHA-256; check its configuration");
}

}  // namespace

Hasher::Hasher() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  check(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

Hasher& Hasher::add(std::span<const std::byte> data) {
  check(EVP_DigestUpdate(context_.get(), data.data(), data.size()) == 1);
  return *this;
}

Digest Hasher::finish() {
  Digest digest{};
  check(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr) == 1);
  return digest;
}

}  // namespace ferrule
