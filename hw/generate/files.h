// A folder's worth of text files, held in memory until they are written.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "hw/isa/hardware.h"

namespace ferrule::generate {

/// Each file's text, by its path within the folder.
using Files = std::map<std::string, std::string>;

/// Names the files of `rtl_files` in their order of compilation, one a line.
inline constexpr const char* file_list = "files.f";

/// The whole core for this hardware under rtl/, from the installed sources, and `file_list`.
Files rtl_files(const isa::Hardware& hardware);

/// The files of an installed folder, named as if that were `as_folder`.
Files installed_files(const std::filesystem::path& source_folder,
                      const std::filesystem::path& as_folder);

/// Makes any folders that are missing, and on failure removes those again.
void write_files(const Files& files, const std::filesystem::path& folder);

}  // namespace ferrule::generate
