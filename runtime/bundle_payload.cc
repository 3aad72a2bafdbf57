#include "runtime/bundle_payload.h"

#include <algorithm>
#include <array>
#include <bit>
#include <type_traits>
#include <vector>

#include "base/error.h"
#include "runtime/bundle_generated.h"

namespace ferrule {
namespace {

using flatbuffers::Offset;
using flatbuffers::Vector;

/// A FlatBuffer ends at 2 GiB. This leaves room for names and tables.
constexpr std::int64_t max_bulk_bytes = 2'000'000'000;

constexpr std::size_t words_per_rule = sizeof(LengthRule) / sizeof(std::int64_t);
using RuleWords = std::array<std::int64_t, words_per_rule>;

/// Each part is written in a statement of its own. As a function's arguments, their order, and so
/// the file's bytes, would be the C++ compiler's choice.
class Encoder {
 public:
  explicit Encoder(std::size_t expected_bytes) : builder_(expected_bytes) {}

  std::span<const std::byte> finish(const Bundle& bundle) {
    builder_.Finish(put(bundle));
    return std::as_bytes(std::span(builder_.GetBufferPointer(), builder_.GetSize()));
  }

 private:
  static std::uint8_t put(DType dtype) { return static_cast<std::uint8_t>(dtype); }

  Offset<flatbuffers::String> put(const std::string& text) { return builder_.CreateString(text); }

