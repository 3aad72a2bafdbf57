// Composites and loops: their definitions, their text, and opening them.
#include <gmock/gmock.h>

#include "compiler/ir/interpret.h"
#include "compiler/ir/text.h"
#include "compiler/ops/activations.h"
#include "compiler/ops/normalisations.h"
#include "compiler/passes/open.h"

namespace ferrule::ir {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

/// A running sum of 3 * x, whose last value and whose sequence are the outputs.
std::string running_sum(std::string_view more_attributes = "", int iterations = 4) {
  return fmt::format(R"(ferrule_ir 1
body @add {{
  %sum = input {{type=int32[]}}
  %x = input {{type=int32[]}}
  %k = input {{type=int32[]}}
  %term = map(%x, %k) {{function=multiply}}
  %next = map(%sum, %term) {{function=add}}
  output "" = %next
  output "" = %next
}}
%x = input {{label="x", type=int32[{1}]}}
%first = constant {{value=int32[] [100]}}
%k = constant {{value=int32[] [3]}}
%last = loop(%first, %x, %k) {{iterations={1}, states=1, sequences=1, body=@add{0}}} at "sum"
%all = loop(%first, %x, %k) {{iterations={1}, states=1, sequences=1, body=@add, result=1{0}}} at "sum"
output "last" = %last
output "all" = %all
)",
                     more_attributes, iterations);
}

std::vector<std::vector<std::int32_t>> sums_of(const Graph& graph) {
  const Tensor x = Tensor::of<std::int32_t>({4}, {1, 2, 3, 4});
  std::vector<std::vector<std::int32_t>> results;
  for (const Tensor& result : interpret(graph, {&x, 1})) {
    const auto elements = result.elements<std::int32_t>();
    results.emplace_back(elements.begin(), elements.end());
  }
  return results;
}

std::int64_t count_named(const Graph& graph, std::string_view name) {
  return std::ranges::count(graph.values(), name, [](Value value) { return name_of(value.op()); });
}

