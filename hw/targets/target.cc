#include "hw/targets/target.h"

#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <sstream>
#include <string_view>

#include "base/error.h"
#include "base/file.h"
#include "base/letter_case.h"

namespace ferrule {
namespace {

struct Preset {
  std::string_view name;
  std::string_view text;
};

/// The first is the default.
constexpr std::array presets = {
#include "hw/targets/presets.inc"
};

constexpr std::int64_t max_file_bytes = 16 * 1024;

/// Wide enough for any FPGA, and narrow enough to catch hertz and gigahertz.
constexpr double min_clock_mhz = 1, max_clock_mhz = 1000;

constexpr std::string_view clock_field = "clock_mhz";
constexpr std::string_view host_field = "host";

template <typename Entries>
std::string list_names(const Entries& entries) {
  std::string list;
  for (const auto& entry : entries)
    list += fmt::format("{}{}", list.empty() ? "" : ", ", entry.name);
  return list;
}

toml::node_view<const toml::node> field(const toml::table& table, std::string_view name) {
  require(table.contains(name), "{} is missing", name);
  return table[name];
}

/// The field that `key` names, as Ferrule spells it.
std::string_view field_named(std::string_view key) {
  for (const isa::Parameter& parameter : isa::parameters) {
    if (lower_case(key) == parameter.name) return parameter.name;
  }
  for (const std::string_view name : {clock_field, host_field}) {
    if (lower_case(key) == name) return name;
  }
  fail("unknown field '{}'; the fields are {}, {}, {}", key, list_names(isa::parameters),
       clock_field, host_field);
}

/// Whether the line of this number, from 1 up, has one outside its comment.
bool has_semicolon(const std::string& text, std::size_t line_number) {
  std::istringstream lines(text);
  std::string line;
  for (std::size_t i = 0; i < line_number; ++i) std::getline(lines, line);
  return line.find(';') < line.find('#');
}

Target parse_target(std::string name, const toml::table& written) {
  toml::table table;
  for (const auto& [key, value] : written) {
    const std::string_view known = field_named(key.str());
    require(!table.contains(known), "{} is given twice, once on line {}; remove one", known,
            value.source().begin.line);
    table.insert(known, value);
  }

  isa::Hardware hardware;
  for (const isa::Parameter& parameter : isa::parameters) {
    if (parameter.version > 1 && !table.contains(parameter.name)) continue;
    const auto value = field(table, parameter.name).value_exact<std::int64_t>();
    require(value.has_value(), "{} must be an integer", parameter.name);
    hardware.*parameter.member = *value;
  }
  isa::validate(hardware);

  const double clock_mhz = field(table, clock_field).value_or(0.0);
  require(clock_mhz >= min_clock_mhz && clock_mhz <= max_clock_mhz,
          "{} must be a number from {} to {}", clock_field, min_clock_mhz, max_clock_mhz);

  const auto host = table[host_field].value_exact<std::string>();
  require(host || !table.contains(host_field), "{} must be a CPU's name in quotes", host_field);
  return {std::move(name), hardware, clock_mhz, host};
}

}  // namespace

Target find_target(const std::string& name_or_path) {
  const auto* preset = std::ranges::find(presets, lower_case(name_or_path), &Preset::name);
  if (preset != presets.end()) {
    // A preset without fields has no accelerator; a user's file without any is a mistake.
    const toml::table table = toml::parse(preset->text);
    const std::string name(preset->name);
    return table.empty() ? Target{.name = name} : parse_target(name, table);
  }

  const std::filesystem::path path = name_or_path;
  require(path.has_extension() || path.has_parent_path(),
          "unknown target '{}'; give one of {}, or the path of a .toml file", name_or_path,
          list_names(presets));
  const std::string text = read_text_file(path, max_file_bytes);
  try {
    return parse_target(path.stem().string(), toml::parse(text));
  } catch (const toml::parse_error& error) {
    const std::size_t line = error.source().begin.line;
    require(!has_semicolon(text, line),
            "{}:{}: TOML has no semicolons; give each field a line without one, and start a "
            "comment with #",
            name_or_path, line);
    fail("{}:{}: not a target in TOML: {}", name_or_path, line, error.description());
  } catch (const Error& error) {
    fail("{}: {}", name_or_path, error.what());
  }
}

Target find_accelerator_target(const std::string& name_or_path) {
  Target target =
      find_target(name_or_path.empty() ? std::string(presets.front().name) : name_or_path);
  require(target.hardware.has_value(), "the target '{}' has no accelerator; give one that has",
          target.name);
  return target;
}

std::string to_toml(const Target& target) {
  toml::table table{{clock_field, target.clock_mhz}};
  const isa::Hardware& hardware = target.hardware.value();
  for (const isa::Parameter& parameter : isa::parameters) {
    const std::int64_t value = hardware.*parameter.member;
    // Release 1 refuses fields that it doesn't know, so those are written only when they matter.
    if (parameter.version <= hardware.isa || value != parameter.min) {
      table.insert(parameter.name, value);
    }
  }
  if (target.host) table.insert(host_field, *target.host);
  std::ostringstream text;
  text << table << '\n';
  return text.str();
}

Target plus_preset_for(const isa::Hardware& hardware) {
  for (const Preset& preset : presets) {
    Target target = find_target(std::string(preset.name));
    if (target.hardware && target.hardware->has_wide_arithmetic() &&
        target.hardware->lanes >= hardware.lanes)
      return target;
  }
  internal_error("some plus preset has the most lanes");
}

std::optional<Target> find_preset(const isa::Hardware& hardware) {
  for (const Preset& preset : presets) {
    Target target = find_target(std::string(preset.name));
    if (target.hardware == hardware) return target;
  }
  return std::nullopt;
}

}  // namespace ferrule
