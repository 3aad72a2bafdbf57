#include "toolkit/labels/truth.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "base/error.h"
#include "base/letter_case.h"
#include "runtime/vision/scores.h"
#include "toolkit/labels/csv.h"
#include "toolkit/labels/file_matcher.h"
#include "toolkit/labels/labels.h"
#include "toolkit/labels/text_file.h"

namespace ferrule {
namespace {

namespace fs = std::filesystem;

// In order of preference.
constexpr auto file_headings =
    std::to_array<std::string_view>({"file", "filename", "file_name", "path", "image"});
constexpr auto label_headings =
    std::to_array<std::string_view>({"label", "labels", "class", "target", "category"});

std::optional<std::size_t> find_column(const CsvRow& row,
                                       std::span<const std::string_view> headings) {
  for (const std::string_view heading : headings) {
    const auto found = std::ranges::find(row.cells, heading, lower_case);
    if (found != row.cells.end()) return found - row.cells.begin();
  }
  return {};
}

struct Entry {
  std::int64_t line = 0;
  std::string file;
  std::string label;
};

/// The rows below the header, or all if there is none: then the columns are file and label.
std::vector<Entry> read_entries(const fs::path& csv) {
  const std::vector<CsvRow> rows = read_csv(csv);
  require(!rows.empty(), "{} is empty; write a line of file,label for each example", csv.string());
  std::size_t file_column = 0;
  std::size_t label_column = rows.back().cells.size() > 1 ? 1 : 0;
  auto first = rows.begin();

  // A header that names both columns may have titles above it.
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    const auto label = find_column(*row, label_headings);
    const auto file = find_column(*row, file_headings);
    if (!label || (!file && row != rows.begin())) continue;
    label_column = *label;
    file_column = file.value_or(*label == 0 ? 1 : 0);
    first = row + 1;
    break;
  }

  std::vector<Entry> entries;
  for (const CsvRow& row : std::span(first, rows.end())) {
    const auto cell = [&](std::size_t i) { return i < row.cells.size() ? row.cells[i] : ""; };
    entries.push_back({row.line, cell(file_column), cell(label_column)});
  }
  return entries;
}

class ClassReader {
 public:
  ClassReader(const fs::path& csv, const Bundle& bundle)
      : csv_(csv),
        names_(bundle.labels),
        named_(!bundle.labels.empty()),
        classes_(class_count(bundle)) {}

  std::int64_t class_of(const Entry& entry) const {
    try {
      return parse(entry.label);
    } catch (const Error& error) {
      fail("{}, line {}: {}", csv_.string(), entry.line, error.what());
    }
  }

 private:
  std::int64_t parse(std::string_view label) const {
    require(!label.empty(), "there is no label; write each line as file,label");
    if (const std::optional<std::int64_t> number = parse_whole_number(label)) {
      const std::int64_t index = *number;
      const std::int64_t named = names_.find(label).value_or(index);
      require(named == index,
              "'{}' is both an index and the name of class {}; give indices, and compile without "
              "--labels or with names that aren't numbers",
              label, named);
      require(index >= 0, "class {} is negative; indices count from 0", index);
      require(!classes_ || index < *classes_,
              "class {} is out of range: the model has {} classes, which count from 0", index,
              classes_.value_or(0));
      return index;
    }
    require(named_,
            "'{}' isn't a class index, and the bundle has no class names; give indices, or compile "
            "with --labels",
            label);
    const std::optional<std::int64_t> found = names_.find(label);
    require(found.has_value(), "'{}' is neither a class index nor one of the bundle's class names",
            label);
    return *found;
  }

  fs::path csv_;
  LabelIndex names_;
  bool named_;
  std::optional<std::int64_t> classes_;
};

}  // namespace

Truth read_truth(const fs::path& csv, const Bundle& bundle, std::span<const fs::path> files) {
  const std::vector<Entry> entries = read_entries(csv);
  const FileMatcher matcher(files);
  std::vector<std::vector<const Entry*>> exact(files.size());
  std::vector<std::vector<const Entry*>> loose(files.size());
  for (const Entry& entry : entries) {
    if (const auto match = matcher.find(entry.file)) {
      (match->exact ? exact : loose)[match->file].push_back(&entry);
    }
  }

  const ClassReader reader(csv, bundle);
  Truth truth;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::vector<const Entry*>& rows = exact[i].empty() ? loose[i] : exact[i];
    require(!rows.empty(), "{} has no row for {}; add a line of file,label, or remove that file",
            csv.string(), files[i].string());
    truth.push_back(reader.class_of(*rows.front()));
    for (const Entry* row : rows) {
      require(reader.class_of(*row) == truth.back(),
              "{}: lines {} and {} give {} different labels; remove one", csv.string(),
              rows.front()->line, row->line, files[i].string());
    }
  }
  return truth;
}

Truth read_truth_in_order(const fs::path& csv, const Bundle& bundle) {
  const ClassReader reader(csv, bundle);
  Truth truth;
  for (const Entry& entry : read_entries(csv)) truth.push_back(reader.class_of(entry));
  require(!truth.empty(), "{} has a header but no rows", csv.string());
  return truth;
}

Truth truth_from_folders(const Bundle& bundle, std::span<const fs::path> files) {
  const LabelIndex names(bundle.labels);
  Truth truth;
  const fs::path* stray = nullptr;
  for (const fs::path& file : files) {
    std::optional<std::int64_t> found;
    for (fs::path folder = file.parent_path(); !found && folder.has_filename();
         folder = folder.parent_path()) {
      found = names.find(folder.filename().string());
    }
    if (found) truth.push_back(*found);
    if (!found && stray == nullptr) stray = &file;
  }
  if (stray != nullptr && !truth.empty()) {
    fail(
        "{} isn't in a folder named after one of the bundle's classes, as other photos are; move "
        "it, or give --truth",
        stray->string());
  }
  return truth;
}

}  // namespace ferrule