std::string refusal_of(const std::string& text) {
  try {
    parse(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST(Loop, CarriesItsStateInEitherDirectionAndUnrollsToTheSame) {
  const Graph forward = parse(running_sum());
  const Graph backward = parse(running_sum(", reversed=true"));
  for (const Graph& graph : {forward, passes::open_all(forward)}) {
    EXPECT_THAT(sums_of(graph), ElementsAre(ElementsAre(130), ElementsAre(103, 109, 118, 130)));
  }
  for (const Graph& graph : {backward, passes::open_all(backward)}) {
    EXPECT_THAT(sums_of(graph), ElementsAre(ElementsAre(130), ElementsAre(130, 127, 121, 112)));
  }
}

TEST(Loop, IsUnrolledOnceForAllItsResults) {
  const Graph opened = passes::open_all(parse(running_sum()));
  EXPECT_EQ(count_named(opened, "loop"), 0);
  std::vector<std::pair<std::int64_t, std::int64_t>> repeats;
  for (const Value value : opened.values()) {
    if (!is(value, Function::add)) continue;
    EXPECT_EQ(value.location().name, "sum");
    repeats.emplace_back(value.location().repeat->origin, value.location().repeat->iteration);
  }
  const std::int64_t origin = repeats.at(0).first;
  EXPECT_THAT(repeats, ElementsAre(std::pair(origin, 0), std::pair(origin, 1), std::pair(origin, 2),
                                   std::pair(origin, 3)));
}

TEST(Loop, AListingForPeopleDoesntGrowWithItsIterations) {
  const auto lines = [](int iterations) {
    const Graph opened = passes::open_all(parse(running_sum("", iterations)));
    return std::ranges::count(print(opened, Weights::elided), '\n');
  };
  EXPECT_EQ(lines(4), lines(60));
}

TEST(Loop, RefusesWhatDoesntFitItsBody) {
  const auto refusal = [](std::string_view from, std::string_view to) {
    return refusal_of(replaced(running_sum(), from, to));
  };
  EXPECT_THAT(refusal("iterations=4", "iterations=5"), HasSubstr("a sequence of 5"));
  EXPECT_THAT(refusal("iterations=4", "iterations=0"), HasSubstr("expected from 1 to"));
  EXPECT_THAT(refusal("states=1", "states=3"), HasSubstr("can't be 3 states and 1 sequences"));
  EXPECT_THAT(refusal("result=1", "result=2"), HasSubstr("its body has no output 2"));
  EXPECT_THAT(refusal("%x, %k) {iter", "%x) {iter"), HasSubstr("takes 3 inputs, not 2"));
  EXPECT_THAT(refusal("int32[] [3]", "int8[] [3]"), HasSubstr("input 2 of its body is int32[]"));
  EXPECT_THAT(refusal(", body=@add}", "}"), HasSubstr("it needs a body"));
  EXPECT_THAT(refusal("body=@add}", "body=@other}"), HasSubstr("@other isn't defined above"));
  EXPECT_THAT(refusal("map(%sum, %term) {function=add}", "cast(%sum) {dtype=int8}"),
              HasSubstr("state 0 is int32[]"));
}

TEST(Nested, AFewLinesCantAskForEndlessWork) {
  EXPECT_THAT(refusal_of(running_sum("", 100'000)), HasSubstr("more than 300000 nodes"));

  // Each body calls the one before it `calls` times, in a chain or as siblings.
  const auto tower = [](int depth, int calls, bool as_siblings) {
    std::string text = "ferrule_ir 1\nbody @0 {\n%0 = input {type=int8[]}\noutput \"\" = %0\n}\n";
    for (int level = 1; level <= depth; ++level) {
      text += fmt::format("body @{} {{\n%0 = input {{type=int8[]}}\n", level);
      for (int call = 1; call <= calls; ++call) {
        text += fmt::format("%{} = composite(%{}) {{kind=\"k\", body=@{}}}\n", call,
                            as_siblings ? 0 : call - 1, level - 1);
      }
      text += fmt::format("output \"\" = %{}\n}}\n", calls);
    }
    return text;
  };
  EXPECT_THAT(refusal_of(tower(7, 20, false)), HasSubstr("more than 300000 nodes"));
  EXPECT_THAT(refusal_of(tower(7, 20, true)), HasSubstr("more than 300000 nodes"));
  EXPECT_THAT(refusal_of(tower(16, 1, false)), HasSubstr("nest more than 16 deep"));
}

Graph normalised_swishes() {
  Builder b;
  const Value x = b.input("x", {DType::float32, {Dim(Symbol{"n", {1, 8}}), 3}});
  b.set_location(Location{"first", "block.act"});
  const Value first = ops::swish(b, x, 1.5);
  b.set_location("norm");
  const ops::Normalized norm = ops::layer_norm(b, first, {-1}, {}, 0.25);
  b.set_location("second");
  return b.finish({{"y", ops::swish(b, norm.result, 1.5)}, {"mean", norm.mean}});
}

TEST(Composite, ItsTextReadsBackAndHasLikeBodiesOnce) {
  const std::string text = print(normalised_swishes());
  EXPECT_EQ(print(parse(text)), text);
  EXPECT_THAT(text, HasSubstr(R"({kind="swish", parameters={alpha=1.5}, body=@1})"));
  EXPECT_THAT(text, HasSubstr(R"(parameters={axes=[1], epsilon=0.25, inputs="x"}, body=@2)"));
  EXPECT_THAT(text, Not(HasSubstr("@3")));

  for (const Graph& graph : {normalised_swishes(), parse(running_sum())}) {
    const std::string opened = print(passes::open_all(graph));
    EXPECT_EQ(print(parse(opened)), opened);
  }
}

TEST(Composite, OpensToItsBodyAndSaysWhereEachNodeCameFrom) {
  const Graph closed = normalised_swishes();
  const Graph opened = passes::open_all(closed);
  const Tensor x = Tensor::of<float>({2, 3}, {-2, 0.5, 1, 4, -1, 0});
  EXPECT_EQ(interpret(opened, {&x, 1}), interpret(closed, {&x, 1}));
  EXPECT_EQ(count_named(opened, "sqrt"), 1);
  EXPECT_THAT(print(opened),
              HasSubstr(R"({function=exp} : float32[n, 3] at "first" as "block.act" in "swish")"));

  const Graph partly = passes::open(
      closed, [](Value value, const Location&) { return name_of(value.op()) == "swish"; });
  EXPECT_EQ(count_named(partly, "swish"), 0);
  EXPECT_EQ(count_named(partly, "sigmoid"), 2);
  EXPECT_EQ(count_named(partly, "layer_norm"), 3);
}

TEST(Composite, ItsBodysSymbolsNeedValuesToo) {
  const std::string text = R"(ferrule_ir 1
symbol n 1..8
body @0 {
  %x = input {type=int8[]}
  %y = broadcast(%x) {shape=[n]}
  output "" = %y
}
%x = input {label="x", type=int8[]}
%y = composite(%x) {kind="spread", body=@0}
output "y" = %y
)";
  EXPECT_THAT(refusal_of(text), HasSubstr("nothing gives the symbol 'n' a value"));
}

}  // namespace
}  // namespace ferrule::ir
