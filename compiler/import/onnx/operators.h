// ONNX's operators. Each only decodes attributes and calls the operator library.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "compiler/import/onnx/call.h"

namespace ferrule::onnx {

inline constexpr std::int64_t oldest_opset = 7;
inline constexpr std::int64_t newest_opset = 27;

struct Operator {
  std::string_view name;                    ///< As `Node::operator_name` has it.
  Value (*import)(Builder& b, Call& call);  ///< Gives the first output.
  std::string_view limits;                  ///< What the manual says isn't supported.
};

/// Null if there is none of that name.
const Operator* find_operator(std::string_view name);
/// In order of name.
std::vector<Operator> all_operators();

std::span<const Operator> arithmetic_operators();
std::span<const Operator> attention_operators();
std::span<const Operator> audio_operators();
std::span<const Operator> control_operators();
std::span<const Operator> fused_operators();
std::span<const Operator> fused_attention_operators();
std::span<const Operator> indexing_operators();
std::span<const Operator> layer_operators();
std::span<const Operator> movement_operators();
std::span<const Operator> quantized_operators();
std::span<const Operator> recurrent_operators();
std::span<const Operator> resampling_operators();
std::span<const Operator> shape_operators();
std::span<const Operator> statistics_operators();

}  // namespace ferrule::onnx
