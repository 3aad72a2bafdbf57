#include "runtime/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <fstream>
#include <limits>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/arithmetic.h"
#include "base/descriptor.h"
#include "base/error.h"

namespace ferrule {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::int64_t header_alignment_bytes = 64;
constexpr std::int64_t max_header_bytes = 0xffff;

/// NumPy's name for a type, without its byte order: "f4".
std::string type_code(DType dtype) {
  const char kind = dtype == DType::bfloat16 ? 'V'
                    : is_float(dtype)        ? 'f'
                    : is_signed(dtype)       ? 'i'
                    : is_unsigned(dtype)     ? 'u'
                                             : 'b';
  return fmt::format("{}{}", kind, size_bytes(dtype));
}

struct Header {
  DType dtype = DType::float32;
  bool big_endian = false;
  bool fortran_order = false;
  Extents shape;
  std::int64_t data_offset = 0;
};

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The text of a Python dictionary from the value of `key` onwards.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const std::size_t start = dictionary.find(key);
  require(start != std::string_view::npos, "its header is damaged: it has no '{}'", key);
  return skip(skip(dictionary.substr(start + key.size()), "'\" "), ": ");
}

void parse_type(std::string_view text, Header& header) {
  text = skip(text, "'\"");
  const std::string_view name = text.substr(0, text.find_first_of("'\""));
  const auto found = std::ranges::find(dtypes, skip(name, "<>|="),
                                       [](const DTypeInfo& info) { return type_code(info.dtype); });
  require(found != dtypes.end(),
          "its elements ({}) aren't plain numbers; convert them, as with array.astype('float32')",
          name.starts_with('[') ? "records" : name);
  header.dtype = found->dtype;
  header.big_endian = name.starts_with('>');
}

Extents parse_shape(std::string_view text) {
  require(text.starts_with('('), "its header is damaged: the shape isn't a tuple");
  Extents shape;
  // Python 2 wrote an L after long integers.
  for (text = skip(text, "( "); !text.starts_with(')'); text = skip(text, "L, ")) {
    std::int64_t extent = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), extent);
    require(error == std::errc{} && extent >= 0, "its header is damaged: a dimension is invalid");
    shape.push_back(extent);
    text = {end, text.end()};
  }
  check_rank(shape.size());
  return shape;
}

/// Up to `count` bytes.
std::string read_text(std::istream& file, std::int64_t count) {
  std::string text(count, '\0');
  file.read(text.data(), std::ssize(text));
  text.resize(file.gcount());
  return text;
}

Header read_header(std::istream& file, std::int64_t file_bytes) {
  const std::string start = read_text(file, magic.size() + 2);
  require(!start.starts_with("PK"),
          "it is a .npz or another ZIP archive; save one array with numpy.save");
  require(start.starts_with(magic) && start.size() == magic.size() + 2,
          "it isn't a .npy file; save the array with numpy.save");
  const int version = static_cast<unsigned char>(start[magic.size()]);
  require(version >= 1 && version <= 3, "it has .npy version {}, and only 1 to 3 are known",
          version);

  std::uint32_t length = 0;
  file.read(reinterpret_cast<char*>(&length), version == 1 ? 2 : 4);
  require(length <= max_header_bytes, "its header is damaged: it claims {} bytes", length);
  const std::string dictionary = read_text(file, length);
  require(file.good(), "it is truncated within its header; save or copy it again");

  Header header{.fortran_order = value_of(dictionary, "fortran_order").starts_with("True"),
                .shape = parse_shape(value_of(dictionary, "shape")),
                .data_offset = file.tellg()};
  parse_type(value_of(dictionary, "descr"), header);
  const std::int64_t needed_bytes =
      checked_multiply(checked_product(header.shape), size_bytes(header.dtype));
  const std::int64_t found_bytes = file_bytes - header.data_offset;
  require(needed_bytes <= found_bytes,
          "it is truncated: {} takes {} bytes, but {} are there; save or copy it again",
          describe(header.dtype, header.shape), needed_bytes, found_bytes);
  return header;
}

