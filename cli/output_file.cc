#include "cli/output_file.h"

#include <unistd.h>

#include <cerrno>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/file.h"

namespace ferrule::cli {

namespace fs = std::filesystem;

void check_output(const fs::path& output, std::span<const fs::path> needed,
                  std::string_view option) {
  std::error_code ignored;
  const fs::file_status status = fs::status(output, ignored);
  require(output.has_filename() && (!exists(status) || is_regular_file(status)),
          "cannot write {}: it isn't a regular file; give {} a file's name", output.string(),
          option);
  const fs::path real = follow_links(output);
  for (const fs::path& input : needed) {
    if (input.empty()) continue;
    require(
        !fs::equivalent(output, input, ignored) &&
            fs::weakly_canonical(fs::absolute(real)) != fs::weakly_canonical(fs::absolute(input)),
        "writing {} would replace a file that this command needs; give {} another name",
        output.string(), option);
  }
  if (access((real.parent_path() / ".").c_str(), W_OK | X_OK) != 0) {
    fail("cannot write {}: {}; give {} a path in a folder that exists and is writable",
         output.string(), describe_errno(), option);
  }
}

void prepare_folder(const fs::path& folder, std::string_view option) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK | X_OK) != 0) error = {errno, std::generic_category()};
  require(!error, "cannot write to the folder {}: {}; give {} another", folder.string(),
          error.message(), option);
}

}  // namespace ferrule::cli
