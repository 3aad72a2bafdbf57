#include <fcntl.h>
#include <gtest/gtest.h>

#include <limits>

#include "base/arithmetic.h"
#include "base/descriptor.h"
#include "base/dtype.h"
#include "base/file.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

namespace ferrule {
namespace {

using testing::Refuses;

TEST(Arithmetic, DivisionFloors) {
  EXPECT_EQ(floor_divide(-7, 2), -4);
  EXPECT_EQ(floor_divide(7, -2), -4);
  EXPECT_EQ(floor_divide(-8, 2), -4);
  EXPECT_EQ(floor_modulo(-7, 3), 2);
  EXPECT_EQ(ceil_divide(7, 2), 4);
  EXPECT_EQ(ceil_divide(-7, 2), -3);
  EXPECT_EQ(round_up(17, 16), 32);
}

TEST(Arithmetic, OverflowIsRefused) {
  constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();
  EXPECT_THAT([] { checked_add(largest, 1); }, Refuses("overflows"));
  EXPECT_THAT([] { checked_multiply(largest, 2); }, Refuses("overflows"));
}

TEST(DType, NamesRoundTrip) {
  for (const DTypeInfo& entry : dtypes) EXPECT_EQ(parse_dtype(name_of(entry.dtype)), entry.dtype);
  EXPECT_EQ(parse_dtype("complex64"), std::nullopt);
  EXPECT_EQ(dtype_of<const float>(), DType::float32);
  EXPECT_EQ(dtype_of<std::uint8_t>(), DType::uint8);
}

TEST(File, WriteReplacesAndLeavesNothingElse) {
  const testing::ScratchFolder folder;
  write_file(folder / "a", Bytes(9, std::byte{'x'}));
  write_file(folder / "a", Bytes(2, std::byte{'y'}));
  EXPECT_EQ(read_text_file(folder / "a"), "yy");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(File, WriteFollowsALink) {
  const testing::ScratchFolder folder;
  write_file(folder / "real", "old");
  std::filesystem::create_symlink("real", folder / "link");
  write_file(folder / "link", "new");
  EXPECT_EQ(read_text_file(folder / "real"), "new");

  std::filesystem::remove(folder / "real");
  write_file(folder / "link", "again");
  EXPECT_EQ(read_text_file(folder / "real"), "again");

  std::filesystem::create_symlink("loop", folder / "loop");
  EXPECT_THAT([&] { write_file(folder / "loop", ""); }, Refuses("loop", "symbolic links"));
}

TEST(File, WriteRefusesADeletedFile) {
  const testing::ScratchFolder folder;
  write_file(folder / "gone", "");
  const Descriptor file(open((folder / "gone").c_str(), O_RDONLY | O_CLOEXEC));
  std::filesystem::remove(folder / "gone");
  EXPECT_THAT([&] { write_file(file.path(), "lost"); }, Refuses("without a name"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(File, ErrorsNameTheFileAndTheCause) {
  const testing::ScratchFolder folder;
  EXPECT_THAT([&] { read_file(folder / "gone"); }, Refuses("gone", "No such file"));
  EXPECT_THAT([&] { read_file(folder.path()); }, Refuses("directory"));
  EXPECT_THAT([&] { read_file("/dev/null"); }, Refuses("a pipe or a device"));
  EXPECT_THAT([&] { write_file(folder / "no/such", ""); }, Refuses("no/such", "No such file"));
  EXPECT_THAT([&] { write_file(folder.path(), ""); }, Refuses("regular file"));
}

}  // namespace
}  // namespace ferrule
