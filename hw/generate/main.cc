// Writes the files that derive from the tables in hw/isa.
#include <filesystem>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "hw/generate/isa_page.h"
#include "hw/generate/packages.h"
#include "hw/generate/text.h"
#include "hw/targets/target.h"

namespace ferrule::generate {
namespace {

namespace fs = std::filesystem;

/// Leaves a file that is already right untouched, so that nothing built from it is built again.
void update_file(const fs::path& path, const std::string& text) {
  if (fs::exists(path) && read_text_file(path) == text) return;
  write_file(path, text);
}

/// Writes the two packages, and a list of them followed by the files that `rtl`/sources.txt names.
void write_rtl(const std::string& target_name, const fs::path& rtl, const fs::path& folder) {
  const Target target = find_target(target_name);
  require(target.hardware.has_value(), "the target {} has no accelerator, and so no RTL",
          target.name);
  fs::create_directories(folder);

  Text list;
  const auto add_package = [&](const char* file, const std::string& text) {
    update_file(folder / file, text);
    list.line("{}", (folder / file).string());
  };
  add_package("ferrule_isa_pkg.sv", isa_package());
  add_package("ferrule_target_pkg.sv", target_package(*target.hardware));
  std::istringstream sources(read_text_file(rtl / "sources.txt"));
  for (std::string source; std::getline(sources, source);) list.line("{}", (rtl / source).string());
  update_file(folder / "ferrule_core.f", list.str());
}

void run(std::span<const std::string> arguments) {
  if (arguments.size() == 2 && arguments[0] == "page") {
    update_file(arguments[1], isa_page());
  } else if (arguments.size() == 4 && arguments[0] == "rtl") {
    write_rtl(arguments[1], arguments[2], arguments[3]);
  } else {
    fail("expected `page FILE` or `rtl TARGET RTL_FOLDER OUTPUT_FOLDER`");
  }
}

}  // namespace
}  // namespace ferrule::generate

int main(int argc, char** argv) {
  try {
    ferrule::generate::run(std::vector<std::string>(argv + 1, argv + argc));
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "ferrule_generate: {}\n", error.what());
    return static_cast<int>(ferrule::ErrorKind::input);
  }
}
