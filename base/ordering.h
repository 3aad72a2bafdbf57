#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

namespace ferrule {

/// The items with the largest key first, and equal ones in their order. With libstdc++ 12, Clang
/// warns about std::stable_sort.
template <typename Item, typename Key>
std::vector<Item> largest_first(const std::vector<Item>& items, Key key) {
  std::vector<std::size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t i) { return std::pair(-std::invoke(key, items[i]), i); });
  std::vector<Item> sorted;
  sorted.reserve(items.size());
  for (const std::size_t i : order) sorted.push_back(items[i]);
  return sorted;
}

}  // namespace ferrule