  Offset<Vector<std::uint8_t>> put_bytes(std::span<const std::byte> bytes) {
    return builder_.CreateVector(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  }

  template <typename T>
  auto put_all(const std::vector<T>& items) {
    std::vector<decltype(put(items.front()))> parts;
    parts.reserve(items.size());
    for (const T& item : items) parts.push_back(put(item));
    return builder_.CreateVector(parts);
  }

  Offset<stored::PortDimension> put(const PortDimension& dimension) {
    return stored::CreatePortDimension(builder_, put(dimension.name), dimension.min, dimension.max);
  }

  Offset<stored::Port> put(const Port& port) {
    const auto name = put(port.name);
    return stored::CreatePort(builder_, name, put(port.dtype), put_all(port.shape), port.slot);
  }

  Offset<stored::JobPort> put(const JobPort& port) {
    return stored::CreateJobPort(builder_, port.slot, port.address, put(port.dtype),
                                 builder_.CreateVector(port.shape));
  }

  Offset<stored::Step> put(const HostStep& step) {
    const auto symbol = put(step.symbol);
    const auto inputs = builder_.CreateVector(step.inputs);
    const auto outputs = builder_.CreateVector(step.outputs);
    const auto types = put_all(step.output_dtypes);
    const auto action = stored::CreateHostStep(builder_, symbol, inputs, outputs, types,
                                               put_all(step.failures), step.estimated_seconds);
    return stored::CreateStep(builder_, stored::Action_HostStep, action.Union());
  }

  Offset<stored::LengthRules> put(Slot lengths, const std::vector<LengthRule>& rules) {
    std::vector<std::int64_t> words;
    for (const LengthRule& rule : rules)
      std::ranges::copy(std::bit_cast<RuleWords>(rule), std::back_inserter(words));
    return stored::CreateLengthRules(builder_, lengths, builder_.CreateVector(words));
  }

  Offset<stored::State> put(const State& state) {
    const auto input = put(state.input);
    return stored::CreateState(builder_, input, put(state.output));
  }

  Offset<stored::Step> put(const JobStep& step) {
    const auto inputs = put_all(step.inputs);
    const auto outputs = put_all(step.outputs);
    const auto rules = step.lengths ? put(*step.lengths, step.length_rules) : 0;
    const auto action =
        stored::CreateJobStep(builder_, step.program.address, step.program.length, inputs, outputs,
                              builder_.CreateVector(step.layer_of_instruction), rules);
    return stored::CreateStep(builder_, stored::Action_JobStep, action.Union());
  }

  Offset<stored::Step> put(const Step& step) {
    return std::visit([&](const auto& alternative) { return put(alternative); }, step);
  }

  Offset<stored::HostCode> put(const HostCode& host) {
    const auto cpu = put(host.cpu);
    const auto architecture = put(host.architecture);
    const auto features = put_all(host.features);
    return stored::CreateHostCode(builder_, cpu, architecture, features, put_bytes(host.library));
  }

  Offset<stored::AcceleratorImage> put(const AcceleratorImage& image) {
    const auto hardware = builder_.CreateVector(isa::to_list(image.hardware));
    return stored::CreateAcceleratorImage(builder_, hardware, image.clock_mhz, image.aperture_bytes,
                                          put_bytes(image.image));
  }

  Offset<stored::Layer> put(const Layer& layer) {
    const auto name = put(layer.name);
    const auto operation = put(layer.operation);
    const auto reason = put(layer.reason);
    const auto display_name = layer.display_name.empty() ? 0 : put(layer.display_name);
    return stored::CreateLayer(builder_, name, operation, layer.on_accelerator, reason, layer.macs,
                               layer.estimated_cycles, put(layer.tiling), layer.read_bytes,
                               layer.written_bytes, display_name, layer.is_wide,
                               layer.widening_cycles);
  }

  Offset<stored::Recipe> put(const Recipe& recipe) {
    const auto ranges = put(recipe.ranges);
    const auto float_layers = put_all(recipe.float_layers);
    const auto mean = builder_.CreateVector(recipe.camera_mean);
    return stored::CreateRecipe(builder_, ranges, float_layers, mean,
                                builder_.CreateVector(recipe.camera_std), recipe.is_fitted,
                                recipe.has_rows);
  }

  Offset<stored::Preprocessing> put(const Preprocessing& photos) {
    const auto mean = builder_.CreateVector(photos.mean);
    return stored::CreatePreprocessing(
        builder_, photos.resize, photos.height, mean, builder_.CreateVector(photos.std),
        photos.width == photos.height ? 0 : photos.width, static_cast<std::uint8_t>(photos.fit),
        photos.pad_value, photos.is_bgr);
  }

  Offset<stored::HostTiming> put(const HostTiming& timing) {
    return stored::CreateHostTiming(builder_, put(timing.cpu), timing.clock_mhz,
                                    timing.bytes_per_second);
  }

  Offset<stored::Bundle> put(const Bundle& bundle) {
    const auto target = put(bundle.target);
    const auto inputs = put_all(bundle.inputs);
    const auto outputs = put_all(bundle.outputs);
    const auto steps = put_all(bundle.steps);
    const auto hosts = put_all(bundle.hosts);
    const auto constants = put_bytes(bundle.host_constants.bytes());
    const auto accelerator = bundle.accelerator ? put(*bundle.accelerator) : 0;
    const auto layers = put_all(bundle.layers);
    const auto ir = put(bundle.ir);
    const auto preprocessing = bundle.preprocessing ? put(*bundle.preprocessing) : 0;
    const auto labels = put_all(bundle.labels);
    const auto states = bundle.states.empty() ? 0 : put_all(bundle.states);
    const auto timing = bundle.host_timing ? put(*bundle.host_timing) : 0;
    return stored::CreateBundle(builder_, target, inputs, outputs, steps, hosts, constants,
                                bundle.symbol_count, accelerator, layers, ir, preprocessing, labels,
                                put(bundle.recipe), states, static_cast<std::uint8_t>(bundle.head),
                                timing);
  }

  flatbuffers::FlatBufferBuilder builder_;
};

/// The verifier lets many offsets share one part, so that a small payload could unfold without
/// limit. A decoder therefore refuses to copy more than the payload holds.
class Decoder {
 public:
  explicit Decoder(std::size_t payload_bytes) : unread_bytes_(payload_bytes) {}

