// What users may tell any importer about a model's inputs.
#pragma once

#include <map>
#include <string>

#include "compiler/ir/range.h"
#include "runtime/tensor.h"

namespace ferrule {

struct ImportOptions {
  std::map<std::string, Extents> shapes;        ///< Fixes these inputs' shapes.
  std::map<std::string, Tensor> bindings;       ///< Makes these inputs constants.
  std::map<std::string, ir::Range> dimensions;  ///< The sizes that these named dimensions take.
  std::map<std::string, std::string> aliases;   ///< Each of these dimensions is that other one.
  bool carries_lstm_state = false;              ///< A TFLite LSTM starts where its last run ended.
};

}  // namespace ferrule
