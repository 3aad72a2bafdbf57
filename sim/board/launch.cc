#include "sim/board/launch.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

#include "base/descriptor.h"
#include "base/error.h"
#include "sim/rtl/model.h"

namespace ferrule::sim {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view ready = "\n";

void check(bool succeeded) {
  if (succeeded) return;
  fail_device("cannot start the virtual board: {}", describe_errno());
}

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    check(pipe(ends.data()) == 0);
    reader = ends[0];
    writer = ends[1];
  }

  int reader = -1;
  int writer = -1;
};

/// Writes `ready`, or else what went wrong, to `report`.
[[noreturn]] void be_board(const fs::path& root, const VirtualBoardOptions& options, int report,
                           int lifeline) {
  // The terminal's signals are for the command, and a reader of its output must see that end.
  setsid();
  const int nothing = open("/dev/null", O_RDWR);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing, standard);

  const auto tell = [&](std::string_view text) { return write(report, text.data(), text.size()); };
  try {
    VirtualBoard board(root, options);
    tell(ready);
    board.serve(lifeline);
  } catch (const std::exception& error) {
    tell(error.what());
  }
  std::error_code ignored;
  fs::remove_all(root, ignored);
  _exit(0);
}

}  // namespace

fs::path launch_virtual_board(const VirtualBoardOptions& options) {
  // A model that must be built is built now, while the user can see that and interrupt it.
  find_model(options.hardware);

  std::string root = fs::absolute(fs::temp_directory_path() / "ferrule-board-XXXXXX");
  check(mkdtemp(root.data()) != nullptr);

  // The lifeline's writing end stays open here for good, across exec too.
  const Pipe report, lifeline;
  const pid_t child = fork();
  check(child >= 0);
  if (child == 0) {
    close(lifeline.writer);
    // As a grandchild, the board is none of the command's business.
    if (fork() == 0) be_board(root, options, report.writer, lifeline.reader);
    _exit(0);
  }
  close(report.writer);
  close(lifeline.reader);
  waitpid(child, nullptr, 0);

  std::string text(4096, '\0');
  const ssize_t size = TEMP_FAILURE_RETRY(read(report.reader, text.data(), text.size()));
  close(report.reader);
  if (size <= 0) fail_device("the virtual board ended as it started");
  text.resize(size);
  require(text == ready, "{}", text);
  return root;
}

}  // namespace ferrule::sim