  Bundle get(const stored::Bundle* from);

 private:
  template <typename T>
  std::span<const std::byte> take(const Vector<T>* items) {
    const std::size_t size_bytes = items->size() * sizeof(T);
    require(size_bytes <= unread_bytes_, "its parts overlap");
    unread_bytes_ -= size_bytes;
    return std::as_bytes(std::span(items->Data(), size_bytes));
  }

  /// Copies bytes, since the verifier doesn't check that elements are aligned.
  template <typename Element, typename T>
  std::vector<Element> copy(const Vector<T>* items) {
    static_assert(sizeof(Element) == sizeof(T));
    const auto bytes = take(items);
    std::vector<Element> result(items->size());
    std::ranges::copy(bytes, std::as_writable_bytes(std::span(result)).begin());
    return result;
  }

  Bytes get_bytes(const Vector<std::uint8_t>* items) {
    const auto bytes = take(items);
    return {bytes.begin(), bytes.end()};
  }

  template <typename T>
  auto get_all(const Vector<Offset<T>>* parts) {
    take(parts);
    std::vector<decltype(get(parts->Get(0)))> items;
    items.reserve(parts->size());
    for (const T* part : *parts) items.push_back(get(part));
    return items;
  }

  std::string get(const flatbuffers::String* text) {
    take(text);
    return text->str();
  }

  PortDimension get(const stored::PortDimension* from) {
    return {get(from->name()), from->min(), from->max()};
  }

  Port get(const stored::Port* from) {
    return {get(from->name()), DType{from->dtype()}, get_all(from->shape()), from->slot()};
  }

  JobPort get(const stored::JobPort* from) {
    return {from->slot(), from->address(), DType{from->dtype()}, copy<std::int64_t>(from->shape())};
  }

  Step get(const stored::Step* from) {
    if (const stored::HostStep* host = from->action_as_HostStep()) {
      return HostStep{get(host->symbol()),         copy<Slot>(host->inputs()),
                      copy<Slot>(host->outputs()), copy<DType>(host->output_dtypes()),
                      get_all(host->failures()),   host->estimated_seconds()};
    }
    const stored::JobStep* job = from->action_as_JobStep();
    require(job != nullptr, "a step is of an unknown kind");
    JobStep step{{job->program_address(), job->program_length()},
                 get_all(job->inputs()),
                 get_all(job->outputs()),
                 copy<std::int32_t>(job->layer_of_instruction())};
    if (const stored::LengthRules* stored = job->length_rules()) {
      step.lengths = stored->lengths();
      const auto words = copy<std::int64_t>(stored->rules());
      require(words.size() % words_per_rule == 0, "a rule for a length is cut short");
      for (std::size_t first = 0; first < words.size(); first += words_per_rule) {
        RuleWords own{};
        std::ranges::copy(std::span(words).subspan(first, words_per_rule), own.begin());
        step.length_rules.push_back(std::bit_cast<LengthRule>(own));
      }
    }
    return step;
  }

  State get(const stored::State* from) { return {get(from->input()), get(from->output())}; }

  HostCode get(const stored::HostCode* from) {
    return {get(from->cpu()), get(from->architecture()), get_all(from->features()),
            get_bytes(from->library())};
  }

  AcceleratorImage get(const stored::AcceleratorImage* from) {
    const auto values = copy<std::int64_t>(from->hardware());
    const isa::Hardware hardware = isa::from_list(values);
    const std::size_t expected = isa::parameters_in(hardware.isa).size();
    require(values.size() == expected, "its hardware has {} parameters, not {}", values.size(),
            expected);
    return {hardware, from->clock_mhz(), from->aperture_bytes(), get_bytes(from->image())};
  }

