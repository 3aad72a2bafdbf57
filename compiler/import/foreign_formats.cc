#include "compiler/import/foreign_formats.h"

#include <array>
#include <fstream>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/letter_case.h"

namespace ferrule {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

/// What a format is recognised by.
struct Clues {
  fs::path path;
  std::string start;  ///< The first bytes of a regular file.

  bool has(std::string_view bytes, std::size_t offset = 0) const {
    return offset <= start.size() && std::string_view(start).substr(offset).starts_with(bytes);
  }
  bool mentions(std::string_view word) const {
    return lower_case(start).find(word) != std::string::npos;
  }
  bool is_named(std::string_view extension) const {
    return lower_case(path.extension().string()) == extension;
  }
  bool holds(std::string_view file) const {
    std::error_code ignored;
    return exists(path / file, ignored);
  }
  /// Whether it is a ZIP archive that begins with this member.
  bool zips(std::string_view member) const { return has("PK\x03\x04") && has(member, 30); }
};

struct Format {
  std::string_view description;
  std::string_view remedy;
  bool (*matches)(const Clues&);
};

constexpr std::string_view from_weights =
    "load it into its PyTorch model, and export that with torch.onnx.export or torch.export.save";
constexpr std::string_view from_original =
    "give the ONNX model that it was made from, or export one from the framework that trained it";

constexpr auto stand_ins = std::to_array<Format>({
    {"a Git LFS pointer, which only stands for the real file",
     "fetch that with `git lfs pull`, or download it from the repository's web page",
     [](const Clues& c) { return c.has("version https://git-lfs"); }},
    {"a web page, as a link to a file's page or a failed download gives",
     "download the raw file instead",
     [](const Clues& c) { return c.mentions("<!doctype html") || c.mentions("<html"); }},
});

/// Contents come first, since a file may have any name.
constexpr auto foreign_formats = std::to_array<Format>({
    {"a TensorFlow SavedModel, which Ferrule doesn't import",
     "convert it to ONNX with `python -m tf2onnx.convert --saved-model FOLDER --output model.onnx`",
     [](const Clues& c) {
       return c.holds("saved_model.pb") || c.path.filename() == "saved_model.pb";
     }},
    {"a frozen TensorFlow graph, which Ferrule doesn't import",
     "convert it to ONNX with `python -m tf2onnx.convert --graphdef MODEL --inputs NAME:0 "
     "--outputs NAME:0 --output model.onnx`",
     // Its first field is a list of nodes, in which inputs and constants have a "dtype".
     [](const Clues& c) { return c.has("\n") && c.mentions("\n\005dtype"); }},
    {"a Keras model or another HDF5 file, which Ferrule doesn't import",
     "load it in Keras 3, and call model.export(\"model.onnx\", format=\"onnx\")",
     [](const Clues& c) { return c.has("\x89HDF") || c.zips("metadata.json"); }},
    {"a safetensors file, which holds weights but no graph", from_weights,
     // The header's length in 8 bytes, and then the header.
     [](const Clues& c) { return c.has("\0\0\0\0{"sv, 4); }},
    {"a GGUF file, which holds weights but no graph", from_weights,
     [](const Clues& c) { return c.has("GGUF"); }},
    {"a Hugging Face checkpoint, which holds weights but no graph", from_weights,
     [](const Clues& c) { return c.holds("config.json"); }},
    {"a Python pickle, which only Python can load", "load it there, and export the model as ONNX",
     [](const Clues& c) { return c.has("\x80\x03") || c.has("\x80\x04") || c.has("\x80\x05"); }},
    {"a NumPy array, not a model", "give the model first, and data with --calibrate",
     [](const Clues& c) { return c.has("\x93NUMPY"); }},
    {"a gzip archive", "unpack it, and give the model that is inside",
     [](const Clues& c) { return c.has("\x1f\x8b"); }},
    {"in ONNX Runtime's own ORT format, which Ferrule doesn't import", from_original,
     [](const Clues& c) { return c.has("ORTM", 4); }},
    {"an ExecuTorch program, which Ferrule doesn't import",
     "save the exported program that it was made from, with torch.export.save",
     [](const Clues& c) { return c.has("ET12", 4); }},
    {"an OpenVINO model, which Ferrule doesn't import", from_original,
     [](const Clues& c) { return c.has("<?xml") && c.mentions("<net "); }},
    {"a TensorRT engine, which Ferrule doesn't import", from_original,
     [](const Clues& c) { return c.is_named(".engine") || c.is_named(".trt"); }},
    {"a Core ML model, which Ferrule doesn't import", from_original,
     [](const Clues& c) { return c.is_named(".mlmodel") || c.is_named(".mlpackage"); }},
    {"a Caffe model, which Ferrule doesn't import", "convert it to ONNX",
     [](const Clues& c) { return c.is_named(".caffemodel") || c.is_named(".prototxt"); }},
});

std::string first_bytes_of(const fs::path& path) {
  if (std::error_code ignored; !is_regular_file(path, ignored)) return {};
  std::string start(256, '\0');
  std::ifstream file(path, std::ios::binary);
  start.resize(file.read(start.data(), std::ssize(start)).gcount());
  return start;
}

void refuse_any_of(std::span<const Format> formats, const fs::path& path) {
  if (std::error_code ignored; !exists(path, ignored)) return;
  const Clues clues{path, first_bytes_of(path)};
  for (const Format& format : formats) {
    require(!format.matches(clues), "{} is {}; {}", path.string(), format.description,
            format.remedy);
  }
}

}  // namespace

void refuse_stand_in(const fs::path& path) { refuse_any_of(stand_ins, path); }

void refuse_foreign_format(const fs::path& path) {
  refuse_stand_in(path);
  refuse_any_of(foreign_formats, path);
}

}  // namespace ferrule
