#include "runtime/bundle_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string_view>

#include "base/error.h"
#include "hw/isa/table.h"
#include "runtime/bundle_payload.h"
#include "runtime/digest.h"
#include "runtime/mapped_file.h"

namespace ferrule {
namespace {

/// As in PNG, the first byte and the line ending show a transfer that took the file for text.
constexpr std::array<char, 8> magic = {'\x89', 'F', 'R', 'L', '\r', '\n', '\x1a', '\n'};

/// The same in every version, so that any reader can tell a newer file from a damaged one.
struct Header {
  std::array<char, 8> magic;
  Digest digest;  ///< Of all that follows it.
  std::uint32_t format_version;
  std::uint32_t isa_version;  ///< Zero if there is no accelerator program.
  std::uint64_t file_bytes;
};
static_assert(std::has_unique_object_representations_v<Header> && sizeof(Header) % 8 == 0);
static_assert(std::endian::native == std::endian::little);

Digest digest_of(std::span<const std::byte> file) {
  return Hasher().add(file.subspan(offsetof(Header, format_version))).finish();
}

Header read_header(std::span<const std::byte> file, std::string_view name) {
  const std::uint64_t file_bytes = file.size();
  require(file_bytes > 0, "{} is empty, not a Ferrule bundle; make one with `ferrule compile`",
          name);
  require(std::memcmp(file.data(), magic.data(), std::min(file.size(), magic.size())) == 0,
          "{} isn't a Ferrule bundle; make one from a model with `ferrule compile`", name);
  require(file.size() >= sizeof(Header),
          "{} is truncated within its header; copy or compile it again", name);
  Header header{};
  std::memcpy(&header, file.data(), sizeof header);
  require(file_bytes >= header.file_bytes,
          "{} is truncated: it has {} of {} bytes; copy or compile it again", name, file_bytes,
          header.file_bytes);
  require(file_bytes == header.file_bytes,
          "{} is damaged: it has {} bytes rather than {}; copy or compile it again", name,
          file_bytes, header.file_bytes);
  return header;
}

void check_version(std::string_view name, std::string_view what, std::int64_t found,
                   std::int64_t supported) {
  require(found <= supported,
          "{} is from a newer Ferrule: it has {} version {}, and this one reads {}; upgrade "
          "Ferrule, or compile the model again with this one",
          name, what, found, supported);
}

Bundle parse(std::span<const std::byte> file, std::string_view name) {
  const Header header = read_header(file, name);
  require(header.digest == digest_of(file),
          "{} is damaged: its checksum doesn't match; copy or compile it again", name);
  check_version(name, "format", header.format_version, bundle_format_version);
  if (header.isa_version != 0) check_version(name, "ISA", header.isa_version, isa::version);

  Bundle bundle;
  try {
    bundle = decode_payload(file.subspan(sizeof header));
  } catch (const Error& error) {
    fail("{} is damaged: {}; compile it again", name, error.what());
  }
  verify(bundle);
  return bundle;
}

}  // namespace

std::uint32_t format_version_of(const Bundle& bundle) {
  // Release 1 would crop every photo, and keep it RGB.
  const auto& photos = bundle.preprocessing;
  const bool has_new_photos = photos && (photos->fit != Fit::crop || photos->is_bgr);
  return !bundle.states.empty() || has_lengths(bundle) || has_new_photos ? 2 : 1;
}

Bytes serialize_bundle(const Bundle& bundle) {
  Bytes file = encode_payload(bundle, sizeof(Header));
  Header header{.magic = magic,
                .format_version = format_version_of(bundle),
                .isa_version = static_cast<std::uint32_t>(
                    bundle.accelerator ? bundle.accelerator->hardware.isa : 0),
                .file_bytes = file.size()};
  std::memcpy(file.data(), &header, sizeof header);
  header.digest = digest_of(file);
  std::memcpy(file.data(), &header, sizeof header);
  return file;
}

Bundle parse_bundle(std::span<const std::byte> file) {
  require(std::ssize(file) <= max_bundle_bytes, "the data is too large to be a bundle");
  const bool aligned = reinterpret_cast<std::uintptr_t>(file.data()) % sizeof(std::int64_t) == 0;
  return aligned ? parse(file, "the data") : parse(Bytes(file.begin(), file.end()), "the data");
}

Bundle load_bundle(const std::filesystem::path& path) {
  return parse(MappedFile(path, max_bundle_bytes).bytes(), path.string());
}

void save_bundle(const std::filesystem::path& path, const Bundle& bundle) {
  write_file(path, serialize_bundle(bundle));
}

}  // namespace ferrule