/// Reads rows as though the file were in C order.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : path_(path) {
    const std::int64_t file_bytes =
        checked_file_size(path, std::numeric_limits<std::int64_t>::max());
    try {
      file_.open(path, std::ios::binary);
      if (!file_) fail("{}", describe_errno());
      header_ = read_header(file_, file_bytes);
    } catch (const Error& error) {
      fail("cannot read {}: {}", path.string(), error.what());
    }
  }

  const Header& header() const { return header_; }

  Tensor read_rows(std::int64_t first, std::int64_t count) {
    Tensor rows;
    rows.reset(header_.dtype, with_rows(header_.shape, count));
    if (rows.size() == 0) return rows;
    const std::span<std::byte> bytes = rows.bytes();
    {
      const std::lock_guard lock(mutex_);
      file_.seekg(header_.data_offset + rows.size_bytes() / count * first);
      file_.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
      require(file_.good(), "cannot read {}: it ended early", path_.string());
    }
    if (header_.big_endian) {
      const std::int64_t size = size_bytes(header_.dtype);
      for (auto at = bytes.begin(); at != bytes.end(); at += size) std::reverse(at, at + size);
    }
    // NumPy takes any other byte for true, and compiled code only 1.
    if (header_.dtype == DType::boolean) {
      for (std::byte& value : bytes) value = std::min(value, std::byte{1});
    }
    return rows;
  }

 private:
  std::filesystem::path path_;
  std::mutex mutex_;
  std::ifstream file_;
  Header header_;
};

/// `stored` has the right shape, but its first index varies fastest.
Tensor from_fortran_order(const Tensor& stored) {
  const Extents& shape = stored.shape();
  Tensor result(stored.dtype(), shape);
  if (result.size() == 0) return result;
  const std::int64_t element_bytes = size_bytes(stored.dtype());
  Extents steps(shape.size());
  for (std::int64_t step = result.size_bytes(), axis = 0; axis < std::ssize(shape); ++axis) {
    steps[axis] = step /= shape[axis];
  }

  Extents index(shape.size());
  std::int64_t offset = 0;
  for (auto from = stored.bytes().begin(); from != stored.bytes().end(); from += element_bytes) {
    std::copy_n(from, element_bytes, result.bytes().begin() + offset);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      offset += steps[axis];
      if (++index[axis] < shape[axis]) break;
      offset -= steps[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return result;
}

}  // namespace

Array open_npy(const std::filesystem::path& path) {
  const auto reader = std::make_shared<Reader>(path);
  const Header& header = reader->header();
  const Array array{header.dtype, header.shape, [reader](std::int64_t first, std::int64_t count) {
                      return reader->read_rows(first, count);
                    }};
  return header.fortran_order ? array_of(from_fortran_order(array.read())) : array;
}

Tensor read_npy(const std::filesystem::path& path) { return open_npy(path).read(); }

Bytes encode_npy(const Tensor& tensor) {
  std::string dictionary =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  size_bytes(tensor.dtype()) == 1 ? '|' : '<', type_code(tensor.dtype()),
                  fmt::join(tensor.shape(), ", "), tensor.shape().size() == 1 ? "," : "");
  constexpr std::int64_t prefix_bytes = magic.size() + 4;
  const std::int64_t length =
      round_up(prefix_bytes + std::ssize(dictionary) + 1, header_alignment_bytes) - prefix_bytes;
  dictionary.resize(length - 1, ' ');
  const std::string header = fmt::format("{}\x01{}{}{}{}\n", magic, '\0', static_cast<char>(length),
                                         static_cast<char>(length >> 8), dictionary);

  Bytes contents(header.size() + tensor.bytes().size());
  const auto data = std::ranges::copy(std::as_bytes(std::span(header)), contents.begin()).out;
  std::ranges::copy(tensor.bytes(), data);
  return contents;
}

}  // namespace ferrule
