#include "compiler/import/onnx/dataflow.h"

#include <algorithm>
#include <queue>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace ferrule::onnx {

std::vector<std::string> captures_of(const Attributes& attributes) {
  std::set<std::string> captures;
  for (const auto& entry : attributes) {
    const auto* subgraph = std::get_if<Subgraph>(&entry.second);
    if (!subgraph) continue;
    const Graph& graph = **subgraph;
    std::set<std::string> read(graph.outputs.begin(), graph.outputs.end());
    for (const Node& node : graph.nodes) {
      read.insert(node.inputs.begin(), node.inputs.end());
      read.insert(node.captures.begin(), node.captures.end());
    }
    for (const Node& node : graph.nodes) {
      for (const std::string& output : node.outputs) read.erase(output);
    }
    for (const auto& initializer : graph.initializers) read.erase(initializer.first);
    for (const std::string& input : graph.inputs) read.erase(input);
    captures.merge(read);
  }
  return {captures.begin(), captures.end()};
}

std::vector<Node> in_dataflow_order(std::vector<Node> nodes) {
  std::unordered_map<std::string_view, std::vector<std::size_t>> readers;
  for (const Node& node : nodes) {
    for (const std::string& output : node.outputs) readers[output];
  }
  readers.erase("");
  std::vector<std::int64_t> awaited(nodes.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const auto* names : {&nodes[i].inputs, &nodes[i].captures}) {
      for (const std::string& name : *names) {
        if (!readers.contains(name)) continue;
        readers[name].push_back(i);
        ++awaited[i];
      }
    }
    if (awaited[i] == 0) ready.push(i);
  }
  std::vector<std::size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const std::string& output : nodes[order.back()].outputs) {
      for (const std::size_t reader : std::exchange(readers[output], {})) {
        if (--awaited[reader] == 0) ready.push(reader);
      }
    }
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (awaited[i] == 0) continue;
    const auto reused = std::ranges::find_if(nodes[i].outputs, [&](const std::string& name) {
      return !name.empty() && std::ranges::count(nodes[i].inputs, name) > 0;
    });
    if (reused != nodes[i].outputs.end()) {
      fail(
          "node '{}' depends on a cycle, since its output has its input's name, '{}'; give each "
          "tensor a name of its own",
          nodes[i].name, *reused);
    }
    fail("node '{}' depends on a cycle, so the file is damaged; export it again", nodes[i].name);
  }
  std::vector<Node> ordered;
  ordered.reserve(nodes.size());
  for (const std::size_t i : order) ordered.push_back(std::move(nodes[i]));
  return ordered;
}

}  // namespace ferrule::onnx
