#include "hw/generate/files.h"

#include <sstream>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "base/installation.h"
#include "hw/generate/packages.h"

namespace ferrule::generate {
namespace {

namespace fs = std::filesystem;

/// Adds those that were missing to the front of `made`, so that each precedes its parent.
void make_folders(const fs::path& folder, std::vector<fs::path>& made) {
  fs::path path;
  for (const fs::path& part : folder) {
    path /= part;
    std::error_code error;
    if (fs::create_directory(path, error)) made.insert(made.begin(), path);
    require(!error, "cannot make the folder {}: {}", path.string(), error.message());
  }
}

}  // namespace

Files rtl_files(const isa::Hardware& hardware) {
  Files files;
  const auto add = [&](const std::string& name, std::string text) {
    files["rtl/" + name] = std::move(text);
    files[file_list] += fmt::format("rtl/{}\n", name);
  };
  add("ferrule_isa_pkg.sv", isa_package());
  add("ferrule_target_pkg.sv", target_package(hardware));
  const fs::path folder = installed_data("hw/rtl");
  std::istringstream names(read_text_file(folder / "sources.txt"));
  for (std::string name; std::getline(names, name);) add(name, read_text_file(folder / name));
  return files;
}

Files installed_files(const fs::path& source_folder, const fs::path& as_folder) {
  Files files;
  for (const fs::directory_entry& entry : fs::directory_iterator(installed_data(source_folder))) {
    if (entry.is_regular_file()) files[as_folder / entry.path().filename()] = read_text_file(entry);
  }
  return files;
}

void write_files(const Files& files, const fs::path& folder) {
  std::vector<fs::path> made;
  try {
    FileBatch batch;
    for (const auto& [name, text] : files) {
      make_folders((folder / name).parent_path(), made);
      batch.add(folder / name, text);
    }
    batch.commit();
  } catch (const Error&) {
    std::error_code ignored;
    for (const fs::path& path : made) fs::remove(path, ignored);
    throw;
  }
}

}  // namespace ferrule::generate
