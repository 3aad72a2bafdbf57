#include "compiler/quantize/channels.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/arithmetic.h"

namespace ferrule::quantizer {
namespace {

double to_digits(double value, int digits) {
  const std::string text = fmt::format("{:.{}g}", value, digits);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

}  // namespace

void ChannelStatistics::add(const Tensor& tensor) {
  const std::int64_t run = checked_product(std::span(tensor.shape()).subspan(axis_ + 1));
  std::vector<float> peaks(channels_.size());
  for (std::span<const float> rest = tensor.elements<float>(); !rest.empty(); count_ += run) {
    for (auto peak = peaks.begin(); Channel & channel : channels_) {
      double sum = channel.sum;
      float lowest = 0;
      float highest = 0;
      for (const float element : rest.first(run)) {
        sum += element;
        lowest = std::min(lowest, element);
        highest = std::max(highest, element);
      }
      channel = {sum, std::min(channel.lowest, lowest), std::max(channel.highest, highest),
                 channel.peaks};
      *peak = std::max({*peak, -lowest, highest});
      ++peak;
      rest = rest.subspan(run);
    }
  }
  for (std::size_t i = 0; i < peaks.size(); ++i) channels_[i].peaks += peaks[i];
  ++samples_;
}

bool ChannelStatistics::is_finite() const {
  return std::ranges::all_of(channels_,
                             [](const Channel& each) { return std::isfinite(each.sum); });
}

std::vector<double> ChannelStatistics::means() const {
  std::vector<double> means(channels_.size());
  std::ranges::transform(channels_, means.begin(), [&](const Channel& channel) {
    return to_digits(channel.sum / static_cast<double>(std::max<std::int64_t>(count_, 1)), 4);
  });
  return means;
}

std::vector<double> ChannelStatistics::fills(const Interval& range) const {
  const auto share = [](double reached, double end) {
    return reached == 0 ? 0 : reached * end > 0 ? std::min(reached / end, 1.0) : 1;
  };
  std::vector<double> fills(channels_.size());
  std::ranges::transform(channels_, fills.begin(), [&](const Channel& channel) {
    if (channel.peaks == 0) return 0.0;
    const double mean_peak = channel.peaks / static_cast<double>(samples_);
    const double spread = std::max(-channel.lowest, channel.highest) / mean_peak;
    return to_digits(std::max(share(channel.lowest * spread, range.low),
                              share(channel.highest * spread, range.high)),
                     2);
  });
  return fills;
}

}  // namespace ferrule::quantizer
