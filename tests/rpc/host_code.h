#pragma once

namespace ferrule::testing {

/// As an input's first element, each makes host_code.cc go wrong in its way.
inline constexpr float crash = -1;
inline constexpr float never_return = -2;
inline constexpr float fail_check = -3;

/// This makes it create a folder, whose path follows the first constant.
inline constexpr float announce = -4;

}  // namespace ferrule::testing
