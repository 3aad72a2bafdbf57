// Runs many models in one process, since loading the compiler takes longer than a small one does.
//
// A request is a line of words between tabs: ENGINE MODEL [bind NAME FILE.npy]... [run FOLDER]...
// ENGINE is "compiled", for the C API and the cpu target, or "imported" or "simplified", for the
// interpreter. A run reads FOLDER/input_0.npy and so on, and leaves output_0.npy and so on there.
// The reply is a line with the status and a count of bytes, and then that many: the error's
// message, or the interpreted graph.
#include <iostream>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "api/ferrule.h"
#include "base/file.h"
#include "compiler/import/onnx.h"
#include "compiler/import/tflite.h"
#include "compiler/ir/interpret.h"
#include "compiler/ir/text.h"
#include "compiler/passes/simplify.h"
#include "runtime/npy.h"

namespace ferrule {
namespace {

namespace fs = std::filesystem;
using Tensors = std::vector<Tensor>;

struct Request {
  std::string engine;
  fs::path model;
  ImportOptions options;
  std::vector<fs::path> folders;
};

Request parse_request(const std::string& line) {
  std::istringstream words(line);
  const auto next = [&] {
    std::string word;
    std::getline(words, word, '\t');
    return word;
  };
  Request request{next(), next()};
  for (std::string word = next(); !word.empty(); word = next()) {
    if (word == "run") request.folders.emplace_back(next());
    if (word != "bind") continue;
    const std::string name = next();
    request.options.bindings[name] = read_npy(next());
  }
  return request;
}

void run_each(const Request& request, const auto& run) {
  for (const fs::path& folder : request.folders) {
    const auto file = [&](const char* kind, std::size_t i) {
      return folder / fmt::format("{}_{}.npy", kind, i);
    };
    Tensors inputs;
    while (exists(file("input", inputs.size()))) {
      inputs.push_back(read_npy(file("input", inputs.size())));
    }
    const Tensors outputs = run(inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      write_file(file("output", i), encode_npy(outputs[i]));
  }
}

std::string interpret(const Request& request) {
  ir::Graph graph = request.model.extension() == ".ir" ? ir::parse(read_text_file(request.model))
                    : is_tflite_file(request.model) ? import_tflite(request.model, request.options)
                                                    : import_onnx(request.model, request.options);
  if (request.engine == "simplified") graph = passes::simplify(graph);
  // Going through the text tests that too, on every primitive that the models use.
  const std::string text = ir::print(graph);
  graph = ir::parse(text);
  invariant(ir::print(graph) == text, "a parsed graph prints as it was written");
  run_each(request, [&](const Tensors& inputs) { return ir::interpret(graph, inputs); });
  return ir::print(graph, ir::Weights::elided);
}

void check(const auto& function, auto... arguments) {
  ferrule_error* error = nullptr;
  const ferrule_status status = function(arguments..., &error);
  if (status == FERRULE_OK) return;
  const std::string message = ferrule_error_message(error);
  ferrule_error_free(error);
  throw Error(static_cast<ErrorKind>(status), message);
}

ferrule_tensor view_of(const Tensor& tensor) {
  static constexpr char nothing = 0;  // Null data would ask for the shape alone to be fixed.
  return {static_cast<ferrule_dtype>(tensor.dtype()), tensor.shape().size(), tensor.shape().data(),
          tensor.size() == 0 ? static_cast<const void*>(&nothing) : tensor.bytes().data()};
}

Tensor copy_of(const ferrule_tensor& view) {
  Tensor tensor(static_cast<DType>(view.dtype), {view.shape, view.shape + view.rank});
  std::copy_n(static_cast<const std::byte*>(view.data), tensor.size_bytes(),
              tensor.bytes().begin());
  return tensor;
}

void compile_and_run(const Request& request) {
  std::vector<ferrule_fixed_input> fixed;
  fixed.reserve(request.options.bindings.size());
  for (const auto& [name, tensor] : request.options.bindings) {
    fixed.push_back({name.c_str(), view_of(tensor)});
  }
  const ferrule_compile_options options{
      .target = "cpu", .fixed_inputs = fixed.data(), .fixed_input_count = fixed.size()};
  ferrule_bundle* bundle = nullptr;
  check(ferrule_compile, request.model.c_str(), &options, &bundle);
  const std::shared_ptr<ferrule_bundle> bundle_owner(bundle, ferrule_bundle_free);
  ferrule_session* session = nullptr;
  check(ferrule_session_open, bundle, "sim", 1, &session);
  const std::shared_ptr<ferrule_session> session_owner(session, ferrule_session_free);

  run_each(request, [&](const Tensors& inputs) {
    std::vector<ferrule_tensor> views(inputs.size());
    std::ranges::transform(inputs, views.begin(), view_of);
    const ferrule_tensor* results = nullptr;
    check(ferrule_session_run, session, views.data(), views.size(), &results);
    std::size_t count = 0;
    ferrule_bundle_outputs(bundle, &count);
    Tensors outputs(count);
    std::transform(results, results + count, outputs.begin(), copy_of);
    return outputs;
  });
}

}  // namespace
}  // namespace ferrule

int main() {
  using namespace ferrule;
  for (std::string line; std::getline(std::cin, line);) {
    int status = 0;
    std::string reply;
    try {
      const Request request = parse_request(line);
      if (request.engine == "compiled") {
        compile_and_run(request);
      } else {
        reply = interpret(request);
      }
    } catch (const Error& error) {
      status = static_cast<int>(error.kind());
      reply = error.what();
    }
    std::cout << status << ' ' << reply.size() << '\n' << reply << std::flush;
  }
}
