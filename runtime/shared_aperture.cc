#include "runtime/shared_aperture.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace ferrule {

std::int64_t shared_bytes_of(const Bundle& bundle) {
  if (bundle.states.empty() || !bundle.accelerator) return 0;
  // Programs come after the weights, and each session adapts them to its own lengths.
  std::int64_t bytes = std::ssize(bundle.accelerator->image);
  for (const Step& step : bundle.steps) {
    if (const auto* job = std::get_if<JobStep>(&step))
      bytes = std::min(bytes, job->program.address);
  }
  return bytes;
}

SharedAperture::SharedAperture(std::shared_ptr<Accelerator> accelerator, std::int64_t size_bytes,
                               std::int64_t shared_bytes)
    : accelerator_(std::move(accelerator)),
      memory_(accelerator_->allocate(size_bytes)),
      shared_bytes_(shared_bytes) {
  require(shared_bytes >= 0 && shared_bytes <= size_bytes,
          "an aperture of {} bytes can't share {} of them", size_bytes, shared_bytes);
}

SharedAperture::Tenant::~Tenant() {
  const std::scoped_lock turn(aperture_->turn_);
  if (aperture_->present_ == this) aperture_->present_ = nullptr;
}

std::unique_lock<std::mutex> SharedAperture::Tenant::take_turn() {
  std::unique_lock turn(aperture_->turn_);
  Tenant*& present = aperture_->present_;
  if (present == this) return turn;
  const std::int64_t first = aperture_->shared_bytes_;
  const std::span<std::byte> own = memory().bytes().subspan(first);
  if (present != nullptr) {
    memory().sync_to_host(first, std::ssize(own));
    present->set_aside_.assign(own.begin(), own.end());
    present = nullptr;
  }
  if (!set_aside_.empty()) {
    std::ranges::copy(set_aside_, own.begin());
    memory().sync_to_device(first, std::ssize(own));
  }
  present = this;
  return turn;
}

std::shared_ptr<SharedAperture> ApertureIndex::find_or_make(
    const std::string& key, const std::function<std::shared_ptr<SharedAperture>()>& make) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(apertures_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<SharedAperture> aperture = apertures_[key].lock();
  if (!aperture) apertures_[key] = aperture = make();
  return aperture;
}

}  // namespace ferrule
