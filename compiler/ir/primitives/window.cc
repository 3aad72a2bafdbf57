#include "compiler/ir/primitives/window.h"

#include <algorithm>

#include "base/error.h"

namespace ferrule::ir {

void Window::check() const {
  require(std::min({size, stride, dilation}) >= 1,
          "a window's size, stride and dilation must be positive, not {}, {} and {}", size, stride,
          dilation);
  require(std::min(pad_before, pad_after) >= 0, "a window's padding can't be negative: {} and {}",
          pad_before, pad_after);
  const std::int64_t largest = std::max({size, stride, dilation, pad_before, pad_after});
  require(largest <= max_member, "{} is too large for a window", largest);
}

Dim Window::count(const Dim& extent, bool ceil_mode) const {
  // The last place where a window may start, counted from the end of the input.
  std::int64_t last = pad_after - span();
  if (ceil_mode) last = std::max(last, std::min<std::int64_t>(last + stride - 1, -1));
  return (extent + pad_before + last) / stride + 1;
}

}  // namespace ferrule::ir
