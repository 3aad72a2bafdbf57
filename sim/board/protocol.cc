#include "sim/board/protocol.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include "base/descriptor.h"
#include "base/error.h"

namespace ferrule::sim {
namespace {

sockaddr_un address_in(const std::filesystem::path& root) {
  const std::string path = root / "socket";
  sockaddr_un address{.sun_family = AF_UNIX};
  require(path.size() < sizeof address.sun_path,
          "the virtual board's folder {} has too long a path for a socket; set a shorter TMPDIR",
          root.string());
  path.copy(address.sun_path, path.size());
  return address;
}

int make_socket() { return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0); }

}  // namespace

BoardSocket::BoardSocket(int descriptor) : descriptor_(descriptor) {
  if (descriptor_ < 0) fail_device("cannot open the virtual board's socket: {}", describe_errno());
}

BoardSocket::BoardSocket(BoardSocket&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)) {}

BoardSocket::~BoardSocket() {
  if (descriptor_ >= 0) close(descriptor_);
}

BoardSocket BoardSocket::listen(const std::filesystem::path& root) {
  BoardSocket socket(make_socket());
  const sockaddr_un address = address_in(root);
  if (bind(socket.descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(socket.descriptor_, SOMAXCONN) != 0) {
    fail_device("cannot listen at {}: {}", address.sun_path, describe_errno());
  }
  return socket;
}

BoardSocket BoardSocket::connect(const std::filesystem::path& root) {
  BoardSocket socket(make_socket());
  const sockaddr_un address = address_in(root);
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  if (TEMP_FAILURE_RETRY(::connect(socket.descriptor_, generic, sizeof address)) != 0) {
    fail_device("no virtual board runs in {} ({}); start one with `ferrule virtual-board`",
                root.string(), describe_errno());
  }
  return socket;
}

BoardSocket BoardSocket::accept() const {
  return BoardSocket(
      static_cast<int>(TEMP_FAILURE_RETRY(accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC))));
}

bool BoardSocket::send_bytes(const void* data, std::size_t size) const {
  return std::cmp_equal(TEMP_FAILURE_RETRY(::send(descriptor_, data, size, MSG_NOSIGNAL)), size);
}

bool BoardSocket::receive_bytes(void* data, std::size_t size) const {
  return std::cmp_equal(TEMP_FAILURE_RETRY(recv(descriptor_, data, size, 0)), size);
}

}  // namespace ferrule::sim
