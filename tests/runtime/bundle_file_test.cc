#include "runtime/bundle_file.h"

#include <gtest/gtest.h>
#include <openssl/sha.h>

#include <functional>
#include <limits>
#include <random>
#include <tuple>

#include "tests/runtime/example_bundle.h"
#include "tests/support/errors.h"

namespace ferrule {

// The bindings fail to compile when a struct gains a field, which the file must then keep too.
#define EQUAL_IF_FIELDS_ARE(Type, ...)                   \
  static bool operator==(const Type& a, const Type& b) { \
    const auto fields = [](const Type& whole) {          \
      const auto& [__VA_ARGS__] = whole;                 \
      return std::tie(__VA_ARGS__);                      \
    };                                                   \
    return fields(a) == fields(b);                       \
  }
EQUAL_IF_FIELDS_ARE(PortDimension, name, min, max)
EQUAL_IF_FIELDS_ARE(Port, name, dtype, shape, slot)
EQUAL_IF_FIELDS_ARE(HostStep, symbol, inputs, outputs, types, failures, seconds)
EQUAL_IF_FIELDS_ARE(Program, address, length)
EQUAL_IF_FIELDS_ARE(JobPort, slot, address, dtype, shape)
EQUAL_IF_FIELDS_ARE(JobStep, program, inputs, outputs, layers, lengths, length_rules)
EQUAL_IF_FIELDS_ARE(State, input, output)
EQUAL_IF_FIELDS_ARE(HostCode, cpu, architecture, features, library)
EQUAL_IF_FIELDS_ARE(AcceleratorImage, hardware, clock, aperture, image)
EQUAL_IF_FIELDS_ARE(Layer, name, operation, placement, reason, macs, cycles, tiling, read, written,
                    display_name, is_wide, widening_cycles)
EQUAL_IF_FIELDS_ARE(Recipe, ranges, float_layers, mean, deviation, is_fitted, has_rows)
EQUAL_IF_FIELDS_ARE(Preprocessing, fit, resize, height, width, pad_value, is_bgr, mean, deviation)
EQUAL_IF_FIELDS_ARE(HostTiming, cpu, clock, bandwidth)
EQUAL_IF_FIELDS_ARE(Bundle, target, inputs, outputs, states, steps, hosts, constants, symbols,
                    accelerator, layers, ir, preprocessing, labels, recipe, head, host_timing)

}  // namespace ferrule

