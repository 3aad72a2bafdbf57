// NumPy itself checks the .npy code, in tests/cli. These are the cases that it won't write.
#include <gtest/gtest.h>

#include "runtime/batch.h"
#include "runtime/npy.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

namespace ferrule::testing {
namespace {

TEST(Npy, ReadsRowsOfWhatItWrote) {
  const ScratchFolder folder;
  write_file(folder / "a.npy", encode_npy(Tensor::of<std::int16_t>({3, 2}, {1, 2, 3, 4, 5, 6})));
  EXPECT_EQ(open_npy(folder / "a.npy").read_rows(1, 2),
            Tensor::of<std::int16_t>({2, 2}, {3, 4, 5, 6}));
  for (const DTypeInfo& type : dtypes) {
    for (const Extents& shape : {Extents{}, Extents{0, 3}, Extents{5}}) {
      write_file(folder / "a.npy", encode_npy(Tensor(type.dtype, shape)));
      EXPECT_EQ(read_npy(folder / "a.npy"), Tensor(type.dtype, shape));
    }
  }
}

TEST(Npy, RefusesEveryTruncation) {
  const ScratchFolder folder;
  write_file(folder / "a.npy", encode_npy(Tensor(DType::int32, {3})));
  for (std::uintmax_t size = file_size(folder / "a.npy") - 1; size >= 8; --size) {
    resize_file(folder / "a.npy", size);
    ASSERT_THAT([&] { open_npy(folder / "a.npy"); }, Refuses("a.npy", "truncated")) << size;
  }
}

TEST(Npy, RefusesImpossibleShapes) {
  const ScratchFolder folder;
  const auto with_shape = [&](const std::string& shape) {
    const std::string header = "{'descr':'<f4','fortran_order':False,'shape':" + shape;
    const std::string file =
        std::string("\x93NUMPY\x01") + '\0' + static_cast<char>(header.size()) + '\0' + header;
    write_file(folder / "a.npy", file);
    return [&] { read_npy(folder / "a.npy"); };
  };
  EXPECT_THAT(with_shape("(-1,)}"), Refuses("dimension"));
  EXPECT_THAT(with_shape("(1, 2"), Refuses("dimension"));
  EXPECT_THAT(with_shape("7}"), Refuses("tuple"));
  EXPECT_THAT(with_shape("(4294967296, 4294967296)}"), Refuses("overflows"));
  EXPECT_THAT(with_shape("(1000000000000,)}"), Refuses("truncated"));
}

Samples split(const std::vector<Port>& ports, const std::vector<Tensor>& tensors,
              DynamicBatch dynamic = DynamicBatch::whole) {
  std::vector<Array> arrays(tensors.size());
  std::ranges::transform(tensors, arrays.begin(), array_of);
  return split_samples(ports, arrays, dynamic);
}

TEST(Batch, LongerArraysHoldSeveralSamples) {
  const Samples samples = split({{"a", DType::float32, {{"", 2, 2}}},
                                 {"b", DType::int32, {{"", 1, 1}}},
                                 {"c", DType::int32, {}}},
                                {Tensor::of<double>({4}, {1, 2, 3, 4}),
                                 Tensor::of<int>({2}, {5, 6}), Tensor::of<int>({}, {7})});
  EXPECT_EQ(samples.count, 2);
  EXPECT_THAT(samples.get(1),
              ::testing::ElementsAre(Tensor::of<float>({2}, {3, 4}), Tensor::of<int>({1}, {6}),
                                     Tensor::of<int>({}, {7})));
}

TEST(Batch, ADynamicBatchIsSplitOnlyOnRequest) {
  const std::vector<Port> ports = {{"a", DType::int8, {{"n", 0, 5}}}};
  EXPECT_EQ(split(ports, {Tensor(DType::int8, {5})}).count, 1);
  EXPECT_EQ(split(ports, {Tensor(DType::int8, {6})}, DynamicBatch::split).count, 6);
  EXPECT_THAT([&] { split(ports, {Tensor(DType::int8, {6})}); },
              Refuses("(n) must be from 0 to 5"));
}

TEST(Batch, RefusesArraysThatDoNotDivide) {
  const std::vector<Port> ports = {{"a", DType::int8, {{"", 2, 2}}},
                                   {"b", DType::int8, {{"", 2, 2}}}};
  const auto lengths = [&](std::int64_t a, std::int64_t b) {
    return [=] { split(ports, {Tensor(DType::int8, {a}), Tensor(DType::int8, {b})}); };
  };
  EXPECT_THAT(lengths(3, 2), Refuses("'a'", "found int8[3]", "N times"));
  EXPECT_THAT(lengths(0, 0), Refuses("'a'", "found int8[0]"));
  EXPECT_THAT(lengths(4, 2), Refuses("'a' has 2 and 'b' has 1"));
}

TEST(Batch, OutputsAreConcatenated) {
  EXPECT_EQ(concatenate(std::vector{Tensor::of<int>({1, 1}, {1}), Tensor::of<int>({2, 1}, {2, 3})}),
            Tensor::of<int>({3, 1}, {1, 2, 3}));
  EXPECT_EQ(concatenate(std::vector{Tensor::of<int>({}, {1}), Tensor::of<int>({}, {2})}),
            Tensor::of<int>({2}, {1, 2}));
  const std::vector unlike = {Tensor(DType::int8, {1, 1}), Tensor(DType::int8, {1, 2})};
  EXPECT_THAT([&] { concatenate(unlike); }, Refuses("can't be joined"));
}

}  // namespace
}  // namespace ferrule::testing
