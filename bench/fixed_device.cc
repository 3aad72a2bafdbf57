// A device whose jobs compute nothing and take a fixed time, in which the CPU is free.
//
//   fixed_device JOB_SECONDS run BUNDLE RUNS IN_FLIGHT   prints the runs in a second
//   fixed_device JOB_SECONDS serve KEY_FILE              prints its address, and serves until
//   killed
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "rpc/server/server.h"
#include "runtime/bundle_file.h"
#include "runtime/ports.h"
#include "sim/functional/functional.h"
#include "toolkit/figures/measure.h"

namespace ferrule {
namespace {

class FixedTime final : public Accelerator {
 public:
  FixedTime(const isa::Hardware& hardware, double seconds)
      : model_(sim::make_functional_model(hardware)), time_(seconds) {}

  const isa::Hardware& hardware() const override { return model_->hardware(); }
  std::unique_ptr<DeviceMemory> allocate(std::int64_t size_bytes) override {
    return model_->allocate(size_bytes);
  }
  std::optional<isa::Counters> run(DeviceMemory&, const Program&) override {
    std::this_thread::sleep_for(time_);
    return std::nullopt;
  }

 private:
  std::unique_ptr<Accelerator> model_;
  std::chrono::duration<double> time_;
};

void run(const OpenAccelerator& open, const std::string& path, const MeasureOptions& options) {
  const auto bundle = std::make_shared<const Bundle>(load_bundle(path));
  const Samples zeros{1, [&](std::int64_t) { return nominal_zeros(bundle->inputs); }};
  const auto session = make_local_device(open)->load(bundle, {});
  fmt::print("{}\n", measure(*bundle, *session, zeros, options).pace.runs_per_second);
}

void serve(const OpenAccelerator& open, const std::string& key_file) {
  rpc::Launcher launcher;
  rpc::create_key(key_file);
  rpc::Server server(launcher, {open}, rpc::read_key(key_file));
  fmt::print("listening on {}\n", server.listen(rpc::TcpAddress{"127.0.0.1", 0}));
  std::fflush(stdout);
  pause();
}

}  // namespace
}  // namespace ferrule

int main(int argc, char** argv) try {
  using namespace ferrule;
  const std::vector<std::string> words(argv + 1, argv + argc);
  // A sleep would otherwise last up to 50 microseconds longer.
  prctl(PR_SET_TIMERSLACK, 1);
  const auto open = [seconds = std::stod(words.at(0))](const isa::Hardware& hardware) {
    return std::make_shared<FixedTime>(hardware, seconds);
  };
  if (words.at(1) == "serve") {
    serve(open, words.at(2));
  } else {
    run(open, words.at(2), {std::stoll(words.at(3)), std::stoul(words.at(4))});
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
