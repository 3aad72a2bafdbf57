#pragma once

#include "compiler/import/onnx/model.h"
#include "compiler/import/onnx/node_names.h"

namespace ferrule::onnx {

/// Whether an operator inside an `If` is a reason to refuse. Its branch may never be taken.
enum class Branches { count, are_spared };

/// Refuses a model with operators or an opset that can't be imported, or whose functions call
/// themselves, nest more than 100 deep or expand to more than a million nodes.
void require_supported(const Model& model, const NodeNames& names, Branches branches);

}  // namespace ferrule::onnx
