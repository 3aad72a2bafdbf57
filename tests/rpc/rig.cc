#include "tests/rpc/rig.h"

#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include "rpc/transport/sockets.h"
#include "rpc/transport/tls.h"
#include "runtime/executor.h"
#include "sim/functional/functional.h"
#include "tests/runtime/example_bundle.h"

namespace ferrule::testing {
namespace {

using namespace std::chrono_literals;

rpc::Deadline in_time() { return rpc::Clock::now() + 60s; }

class FusedStream final : public rpc::Stream {
 public:
  FusedStream(Fuse& fuse, std::unique_ptr<Stream> inner) : fuse_(fuse), inner_(std::move(inner)) {}

  std::size_t read_some(std::span<std::byte> buffer, rpc::Deadline deadline) override {
    burn();
    return inner_->read_some(buffer, deadline);
  }

  std::size_t write_some(std::span<const std::byte> data, rpc::Deadline deadline) override {
    burn();
    const std::size_t size = inner_->write_some(data, deadline);
    fuse_.written_bytes += static_cast<std::int64_t>(size);
    return size;
  }

  void abort() override { inner_->abort(); }

 private:
  void burn() {
    if (fuse_.operations_left-- > 0) return;
    fuse_.blown = true;
    if (fuse_.fate == Fuse::Fate::frozen) fuse_.thawed.wait(false);
    inner_->abort();
    throw rpc::Disconnected("the fuse blew");
  }

  Fuse& fuse_;
  std::unique_ptr<Stream> inner_;
};

class FusedListener final : public rpc::Listener {
 public:
  explicit FusedListener(std::atomic<Fuse*>& fuse) : fuse_(fuse) {}

  std::string address() const override { return inner_->address(); }
  void close() override { inner_->close(); }

  Arrival accept() override {
    Arrival arrival = inner_->accept();
    Fuse* fuse = fuse_.exchange(nullptr);
    if (arrival.stream && fuse != nullptr) arrival.stream = fuse->guard(std::move(arrival.stream));
    return arrival;
  }

 private:
  std::atomic<Fuse*>& fuse_;
  std::unique_ptr<Listener> inner_ = rpc::listen_tcp({"127.0.0.1", 0});
};

/// The model sees only what has been synchronised, so a sync that the server drops shows.
class ProbedMemory final : public DeviceMemory {
 public:
  ProbedMemory(Probe& probe, std::unique_ptr<DeviceMemory> inner)
      : device(std::move(inner)), probe_(probe), cpu_(device->bytes().size()) {
    ++probe_.apertures;
  }
  ~ProbedMemory() override {
    EXPECT_FALSE(in_job) << "memory was freed under a job";
    --probe_.apertures;
  }

  std::span<std::byte> bytes() override { return cpu_; }
  void sync_to_device(std::int64_t offset, std::int64_t size_bytes) override {
    std::copy_n(cpu_.begin() + offset, size_bytes, device->bytes().begin() + offset);
  }
  void sync_to_host(std::int64_t offset, std::int64_t size_bytes) override {
    std::copy_n(device->bytes().begin() + offset, size_bytes, cpu_.begin() + offset);
  }

  std::unique_ptr<DeviceMemory> device;
  std::atomic<bool> in_job = false;

 private:
  Probe& probe_;
  Bytes cpu_;
};

/// Counts 100 cycles and 7 written beats for each job, and times two instructions.
class ProbedAccelerator final : public Accelerator {
 public:
  explicit ProbedAccelerator(Probe& probe)
      : probe_(probe), model_(sim::make_functional_model(example_bundle().accelerator->hardware)) {}

  const isa::Hardware& hardware() const override { return model_->hardware(); }

  std::unique_ptr<DeviceMemory> allocate(std::int64_t size_bytes) override {
    if (probe_.allocations_left-- <= 0) fail_device("too little DMA memory for {}", size_bytes);
    return std::make_unique<ProbedMemory>(probe_, model_->allocate(size_bytes));
  }

  std::optional<isa::Counters> run(DeviceMemory& aperture, const Program& program) override {
    auto& memory = dynamic_cast<ProbedMemory&>(aperture);
    memory.in_job = true;
    EXPECT_EQ(++probe_.jobs_running, 1) << "jobs overlap";
    ++probe_.jobs_started;
    std::this_thread::yield();
    EXPECT_TRUE(eventually([&] { return !probe_.held; }));
    --probe_.jobs_running;
    memory.in_job = false;
    if (probe_.hangs) fail_device(DeviceFailure::hang, "the job stood still");
    model_->run(*memory.device, program);
    return isa::Counters{.cycles = 100, .write_beats = 7};
  }

