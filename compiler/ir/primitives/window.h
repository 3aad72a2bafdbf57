#pragma once

#include <cstdint>
#include <limits>

#include "compiler/ir/attributes.h"
#include "compiler/ir/expr.h"

namespace ferrule::ir {

/// How a conv or pool slides along one spatial axis.
struct Window {
  static constexpr std::int64_t max_member = std::numeric_limits<std::int32_t>::max();

  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_before = 0;
  std::int64_t pad_after = 0;

  /// Refuses members that are too small, or so large that arithmetic on them could overflow.
  void check() const;

  /// The input elements from the first tap to the last.
  std::int64_t span() const { return (size - 1) * dilation + 1; }
  bool is_padded() const { return pad_before != 0 || pad_after != 0; }

  /// The positions on an input of `extent`. `ceil_mode` adds one that hangs over the end of the
  /// padding, if elements would otherwise be left over and it doesn't start in the padding.
  Dim count(const Dim& extent, bool ceil_mode = false) const;

  /// The input index of `tap` at `position`.
  Index at(const Index& position, const Index& tap) const {
    return position * stride + tap * dilation - pad_before;
  }

  static constexpr auto attributes() {
    return std::tuple{Attribute{"size", &Window::size}, Attribute{"stride", &Window::stride},
                      Attribute{"dilation", &Window::dilation},
                      Attribute{"pad_before", &Window::pad_before},
                      Attribute{"pad_after", &Window::pad_after}};
  }
};

}  // namespace ferrule::ir