  Layer get(const stored::Layer* from) {
    return {.name = get(from->name()),
            .operation = get(from->operation()),
            .on_accelerator = from->on_accelerator(),
            .reason = get(from->reason()),
            .macs = from->macs(),
            .estimated_cycles = from->estimated_cycles(),
            .tiling = get(from->tiling()),
            .read_bytes = from->read_bytes(),
            .written_bytes = from->written_bytes(),
            .display_name = from->display_name() != nullptr ? get(from->display_name()) : "",
            .is_wide = from->is_wide(),
            .widening_cycles = from->widening_cycles()};
  }

  Recipe get(const stored::Recipe* from);

  Preprocessing get(const stored::Preprocessing* from) {
    return {.fit = Fit{from->fit()},
            .resize = from->resize(),
            .height = from->height(),
            .width = from->width() != 0 ? from->width() : from->height(),
            .pad_value = from->pad_value(),
            .is_bgr = from->is_bgr(),
            .mean = copy<float>(from->mean()),
            .std = copy<float>(from->deviation())};
  }

  HostTiming get(const stored::HostTiming* from) {
    return {get(from->cpu()), from->clock_mhz(), from->bytes_per_second()};
  }

  std::size_t unread_bytes_;
};

Recipe Decoder::get(const stored::Recipe* from) {
  return {get(from->ranges()),
          get_all(from->float_layers()),
          copy<float>(from->camera_mean()),
          copy<float>(from->camera_deviation()),
          from->is_fitted(),
          from->has_rows()};
}

Bundle Decoder::get(const stored::Bundle* from) {
  Bundle bundle{.target = get(from->target()),
                .inputs = get_all(from->inputs()),
                .outputs = get_all(from->outputs()),
                .steps = get_all(from->steps()),
                .hosts = get_all(from->hosts()),
                .symbol_count = from->symbol_count(),
                .layers = get_all(from->layers()),
                .ir = get(from->ir()),
                .labels = get_all(from->labels()),
                .recipe = get(from->recipe()),
                .head = Head{from->head()}};
  const auto constants = take(from->host_constants());
  bundle.host_constants.reset(DType::uint8, Extents{std::ssize(constants)});
  std::ranges::copy(constants, bundle.host_constants.bytes().begin());
  if (from->states() != nullptr) bundle.states = get_all(from->states());
  if (from->accelerator() != nullptr) bundle.accelerator = get(from->accelerator());
  if (from->preprocessing() != nullptr) bundle.preprocessing = get(from->preprocessing());
  if (from->host_timing() != nullptr) bundle.host_timing = get(from->host_timing());
  return bundle;
}

/// The parts of a bundle that can be large.
std::int64_t bulk_bytes(const Bundle& bundle) {
  std::int64_t total =
      bundle.host_constants.size_bytes() + std::ssize(bundle.ir) + std::ssize(bundle.recipe.ranges);
  if (bundle.accelerator) total += std::ssize(bundle.accelerator->image);
  for (const HostCode& host : bundle.hosts) total += std::ssize(host.library);
  return total;
}

}  // namespace

Bytes encode_payload(const Bundle& bundle, std::size_t header_bytes) {
  constexpr std::int64_t usual_rest_bytes = 1 << 20;
  const std::int64_t bulk = bulk_bytes(bundle);
  require(bulk <= max_bulk_bytes,
          "the model's weights and code take {} bytes, and a bundle holds {}", bulk,
          max_bulk_bytes);
  Encoder encoder(bulk + usual_rest_bytes);
  const std::span<const std::byte> payload = encoder.finish(bundle);
  Bytes file(header_bytes);
  file.insert(file.end(), payload.begin(), payload.end());
  return file;
}

Bundle decode_payload(std::span<const std::byte> payload) {
  const auto* data = reinterpret_cast<const std::uint8_t*>(payload.data());
  flatbuffers::Verifier verifier(data, payload.size());
  require(stored::VerifyBundleBuffer(verifier), "its structure is invalid");
  return Decoder(payload.size()).get(stored::GetBundle(data));
}

}  // namespace ferrule
