#include "toolkit/report/html.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "toolkit/figures/figures.h"
#include "toolkit/figures/layer_profile.h"
#include "toolkit/figures/timeline.h"
#include "toolkit/report/markup.h"
#include "toolkit/report/report.h"

namespace ferrule {
namespace {

double ratio(std::int64_t part, std::int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<std::int64_t>(whole, 1));
}

/// `note` and `content` are markup.
std::string section(std::string_view heading, std::string_view note,
                    std::string_view content = "") {
  return fmt::format("<section>\n<h2>{}</h2>\n<p>{}</p>\n{}</section>\n", heading, note, content);
}

std::string roofline_section(const Bundle& bundle, const PageContents& contents) {
  std::map<std::int32_t, isa::Counters> counted;
  const Measurement& measurement = contents.measurement;
  for (const auto& [layer, counters] :
       profile_layers(bundle, measurement.profile, measurement.batch)) {
    counted[layer] = counters;
  }
  const bool measured = !counted.empty();
  const auto cycles_of = [&](std::int32_t layer) {
    return measured ? counted[layer].cycles : bundle.layers[layer].estimated_cycles;
  };
  const auto count = static_cast<std::int32_t>(bundle.layers.size());
  std::int64_t longest = 0;
  for (std::int32_t i = 0; i < count; ++i) longest = std::max(longest, cycles_of(i));

  const isa::Hardware& hardware = bundle.accelerator->hardware;
  Table table{{{"layer", measured ? "cycles" : "estimated cycles", "roofline", "utilisation"}},
              "<>>><"};
  if (measured) table.rows[0].emplace_back("main stall");
  std::vector<std::string> bars(1);
  for (std::int32_t i = 0; i < count; ++i) {
    const Layer& layer = bundle.layers[i];
    if (!layer.on_accelerator) continue;
    const std::int64_t cycles = cycles_of(i);
    const std::int64_t array = layer.macs / hardware.macs_per_cycle();
    const std::int64_t bus =
        std::max(layer.read_bytes, layer.written_bytes) / hardware.line_bytes();
    const std::int64_t bound = std::max(array, bus);
    table.rows.push_back({layer.shown_name(), with_commas(cycles), with_commas(bound),
                          percent(utilisation(bundle, layer.macs, cycles))});
    if (measured) table.rows.back().push_back(stall_text(counted[i]));
    bars.push_back(
        bar_part("rest", ratio(cycles, longest)) +
        bar_part(array >= bus ? "compute" : "memory", ratio(std::min(bound, cycles), longest)));
  }
  return section(
      "Cycles against the roofline",
      fmt::format("{} The roofline is the time that a layer's MACs take in the array, or its "
                  "traffic on the bus, whichever is longer. Skipped padding and early loads can "
                  "beat it.<br><i class=compute></i>array <i class=memory></i>bus "
                  "<i class=rest></i>beyond the roofline",
                  measured ? fmt::format("Counted on {}.", escaped(contents.device))
                           : "The compiler's estimates."),
      to_html(table, true, bars));
}

/// Joins neighbours on a track that one layer owns, where no gap could be seen between them.
std::vector<Slice> coarsened(std::vector<Slice> slices, std::int64_t gap_nanoseconds) {
  std::vector<Slice> joined;
  std::map<Track, std::size_t> last;
  for (Slice& slice : slices) {
    const auto before = last.find(slice.track);
    if (before != last.end() && slice.layer && joined[before->second].layer == slice.layer &&
        slice.begin_nanoseconds - joined[before->second].end_nanoseconds <= gap_nanoseconds) {
      joined[before->second].end_nanoseconds = slice.end_nanoseconds;
    } else {
      last[slice.track] = joined.size();
      joined.push_back(std::move(slice));
    }
  }
  return joined;
}

std::string timeline_section(const Bundle& bundle, const PageContents& contents) {
  std::vector<Slice> slices = timeline_of(bundle, contents.measurement.profile);
  if (slices.empty()) return section("Timeline", "Add <code>--device rtl</code> to measure it.");
  constexpr int left = 100, width = 1100, row_height = 26, ticks = 5;
  constexpr int height = row_height * static_cast<int>(track_names.size());
  constexpr std::array<std::string_view, track_names.size()> colours = {
      "rest", "rest", "accuracy", "memory", "compute", "memory"};
  const std::int64_t total = slices.back().end_nanoseconds;
  const auto duration = [](double nanoseconds) { return time_text(nanoseconds / 1e6); };

  std::string svg = fmt::format("<svg viewBox='0 0 {} {}' role=img aria-label=Timeline>\n",
                                left + width, height + row_height);
  for (int i = 0; i <= ticks; ++i) {
    svg += fmt::format(
        "<line x1={0} x2={0} y1=0 y2={1} /><text x={0} y={2} text-anchor=end>{3}</text>\n",
        left + width * i / ticks, height, height + row_height / 2,
        duration(static_cast<double>(total) * i / ticks));
  }
  for (std::size_t track = 0; track < track_names.size(); ++track) {
    svg += fmt::format("<text y={}>{}</text>\n", row_height * track + 16, track_names[track]);
  }
  for (const Slice& slice : coarsened(std::move(slices), total / (2 * std::int64_t{width}))) {
    const auto track = static_cast<std::size_t>(slice.track);
    const std::int64_t length = slice.end_nanoseconds - slice.begin_nanoseconds;
    svg += fmt::format(
        "<rect class='{}{}' x={:.2f} y={} width={:.2f} height={}><title>{}, {}</title></rect>\n",
        colours[track], slice.layer.value_or(0) % 2 == 1 ? " odd" : "",
        left + width * ratio(slice.begin_nanoseconds, total), row_height * track + 3,
        std::max(0.3, width * ratio(length, total)), row_height - 6,
        escaped(slice.layer ? bundle.layers[*slice.layer].shown_name() : slice.name),
        duration(static_cast<double>(length)));
  }
  return section(
      "Timeline",
      fmt::format("One inference on {}. Counted cycles pass at the target's clock; host "
                  "code took this long on the CPU that ran it. Point at a slice for its layer.",
                  escaped(contents.device)),
      svg + "</svg>\n");
}

std::string memory_section(const Bundle& bundle) {
  std::vector<std::pair<const char*, std::int64_t>> parts;
  if (const auto& accelerator = bundle.accelerator) {
    const std::int64_t image = std::ssize(accelerator->image);
    const Totals totals = accelerator_totals(bundle);
    parts = {{"accelerator: weights and instructions", image},
             {"accelerator: tensors", accelerator->aperture_bytes - image},
             {"accelerator: read in one inference", totals.read_bytes},
             {"accelerator: written in one inference", totals.written_bytes}};
  }
  parts.emplace_back("host: constants", bundle.host_constants.size_bytes());
  std::int64_t largest = 0;
  for (const auto& [name, bytes] : parts) largest = std::max(largest, bytes);
  Table table{{}, "<>"};
  std::vector<std::string> bars;
  for (const auto& [name, bytes] : parts) {
    table.rows.push_back({name, size_text(bytes)});
    bars.push_back(bar_part("memory", ratio(bytes, largest)));
  }
  return section("Memory", "Tensors that stay on chip take none.", to_html(table, false, bars));
}

std::string error_section(const std::vector<LayerError>& errors) {
  constexpr std::string_view heading = "Quantization error";
  if (errors.empty()) {
    return section(heading, "Add <code>--data</code> and <code>--reference</code> to measure it.");
  }
  constexpr double full_bar_db = 50;
  const std::string source = sources_first(errors).front().name;
  std::vector<std::string> bars(1);
  for (const LayerError& error : errors) {
    bars.push_back(
        bar_part(error.name == source ? "worst" : "accuracy", error.sqnr_db / full_bar_db));
  }
  return section(heading,
                 "Each layer's result against float, in the order of execution: longer is better. "
                 "Errors are inherited; a layer's own SQNR is measured on float's inputs, so the "
                 "lowest shows where the error enters.",
                 to_html(layer_error_table(errors), true, bars));
}

}  // namespace

std::string html_report(const Bundle& bundle, const PageContents& contents) {
  std::string body = to_html(overview_table(bundle), false);
  if (bundle.host_timing) {
    body += section("Time by step",
                    "Estimates for the target, from its instructions and memory traffic. A run on "
                    "tensors has no frame to convert.",
                    to_html(step_table(bundle), true));
  }
  if (bundle.accelerator) {
    body += roofline_section(bundle, contents) + timeline_section(bundle, contents);
  }
  if (!bundle.recipe.ranges.empty()) body += error_section(contents.errors);
  body += section("Placement", "A layer runs on the host only for the reason given.",
                  to_html(layer_table(bundle), true));
  return page(contents.title, body + memory_section(bundle));
}

}  // namespace ferrule
