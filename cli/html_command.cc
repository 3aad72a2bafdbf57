#include <functional>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/data.h"
#include "cli/fixed_inputs.h"
#include "cli/output_file.h"
#include "cli/progress_display.h"
#include "devices/devices.h"
#include "runtime/bundle_file.h"
#include "runtime/ports.h"
#include "toolkit/evaluate/recompile.h"
#include "toolkit/report/html.h"

namespace ferrule::cli {
namespace {

/// The accelerator takes the same cycles on any values.
Samples zeros_for(const Bundle& bundle) {
  return {1, [&bundle](std::int64_t) { return nominal_zeros(bundle.inputs); }};
}

PageContents gather(const InspectArguments& arguments,
                    const std::shared_ptr<const Bundle>& bundle) {
  require(arguments.data.empty() == arguments.reference.model.empty(),
          "--data and --reference go together, to measure each layer's error");
  const std::vector<DataSource> sources = open_sources(arguments.data, bundle->preprocessing);
  std::vector<std::filesystem::path> needed = {arguments.bundle, arguments.reference.model,
                                               arguments.key_file};
  for (const DataSource& source : sources) needed.push_back(source.path);
  check_output(arguments.html, needed, "--html");

  const Samples data = sources.empty() ? zeros_for(*bundle)
                                       : samples_of(sources, "--data", bundle->inputs,
                                                    bundle->preprocessing, DynamicBatch::split);
  ProgressDisplay display(std::chrono::seconds(1));
  PageContents contents{std::filesystem::path(arguments.bundle).filename(), arguments.device};
  if (!arguments.device.empty()) {
    const auto session = open_device(arguments.device, {.key_file = arguments.key_file})
                             ->load(bundle, {.profile = true});
    contents.measurement = measure(*bundle, *session, {1, data.get}, {}, std::ref(display));
  }
  if (!arguments.data.empty()) {
    contents.errors = Recompiler(*bundle, request_for(arguments.reference, std::ref(display)), data)
                          .layer_errors(default_workers(1, data), 1);
  }
  return contents;
}

}  // namespace

void html_command(const InspectArguments& arguments) {
  const auto bundle = std::make_shared<const Bundle>(load_bundle(arguments.bundle));
  write_file(arguments.html, html_report(*bundle, gather(arguments, bundle)));
  fmt::print("wrote {}\n", printable(arguments.html));
}

}  // namespace ferrule::cli