  std::vector<InstructionTiming> instruction_timings() const override {
    return {{3, {.cycles = 40}}, {5, {.cycles = 100, .write_beats = 7}}};
  }

 private:
  Probe& probe_;
  std::unique_ptr<Accelerator> model_;
};

}  // namespace

bool eventually(const std::function<bool()>& condition) {
  for (const rpc::Deadline deadline = in_time(); !condition(); std::this_thread::sleep_for(5ms)) {
    if (rpc::Clock::now() > deadline) return false;
  }
  return true;
}

std::shared_ptr<Bundle> scaling_bundle(float factor, std::size_t padding_bytes) {
  auto bundle = std::make_shared<Bundle>(example_bundle());
  bundle->hosts[0].library = read_file(FERRULE_RPC_HOST_CODE);
  std::ranges::copy(Tensor::of<float>({}, {factor}).bytes(),
                    bundle->host_constants.bytes().begin());
  bundle->ir.append(padding_bytes, ' ');
  return bundle;
}

std::vector<Tensor> inputs_from(float first) {
  return {Tensor::of<float>({2, 4}, {first, 2, 3, 4, 5, 6, 7, 8})};
}

void expect_scales(Session& session, float factor, float first) {
  const std::vector<Tensor> inputs = inputs_from(first);
  Tensor expected = inputs[0].clone();
  for (float& element : expected.elements<float>()) element *= factor;
  EXPECT_TRUE(session.run(inputs).front() == expected) << "for the factor " << factor;
}

std::unique_ptr<rpc::Stream> Fuse::guard(std::unique_ptr<rpc::Stream> stream) {
  return std::make_unique<FusedStream>(*this, std::move(stream));
}

std::unique_ptr<Device> probed_device(Probe& probe) {
  return make_local_device(
      [&](const isa::Hardware&) { return std::make_shared<ProbedAccelerator>(probe); });
}

Rig::Rig(std::int64_t cache_bytes, std::chrono::milliseconds limit) {
  const auto open = [this](const isa::Hardware&) {
    return std::make_shared<ProbedAccelerator>(probe);
  };
  const auto log = [this](std::string_view line) {
    const std::scoped_lock lock(mutex_);
    log_.emplace_back(line);
  };
  server.emplace(launcher_, rpc::Backend{open}, key, rpc::ServerOptions{limit, cache_bytes, log});
  address = std::get<rpc::TcpAddress>(
      rpc::parse_address(server->listen(std::make_unique<FusedListener>(server_fuse))));
}

Rig::~Rig() {
  probe.held = false;
  server.reset();
  EXPECT_EQ(probe.apertures, 0);
  EXPECT_EQ(workers(), 0);
}

std::unique_ptr<rpc::Stream> Rig::dial() const { return rpc::connect_tcp(address, in_time()); }

std::unique_ptr<rpc::Client> Rig::connect(Fuse* fuse) const {
  return std::make_unique<rpc::Client>(fuse != nullptr ? fuse->guard(dial()) : dial(), key, "rig");
}

std::unique_ptr<rpc::Stream> Rig::secure_stream() const {
  return rpc::secure(dial(), key, rpc::Role::client, in_time());
}

void Rig::expect_serves() const { expect_scales(*connect()->load(scaling_bundle(9), {}), 9); }

int Rig::logged(std::string_view text) const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(std::ranges::count_if(
      log_, [&](const std::string& line) { return line.find(text) != line.npos; }));
}

int Rig::workers() const {
  std::map<int, int> parents;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    std::string line;
    if (!std::getline(std::ifstream(entry.path() / "stat"), line)) continue;
    if (const std::size_t name_end = line.rfind(')'); name_end != line.npos) {
      parents[std::stoi(line)] = std::stoi(line.substr(name_end + 4));
    }
  }
  return static_cast<int>(std::ranges::count_if(parents, [&](const auto& process) {
    return parents.contains(process.second) && parents.at(process.second) == getpid();
  }));
}

}  // namespace ferrule::testing
