#include "hw/targets/target.h"

#include <gtest/gtest.h>

#include <fstream>

#include "tests/support/errors.h"
#include "tests/support/scratch.h"

namespace ferrule::testing {
namespace {

constexpr const char* sizes =
    "bus_bytes = 4\nactivation_vectors = 2048\nweight_tiles = 64\naccumulators = 128\n";

Target from_text(const std::string& text) {
  const ScratchFolder folder;
  std::ofstream(folder / "mine.toml", std::ios::binary) << text;
  return find_target(folder / "mine.toml");
}

TEST(Targets, HavePresets) {
  EXPECT_EQ(find_target("pynq-z2").hardware, (isa::Hardware{16, 8, 16384, 512, 512}));
  EXPECT_EQ(find_target("pynq-z2").clock_mhz, 100);
  EXPECT_EQ(find_target("small").hardware->lanes, 8);
  EXPECT_EQ(find_target("kv260").hardware->lanes, 32);
  EXPECT_FALSE(find_target("cpu").hardware);
  EXPECT_THAT([] { find_target("pynq"); },
              Refuses("'pynq'", "pynq-z2, kv260, small, pynq-z2-plus, kv260-plus, cpu"));
  EXPECT_THAT([] { find_target("absent.toml"); }, Refuses("absent.toml"));
}

TEST(Targets, ComeFromFilesAsEditorsSaveThem) {
  const Target target =
      from_text("\xef\xbb\xbflanes = 8 # narrow\r\nclock_mhz = 62.5\r\n" + std::string(sizes));
  EXPECT_EQ(target.name, "mine");
  EXPECT_EQ(target.hardware, (isa::Hardware{8, 4, 2048, 64, 128}));
  EXPECT_EQ(target.clock_mhz, 62.5);
}

TEST(Targets, TakeNamesInAnyLetterCase) {
  EXPECT_EQ(find_target("PYNQ-Z2").name, "pynq-z2");
  EXPECT_EQ(find_target("PYNQ-Z2").hardware, find_target("pynq-z2").hardware);
  EXPECT_EQ(find_target("CPU").name, "cpu");
  const std::string rest = std::string("Clock_MHz = 50\nHOST = 'x86-64'\n") + sizes;
  EXPECT_EQ(to_toml(from_text("\r\n \t\r\nLanes = 8\r\n\r\n" + rest)),
            to_toml({"", isa::Hardware{8, 4, 2048, 64, 128}, 50, "x86-64"}));
  EXPECT_THAT([&] { from_text("LANES = 8\nlanes = 16\n" + rest); },
              Refuses("lanes is given twice", "line 2"));
}

TEST(Targets, SayWhereASemicolonIsAndWhatToWrite) {
  for (const std::string line :
       {"; narrow", "lanes = 8;", "lanes = 8 ; narrow", "host = 'x86-64';", "clock_mhz = 62.5;"}) {
    EXPECT_THAT([&] { from_text("# a; b\r\n" + line + "\r\n" + sizes); },
                Refuses("mine.toml:2", "no semicolons", "comment with #"));
  }
  EXPECT_THAT([] { from_text("lanes 8 # a; b\n"); }, Refuses("mine.toml:1: not a target"));
}

TEST(Targets, ReadBackAsTheyAreWritten) {
  const Target target{"mine", isa::Hardware{32, 4, 1024, 4096, 64}, 142.857, "a \"quoted\" CPU"};
  const Target copy = from_text(to_toml(target));
  EXPECT_EQ(copy.hardware, target.hardware);
  EXPECT_EQ(copy.clock_mhz, target.clock_mhz);
  EXPECT_EQ(copy.host, target.host);
}

TEST(Targets, RefuseEachSizeJustOutsideItsRange) {
  const auto with = [](auto member, std::int64_t value) {
    Target target = find_target("small");
    (*target.hardware).*member = value;
    return [=] { from_text(to_toml(target)); };
  };
  for (const isa::Parameter& parameter : isa::parameters_in(1)) {
    for (const std::int64_t value : {parameter.min / 2, parameter.min + 1, parameter.max * 2}) {
      EXPECT_THAT(with(parameter.member, value), Refuses(std::string(parameter.name) + " must be"));
    }
  }
  EXPECT_THAT(with(&isa::Hardware::ports, 2), Refuses("ports = 2 needs isa = 2"));
  EXPECT_THAT(with(&isa::Hardware::array_clock_ratio, 2),
              Refuses("array_clock_ratio = 2 needs isa"));
  EXPECT_THAT([] { isa::validate({16, 16, 1024, 64, 64, 2, 4}); },
              Refuses("ports times bus_bytes must be at most twice lanes (32), not 64"));
  EXPECT_THAT(with(&isa::Hardware::bus_bytes, 16), Refuses("bus_bytes must be at most lanes"));
}

TEST(Targets, StateTheirIsaOnlyFromVersion2) {
  const Target plus = find_target("pynq-z2-plus");
  EXPECT_EQ(from_text(to_toml(plus)).hardware, plus.hardware);
  EXPECT_TRUE(plus.hardware->has_wide_arithmetic());
  EXPECT_THAT(to_toml(find_target("pynq-z2")), ::testing::Not(::testing::HasSubstr("isa")));
  const std::string small = to_toml(find_target("small"));
  EXPECT_THAT([&] { from_text(small + "isa = 2"); }, Refuses("isa 2 needs at least 16 lanes"));
  EXPECT_THAT([&] { from_text(small + "isa = 3"); }, Refuses("isa must be"));
  EXPECT_EQ(plus_preset_for(*find_target("small").hardware).name, "pynq-z2-plus");
  EXPECT_EQ(plus_preset_for(*find_target("kv260").hardware).name, "kv260-plus");
}

TEST(Targets, RefuseAFieldByName) {
  const auto with = [](const std::string& text) { return [=] { from_text(text + "\n" + sizes); }; };
  EXPECT_THAT(with("lanes = 12\nclock_mhz = 50"), Refuses("mine.toml", "lanes", "power of two"));
  EXPECT_THAT(with("lanes = '8'\nclock_mhz = 50"), Refuses("lanes must be an integer"));
  EXPECT_THAT(with("lane = 8\nclock_mhz = 50"), Refuses("'lane'", "lanes, bus_bytes"));
  EXPECT_THAT(with("clock_mhz = 50"), Refuses("lanes is missing"));
  EXPECT_THAT(with("lanes = 8"), Refuses("clock_mhz is missing"));
  for (const std::string clock : {"nan", "0.1", "100_000_000", "'100'", "true"}) {
    EXPECT_THAT(with("lanes = 8\nclock_mhz = " + clock), Refuses("clock_mhz must be a number"));
  }
  EXPECT_THAT(with("lanes = 8\nclock_mhz = 50\nhost = 9"), Refuses("host must be"));
  EXPECT_THAT(with("lanes = 8\nclock_mhz = 50\nlanes = 16"), Refuses("mine.toml:3", "lanes"));
  EXPECT_THAT(with("\xff\xfel"), Refuses("mine.toml", "UTF-16"));
  EXPECT_THAT(with(std::string(20'000, '#')), Refuses("mine.toml", "limit of 16384"));
  EXPECT_THAT(with("lanes = 8\nclock_mhz 50"), Refuses("mine.toml:2"));
  EXPECT_THAT([] { from_text(""); }, Refuses("lanes is missing"));
}

}  // namespace
}  // namespace ferrule::testing
