#include "runtime/executor.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/host_runner.h"
#include "runtime/job_runner.h"
#include "runtime/ports.h"
#include "runtime/recorder.h"
#include "runtime/states.h"

namespace ferrule {
namespace {

bool is_job(const Step& step) { return std::holds_alternative<JobStep>(step); }

std::shared_ptr<const Bundle> verified(std::shared_ptr<const Bundle> bundle) {
  verify(*bundle);
  return bundle;
}

class LocalSession : public Session {
 public:
  LocalSession(std::shared_ptr<const Bundle> bundle, const SessionOptions& options,
               const OpenAccelerator& open)
      : bundle_(verified(std::move(bundle))),
        states_(bundle_->states),
        outputs_(bundle_->outputs.size()),
        recorder_(options.profile) {
    slots_.resize(slot_count(*bundle_));
    if (has_host_steps(*bundle_)) host_.emplace(*bundle_, options.threads);
    if (has_jobs(*bundle_)) {
      require(open != nullptr,
              "the bundle needs an accelerator, which this device lacks; compile the model with "
              "--target cpu");
      const auto load = [&] {
        return load_weights(*bundle_, open(bundle_->accelerator->hardware));
      };
      const bool shares = options.apertures != nullptr && shared_bytes_of(*bundle_) > 0;
      jobs_.emplace(*bundle_,
                    shares ? options.apertures->find_or_make(options.device, load) : load());
      jobs_->reset();
    }
  }

  std::span<const Tensor> run(std::span<const Tensor> inputs) override {
    check_inputs(bundle_->inputs, inputs);
    if (has_lost_state_) refuse_lost_state();
    const std::span<const Tensor> states = states_.for_run();
    // The inputs may be the last run's outputs, so they are taken before those are let go.
    for (std::size_t i = 0; i < inputs.size(); ++i) slots_[bundle_->inputs[i].slot] = inputs[i];
    for (std::size_t i = 0; i < states.size(); ++i)
      slots_[bundle_->states[i].input.slot] = states[i];
    std::ranges::fill(outputs_, nothing_);

    try {
      run_steps();
    } catch (const Error& error) {
      has_lost_state_ = !states.empty() && error.kind() == ErrorKind::device;
      throw;
    }

    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      outputs_[i] = slots_[bundle_->outputs[i].slot];
    }
    for (const Port& port : bundle_->inputs) slots_[port.slot] = nothing_;
    states_.take(slots_);
    for (const State& state : bundle_->states) slots_[state.input.slot] = nothing_;
    return outputs_;
  }

  void reset() override {
    states_.reset();
    if (jobs_) jobs_->reset();
    has_lost_state_ = false;
  }

  bool is_full() const override { return states_.is_full(); }

  std::optional<isa::Counters> counters() const override { return recorder_.counters(); }
  Profile profile() const override { return recorder_.profile(); }

 private:
  void run_steps() {
    recorder_.begin_inference();
    for (std::int64_t i = 0; i < std::ssize(bundle_->steps); ++i) {
      recorder_.begin_step(i);
      if (const auto* host = std::get_if<HostStep>(&bundle_->steps[i])) {
        host_->run(*host, slots_);
        recorder_.end_host_call();
      } else {
        jobs_->run(std::get<JobStep>(bundle_->steps[i]), slots_, recorder_);
      }
    }
  }

  std::shared_ptr<const Bundle> bundle_;
  StateValues states_;
  bool has_lost_state_ = false;
  std::optional<HostRunner> host_;
  std::optional<JobRunner> jobs_;
  std::vector<Tensor> slots_;
  std::vector<Tensor> outputs_;
  Recorder recorder_;

  /// A copy of this makes a tensor let go of shared elements, so that their owner can reuse them,
  /// while it keeps the memory of its shape.
  const Tensor nothing_;
};

class LocalDevice : public Device {
 public:
  explicit LocalDevice(OpenAccelerator open) : open_(std::move(open)) {}

  std::unique_ptr<Session> load(std::shared_ptr<const Bundle> bundle,
                                const SessionOptions& options) override {
    return std::make_unique<LocalSession>(std::move(bundle), options, open_);
  }

 private:
  OpenAccelerator open_;
};

}  // namespace

std::unique_ptr<Device> make_local_device(OpenAccelerator open) {
  return std::make_unique<LocalDevice>(std::move(open));
}

bool has_host_steps(const Bundle& bundle) { return !std::ranges::all_of(bundle.steps, is_job); }

bool has_jobs(const Bundle& bundle) { return std::ranges::any_of(bundle.steps, is_job); }

}  // namespace ferrule
