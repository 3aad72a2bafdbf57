// Files that a command is to write.
#pragma once

#include <filesystem>
#include <string_view>

namespace ferrule::cli {

/// Refuses, before any work, a path given with `option` that can't be written or that is `input`.
void check_output(const std::filesystem::path& output, const std::filesystem::path& input,
                  std::string_view option);

}  // namespace ferrule::cli
