// Graphs at and past the limits, and with extreme numbers in them.
#include "compiler/ir/interpret.h"
#include "compiler/ir/text.h"
#include "compiler/passes/simplify.h"
#include "tests/support/errors.h"

namespace ferrule::ir {
namespace {

using testing::Refuses;

Graph graph_of(std::string_view nodes) {
  return parse(fmt::format(R"(ferrule_ir 1 {} output "y" = %y)", nodes));
}

TEST(IrLimits, RefusesOneNodeTooMany) {
  Builder b;
  const Value first = b.add(Iota{1});
  for (std::int64_t count = 1; count < max_nodes; ++count) b.copy(first, {});
  EXPECT_THAT([&] { b.add(Iota{1}); }, Refuses("more than 300000 nodes"));
}

TEST(IrLimits, RefusesOneByteTooMany) {
  const Dim n(Symbol{"n", {2, Range::unbounded}});
  EXPECT_NO_THROW(check({DType::float32, {1 << 19, 1 << 19}}));
  EXPECT_NO_THROW(check({DType::boolean, {max_tensor_bytes, 0}}));
  for (const Shape& shape :
       {Shape{max_tensor_bytes + 1}, Shape{0, max_tensor_bytes, 2}, Shape{n, max_tensor_bytes}}) {
    EXPECT_THAT([&] { check({DType::boolean, shape}); }, Refuses("at most 1024 GiB"));
  }
}

TEST(IrLimits, TakesAQuantizedLayerWithoutChannels) {
  const Graph graph = graph_of(R"(
      %x = input {label="x", type=int8[1, 2] {scales=[1]}}
      %w = constant {value=int8[2, 0] [], quantization={scales=[1]}}
      %b = constant {value=int32[0] [], quantization={scales=[], axis=0}}
      %y = matmul(%x, %w, %b))");
  EXPECT_EQ(to_string(graph.outputs()[0].value.type()), "int32[1, 0]");
}

TEST(IrLimits, SkipsTheLoopsOfAnEmptyProcedure) {
  const Graph sort = graph_of(R"(
      %x = constant {value=int8[100000000000, 0] []}
      %y = sort(%x) {axis=1})");
  EXPECT_EQ(interpret(sort, {})[0].shape(), (Extents{100'000'000'000, 0}));

  const Graph scatter = graph_of(R"(
      %x = constant {value=int64[1, 1] [7]}
      %none = constant {value=int64[100000000000, 0] []}
      %y = scatter(%x, %none, %none))");
  EXPECT_TRUE(interpret(scatter, {})[0] == *constant_of(scatter.values()[0]));
}

TEST(IrLimits, SimplifyKeepsWhatNoWindowCanHold) {
  for (const char* nodes : {
           R"(%x = input {label="x", type=float32[1, 1, 2147483648]}
              %y = reduce(%x) {kind=mean, axes=[2]})",
           R"(%x = input {label="x", type=float32[1, 1, 1]}
              %p = pad(%x) {before=[0, 0, 2147483648], after=[0, 0, 0]}
              %y = pool(%p) {kind=average, windows=[{}]})",
           R"(%x = input {label="x", type=float32[1, 1, 4]}
              %y = pool(%x) {ceil_mode=true, windows=[{size=3, stride=2147483647,
                                                       dilation=1073741826, pad_after=2147483647}]})",
       }) {
    const Graph graph = graph_of(nodes);
    EXPECT_EQ(print(passes::simplify(graph)), print(graph));
  }
}

TEST(SlowIrLimits, APoolAbsorbsALongChainOfPads) {
  constexpr std::int64_t length = 100'000;
  Builder b;
  Value x = b.input("x", {DType::float32, {1, 1, 1}});
  for (std::int64_t k = 0; k < length; ++k) x = b.add(Pad{{0, 0, 1}, Shape(3)}, x);
  const Value pool = b.add(Pool{PoolKind::average, {Window{}}}, x);
  const Graph graph = passes::simplify(b.finish({{"y", pool}}));
  ASSERT_EQ(graph.values().size(), 2U);
  EXPECT_EQ(std::get<Pool>(graph.values()[1].op()).windows[0].pad_before, length);
}

}  // namespace
}  // namespace ferrule::ir
