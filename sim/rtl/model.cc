#include "sim/rtl/model.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/file.h"
#include "base/installation.h"
#include "hw/generate/files.h"
#include "hw/targets/target.h"
#include "runtime/digest.h"

namespace ferrule::sim {
namespace {

namespace fs = std::filesystem;

/// What build_model.sh makes, and where its output goes, in the folder where it runs.
constexpr const char* product = "model.so";
constexpr const char* log_name = "build.log";

fs::path path_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

fs::path cache_folder() {
  if (const fs::path own = path_in("FERRULE_CACHE"); !own.empty()) return fs::absolute(own) / "rtl";
  if (const fs::path all = path_in("XDG_CACHE_HOME"); all.is_absolute()) return all / "ferrule/rtl";
  const fs::path home = path_in("HOME");
  require(!home.empty(), "there is no home folder to keep RTL models in; set FERRULE_CACHE");
  return home / ".cache/ferrule/rtl";
}

/// Names a model by all that goes into it, so that none is ever stale. Machines may share a cache.
std::string model_name(const generate::Files& sources, std::string_view kind) {
  std::string all;
  for (const auto& [name, text] : sources) all += fmt::format("{} {} {}", name, text.size(), text);
  const Digest digest = Hasher().add(std::as_bytes(std::span(all))).finish();
  utsname system{};
  uname(&system);
  return fmt::format("{}-{}-{:02x}", kind, system.machine,
                     fmt::join(std::span(digest).first(12), ""));
}

/// Waits until no other holds the lock. It goes with its process, however that ends.
Descriptor take_lock(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (!error) {
    Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (file && TEMP_FAILURE_RETRY(flock(file.number(), LOCK_EX)) == 0) return file;
    error.assign(errno, std::generic_category());
  }
  fail("cannot keep an RTL model in {}: {}; set FERRULE_CACHE to another folder",
       path.parent_path().string(), error.message());
}

/// The script is given no path, so a user's needs no quoting. Its status is left unread, since a
/// process that ignores SIGCHLD gets none: the product tells whether it worked.
void run_script(const fs::path& folder, std::string kind) {
  std::string shell = "/bin/sh", script = "sim/rtl/build_model.sh";
  const std::array<char*, 4> arguments = {shell.data(), script.data(), kind.data()};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log_name, O_WRONLY | O_CREAT, 0666);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, shell.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  require(error == 0, "cannot run {}: {}", shell, describe_errno(error));
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
}

/// `model` appears whole or not at all. A failed build's folder stays until the next attempt.
void build(const generate::Files& sources, const std::string& kind, const fs::path& model) {
  const fs::path folder = fs::path(model).replace_extension("build");
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  generate::write_files(sources, folder);
  run_script(folder, kind);
  if (!fs::exists(folder / product, ignored)) {
    const std::string log = read_text_file(folder / log_name);
    fail("cannot build the RTL model: {}; see {}, or use --device sim, which runs any hardware",
         log.empty() ? "the build was stopped" : log.substr(0, log.find('\n')),
         (folder / log_name).string());
  }
  write_file(model, read_file(folder / product));
  fs::remove_all(folder, ignored);
}

}  // namespace

fs::path find_model(const isa::Hardware& hardware, ModelKind kind) {
  std::error_code ignored;
  if (const auto preset = find_preset(hardware); preset && kind == ModelKind::plain) {
    fs::path own = installation_prefix() / fmt::format("lib/ferrule/rtl-{}.so", preset->name);
    if (fs::exists(own, ignored)) return own;
  }

  generate::Files sources = generate::rtl_files(hardware);
  sources.merge(generate::installed_files("sim/rtl", "sim/rtl"));
  const std::string kind_name = kind == ModelKind::tracing ? "tracing" : "plain";
  fs::path model = cache_folder() / (model_name(sources, kind_name) + ".so");
  if (fs::exists(model, ignored)) return model;

  const Descriptor lock = take_lock(fs::path(model).replace_extension("lock"));
  if (fs::exists(model, ignored)) return model;
  std::fputs("ferrule: building this hardware's RTL model, once; it takes a minute or so\n",
             stderr);
  build(sources, kind_name, model);
  return model;
}

}  // namespace ferrule::sim