namespace ferrule::testing {
namespace {

// From docs/bundle.md.
constexpr std::size_t digest_offset = 8;
constexpr std::size_t format_offset = 40;
constexpr std::size_t isa_offset = 44;
constexpr std::size_t payload_offset = 56;

/// With host code so short that tests can visit every byte of the file.
Bundle small_bundle() {
  Bundle bundle = example_bundle();
  bundle.hosts[0].library.resize(8);
  bundle.hosts[0].features = {"wings"};
  return bundle;
}

Bytes with_fresh_digest(Bytes file) {
  auto* bytes = reinterpret_cast<unsigned char*>(file.data());
  SHA256(bytes + format_offset, file.size() - format_offset, bytes + digest_offset);
  return file;
}

auto parsing(const Bytes& file) {
  return [file] { parse_bundle(file); };
}

TEST(BundleFile, KeepsEveryField) {
  const Bundle bundle = small_bundle();
  const Bytes file = serialize_bundle(bundle);
  EXPECT_TRUE(parse_bundle(file) == bundle);
  EXPECT_EQ(serialize_bundle(parse_bundle(file)), file);
  EXPECT_TRUE(parse_bundle(serialize_bundle({.host_constants = Tensor(DType::uint8, {0})})) ==
              Bundle{.host_constants = Tensor(DType::uint8, {0})});
}

TEST(BundleFile, HasVersionTwoOnlyForStatesOrLengths) {
  const auto version_of = [](const Bundle& bundle) {
    const Bytes file = serialize_bundle(bundle);
    EXPECT_TRUE(parse_bundle(file) == bundle);
    return static_cast<int>(file[format_offset]);
  };
  Bundle with_state = small_bundle(), with_lengths = small_bundle();
  with_state.states = {{{"past", DType::float32, {}, 3}, {"next", DType::float32, {}, 1}}};
  auto& job = std::get<JobStep>(with_lengths.steps[1]);
  job.lengths = 1;
  job.length_rules = {{1, 40, 12, 2, 3, 4, 5, 6, 7, 8}};
  EXPECT_EQ(version_of(small_bundle()), 1);
  EXPECT_EQ(version_of(with_state), 2);
  EXPECT_EQ(version_of(with_lengths), 2);

  for (const auto member : {&LengthRule::instruction, &LengthRule::first_bit, &LengthRule::least}) {
    Bundle wrong = with_lengths;
    std::get<JobStep>(wrong.steps[1]).length_rules[0].*member = 510;
    EXPECT_THAT([&] { verify(wrong); }, Refuses("a rule for the lengths", "out of range"));
  }
}

TEST(BundleFile, NeedsNoAlignment) {
  Bytes file = serialize_bundle(small_bundle());
  file.insert(file.begin(), std::byte{});
  EXPECT_TRUE(parse_bundle(std::span(file).subspan(1)) == small_bundle());
}

TEST(BundleFile, TellsTruncationFromDamageAndFromOtherFiles) {
  const Bytes file = serialize_bundle(small_bundle());
  EXPECT_THAT(parsing({}), Refuses("empty"));
  EXPECT_THAT(parsing(Bytes(100)), Refuses("isn't a Ferrule bundle", "ferrule compile"));
  for (std::int64_t size = 1; size < std::ssize(file); ++size) {
    ASSERT_THAT(parsing({file.begin(), file.begin() + size}), Refuses("truncated")) << size;
  }
  for (std::size_t i = digest_offset; i < file.size(); ++i) {
    Bytes changed = file;
    changed[i] ^= std::byte{1};
    const bool in_size = i >= isa_offset + 4 && i < payload_offset;
    ASSERT_THAT(parsing(changed), Refuses(in_size ? "bytes" : "checksum")) << i;
  }
}

TEST(BundleFile, NamesANewerVersion) {
  for (const auto& [offset, what] : {std::pair(format_offset, "format"), {isa_offset, "ISA"}}) {
    Bytes file = serialize_bundle(small_bundle());
    file[offset] = std::byte{99};
    EXPECT_THAT(parsing(with_fresh_digest(file)), Refuses("newer", what, "version 99", "upgrade"));
  }
}

TEST(BundleFile, SurvivesChangesUnderAValidChecksum) {
  constexpr int seed = 1;
  SCOPED_TRACE(fmt::format("seed {}", seed));
  std::mt19937 random(seed);
  const Bytes file = serialize_bundle(small_bundle());
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    Bytes changed = file;
    changed[payload_offset + random() % (file.size() - payload_offset)] =
        static_cast<std::byte>(random());
    try {
      parse_bundle(with_fresh_digest(changed));
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(BundleFile, RefusesWhatIsOutOfRange) {
  const auto after = [](const std::function<void(Bundle&, HostStep&, JobStep&)>& change) {
    Bundle bundle = small_bundle();
    change(bundle, std::get<HostStep>(bundle.steps[0]), std::get<JobStep>(bundle.steps[1]));
    return parsing(serialize_bundle(bundle));
  };
#define EXPECT_REFUSAL(change, words)                                                    \
  EXPECT_THAT(after([]([[maybe_unused]] Bundle& bundle, [[maybe_unused]] HostStep& host, \
                       [[maybe_unused]] JobStep& job) { change; }),                      \
              Refuses("inconsistent", words))
  EXPECT_REFUSAL(bundle.inputs[0].slot = -1, "slot -1");
  EXPECT_REFUSAL(bundle.outputs[0].slot = 7, "slot 7 is read before");
  EXPECT_REFUSAL(bundle.inputs[0].dtype = DType{200}, "element type 200");
  EXPECT_REFUSAL(bundle.inputs[0].shape[0].min = 9, "from 9 to 8");
  EXPECT_REFUSAL(bundle.symbol_count = -1, "symbols");
  EXPECT_REFUSAL(bundle.hosts.clear(), "no host code");
  EXPECT_REFUSAL(bundle.accelerator.reset(), "no accelerator");
  EXPECT_REFUSAL(bundle.accelerator->aperture_bytes = 64, "aperture");
  EXPECT_REFUSAL(bundle.accelerator->hardware.lanes = 7, "lanes");
  EXPECT_REFUSAL(bundle.preprocessing->height = bundle.preprocessing->width = 5, "--crop 5");
  EXPECT_REFUSAL(bundle.preprocessing->fit = Fit{9}, "way to fit");
  EXPECT_REFUSAL(bundle.head = Head{9}, "head is unknown");
  EXPECT_REFUSAL(bundle.host_timing = HostTiming{"cpu"}, "host's speed");
  EXPECT_REFUSAL(host.estimated_seconds = -1, "impossible time");
  EXPECT_REFUSAL(host.outputs[0] = 0, "written twice");
  EXPECT_REFUSAL(host.output_dtypes.clear(), "types");
  EXPECT_REFUSAL(job.program.length = 3, "outside the image");
  EXPECT_REFUSAL(job.layer_of_instruction[0] = 3, "layer 3");
  EXPECT_REFUSAL(job.inputs[0].address = 4090, "outside the aperture");
  EXPECT_REFUSAL(job.outputs[0].address = std::numeric_limits<std::int64_t>::max(),
                 "outside the aperture");
  EXPECT_REFUSAL(job.outputs[0].shape[0] = 0, "no elements");
}

TEST(PhotoFields, AreKeptAndRaiseTheVersionOnlyIfRelease1WouldMisreadThem) {
  Bundle bundle = small_bundle();
  bundle.head = Head::yolox;
  bundle.host_timing = {"cortex-a9", 650, 1e9};
  std::get<HostStep>(bundle.steps[0]).estimated_seconds = 0.25;
  EXPECT_EQ(format_version_of(bundle), 1U);
  bundle.preprocessing->is_bgr = true;
  EXPECT_EQ(format_version_of(bundle), 2U);
  bundle.preprocessing = {Fit::letterbox_corner, 0, 48, 64, 114, false, {0}, {1}};
  EXPECT_EQ(format_version_of(bundle), 2U);
  EXPECT_TRUE(parse_bundle(serialize_bundle(bundle)) == bundle);
}

}  // namespace
}  // namespace ferrule::testing
