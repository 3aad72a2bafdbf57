// The compile options that are text or numbers. This table is their only statement: the command
// line's flags, Python's keywords and the C API's `settings` all follow from it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace ferrule {

/// An empty member asks for its default.
struct CompileSettings {
  std::string target;
  std::vector<std::string> hosts;
  std::string ranges;
  std::vector<std::string> float_layers;
  std::optional<double> int16_budget_percent;
  std::vector<std::string> int16_layers;
  std::vector<std::string> int8_layers;
  std::optional<double> goal_sqnr_db;
  std::optional<double> min_sqnr_db;
  std::vector<std::string> states;
  std::string dump;
  std::string layer_outputs;
};

struct Setting {
  std::string_view name;  ///< The flag without its dashes.
  std::variant<std::string CompileSettings::*, std::vector<std::string> CompileSettings::*,
               std::optional<double> CompileSettings::*>
      member;
  std::string_view value_name;
  std::string_view help;  ///< Empty if the command line leaves it out.
};

inline constexpr std::array compile_settings = {
    Setting{"target", &CompileSettings::target, "NAME|FILE.toml",
            "pynq-z2 (default), pynq-z2-plus, kv260, kv260-plus, small, or cpu for no accelerator"},
    Setting{"host", &CompileSettings::hosts, "CPU",
            "A CPU to generate code for, such as cortex-a9 (default: native and the board's)"},
    Setting{"ranges", &CompileSettings::ranges, "FILE", "Quantize with saved ranges"},
    Setting{"keep-float", &CompileSettings::float_layers, "LAYER",
            "Keep a layer in float, on the host"},
    Setting{"int16-budget", &CompileSettings::int16_budget_percent, "PERCENT",
            "The cycles that 16-bit layers may add, on a plus preset or cpu (default: 25)"},
    Setting{"int16", &CompileSettings::int16_layers, "LAYER", "Give a layer's result 16 bits"},
    Setting{"int8", &CompileSettings::int8_layers, "LAYER", "Keep a layer's result at 8 bits"},
    Setting{"goal-sqnr", &CompileSettings::goal_sqnr_db, "DB",
            "Use 16 bits, and then float, until the outputs are this accurate"},
    Setting{"min-sqnr", &CompileSettings::min_sqnr_db, "DB",
            "Fail, and write no bundle, if an output is less accurate than this"},
    Setting{"state", &CompileSettings::states, "IN=OUT",
            "Keep an output on the device, as an input of the next run"},
    Setting{"dump", &CompileSettings::dump, "DIR", "Write each of the compiler's stages as text"},
    // "kept" or "isolated", as `LayerOutputs` describes. "unfitted" and "rows" are "kept" with
    // the least and the most `Fitting`.
    Setting{"layer-outputs", &CompileSettings::layer_outputs},
};

/// Takes "NAME=VALUE", as in "goal-sqnr=20". A list gains the value. Refuses an unknown name, and
/// for a number any other value.
void assign(CompileSettings& settings, std::string_view assignment);

/// What `assign` makes these settings from.
std::vector<std::string> to_assignments(const CompileSettings& settings);

}  // namespace ferrule
