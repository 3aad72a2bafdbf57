// Files that a command is to write.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace ferrule::cli {

/// Refuses, before any work, a path given with `option` that can't be written or that is one of
/// `needed`, of which empty ones are ignored.
void check_output(const std::filesystem::path& output,
                  std::span<const std::filesystem::path> needed, std::string_view option);

/// Makes a folder that was given with `option`, and refuses one that can't be written.
void prepare_folder(const std::filesystem::path& folder, std::string_view option);

}  // namespace ferrule::cli
