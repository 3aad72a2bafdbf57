// The C++ API, as a user's program has it: with the public library and nothing else.
#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "api/compile.hpp"

namespace {

using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using ::testing::ThrowsMessage;
using Floats = std::vector<float>;

/// Each pixel less the one to its right, with a leak below zero.
ferrule::Graph edges() {
  ferrule::Graph graph;
  const auto x = graph.input("x", FERRULE_FLOAT32, {{"batch", 1, 4}, 1, 1, 64});
  const auto taps = graph.constant({{1, 1, 1, 2}, Floats{1, -1}});
  const auto sums = graph.add("Conv", {x, taps}, {{"pads", {0, 0, 0, 1}}, {"group", 1}});
  graph.output(graph.add("LeakyRelu", {sums}, {{"alpha", 0.25}}));
  return graph;
}

Floats edges_of(const Floats& row) {
  Floats result(row.size());
  for (std::size_t i = 0; i < row.size(); ++i) {
    const float step = row[i] - (i + 1 < row.size() ? row[i + 1] : 0);
    result[i] = std::max(step, step / 4);
  }
  return result;
}

ferrule::Tensor wave() {
  Floats row(64);
  for (std::size_t i = 0; i < row.size(); ++i) row[i] = std::sin(static_cast<float>(i * i));
  return {{1, 1, 1, 64}, row};
}

ferrule::CompileOptions for_cpu() { return {.target = "cpu"}; }

TEST(CppApi, AGraphMadeByHandRunsInFloat) {
  ferrule::Session session(ferrule::compile(edges(), for_cpu()));
  const std::vector<ferrule::Tensor> outputs = session.run({wave()});
  EXPECT_EQ(outputs.at(0).shape(), wave().shape());
  EXPECT_THAT(outputs[0].values<float>(),
              Pointwise(FloatNear(1e-6), edges_of(wave().values<float>())));
  EXPECT_FALSE(session.counter("cycles"));
}

ferrule::Bundle running_sum() {
  ferrule::Graph graph;
  const auto x = graph.input("x", FERRULE_FLOAT32, {2});
  const auto total = graph.add("Add", {x, graph.input("sum", FERRULE_FLOAT32, {2})});
  graph.output(graph.add("Neg", {total}));
  graph.output(total);
  ferrule::CompileOptions options = for_cpu();
  options.settings = {"state=sum=" + total};
  return ferrule::compile(graph, options);
}

TEST(CppApi, AStateCarriesOnUntilItIsReset) {
  ferrule::Session session(running_sum());
  const ferrule::Tensor step({2}, Floats{1, 2});
  session.run({step});
  EXPECT_THAT(session.run({step}).at(0).values<float>(), ElementsAre(-2, -4));
  session.reset();
  EXPECT_THAT(session.run({step}).at(0).values<float>(), ElementsAre(-1, -2));
}

TEST(CppApi, OverlappedRunsCarryTheStateInOrder) {
  ferrule::Session session(running_sum());
  for (const float step : Floats{1, 10, 100})
    session.submit({ferrule::Tensor({2}, Floats{step, 0})});
  EXPECT_EQ(session.pending(), 3U);
  for (const float sum : Floats{1, 11, 111})
    EXPECT_THAT(session.wait().at(0).values<float>(), ElementsAre(-sum, 0));
}

TEST(CppApi, AndOnTheRtlOnceItIsCalibratedAndSaved) {
  const std::string path = ::testing::TempDir() + "cpp_api_edges.frl";
  ferrule::compile(edges(), {.calibration = {{wave()}}}).save(path);
  ferrule::Session session(ferrule::Bundle::load(path), "rtl");
  std::filesystem::remove(path);
  EXPECT_THAT(session.run({wave()})[0].values<float>(),
              Pointwise(FloatNear(0.03), edges_of(wave().values<float>())));
  EXPECT_GT(session.counter("cycles"), 64);
}

TEST(CppApi, TheCompilerSaysWhatItFound) {
  const ferrule::Bundle bundle = ferrule::compile(edges(), {.calibration = {{wave()}}});
  EXPECT_THAT(bundle.warnings(), ElementsAre(HasSubstr("only 1 different sample")));

  const Floats found = ferrule::Session(bundle).run({wave()})[0].values<float>();
  const Floats expected = edges_of(wave().values<float>());
  double signal = 0;
  double noise = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    signal += expected[i] * expected[i];
    noise += (found[i] - expected[i]) * (found[i] - expected[i]);
  }
  std::size_t count = 0;
  const ferrule_accuracy* accuracy = ferrule_bundle_accuracy(bundle.get(), &count);
  ASSERT_EQ(count, 1);
  EXPECT_EQ(accuracy->samples, 1);
  EXPECT_NEAR(accuracy->sqnr_db, 10 * std::log10(signal / noise), 0.01);

  const ferrule::Bundle in_float = ferrule::compile(edges(), for_cpu());
  EXPECT_THAT(in_float.warnings(), ElementsAre());
  ferrule_bundle_accuracy(in_float.get(), &count);
  EXPECT_EQ(count, 0);
}

TEST(CppApi, SettingsAreNamedAsOnTheCommandLine) {
  const auto compiling = [](const std::string& setting) {
    return [=] { ferrule::compile(edges(), {.calibration = {{wave()}}, .settings = {setting}}); };
  };
  EXPECT_NO_THROW(compiling("min-sqnr=20")());
  EXPECT_THAT(compiling("min-sqnr=90"), ::testing::Throws<ferrule::Error>(::testing::Property(
                                            &ferrule::Error::status, FERRULE_CHECK_FAILED)));
  for (const auto& [setting, message] : {std::pair{"min-sqnr=high", "takes a number"},
                                         {"min-sqnr", "NAME=VALUE"},
                                         {"colour=red", "no compile setting 'colour'"},
                                         {"target=a=b", "'a=b'"}}) {
    EXPECT_THAT(compiling(setting), ThrowsMessage<ferrule::Error>(HasSubstr(message)));
  }
}

TEST(CppApi, ADeviceErrorSaysHowTheDeviceFailed) {
  // Nothing listens on a port that is only bound.
  const int deaf = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(deaf, reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(getsockname(deaf, reinterpret_cast<sockaddr*>(&address), &size), 0);
  const std::string key = ::testing::TempDir() + "cpp_api_key";
  std::ofstream(key) << std::string(64, 'a');
  std::filesystem::permissions(key, std::filesystem::perms::owner_read);
  setenv("FERRULE_KEY_FILE", key.c_str(), 1);

  const std::string device = "tcp://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  EXPECT_THAT([&] { ferrule::Session(ferrule::compile(edges(), for_cpu()), device); },
              ::testing::Throws<ferrule::DeviceError>(
                  ::testing::Property(&ferrule::DeviceError::failure, FERRULE_LOST_CONNECTION)));
  std::filesystem::remove(key);
  close(deaf);
}

TEST(CppApi, ANodeMayHaveSeveralOutputsAndText) {
  ferrule::Graph graph;
  const auto x = graph.input("x", FERRULE_INT32, {3});
  const auto amounts = graph.constant({{2}, ferrule::Shape{0, 1}});
  const auto padded = graph.add("Pad", {x, amounts}, {{"mode", std::string("edge")}});
  graph.add_named("Split", {padded}, {"left", "right"}, {{"num_outputs", std::int64_t{2}}});
  graph.output("right");
  graph.output("left");
  ferrule::Session session(ferrule::compile(graph, for_cpu()));
  const auto outputs = session.run({{{3}, std::vector<std::int32_t>{7, 8, 9}}});
  EXPECT_THAT(outputs.at(0).values<std::int32_t>(), ElementsAre(9, 9));
  EXPECT_THAT(outputs.at(1).values<std::int32_t>(), ElementsAre(7, 8));
  EXPECT_THROW(outputs[0].values<float>(), ferrule::Error);
}

TEST(CppApi, OptionsFromALaterHeaderServeUnlessTheyAskForMore) {
  struct {
    ferrule_compile_options known;
    std::int64_t later;
  } options{};
  const auto compile = [&] {
    ferrule_bundle* bundle = nullptr;
    ferrule::detail::call(ferrule_compile, "absent.onnx", &options.known, &bundle);
  };
  options.known.struct_size = sizeof options;
  options.known.target = "zedboard";
  EXPECT_THAT(compile, ThrowsMessage<ferrule::Error>(HasSubstr("zedboard")));
  options.later = 1;
  EXPECT_THAT(compile, ThrowsMessage<ferrule::Error>(HasSubstr("install a later one")));
  options.known.struct_size = 8;
  EXPECT_THAT(compile, ThrowsMessage<ferrule::Error>(HasSubstr("struct_size of 8")));
}

TEST(CppApi, MistakesAreExceptionsThatNameTheirCause) {
  const auto says = [](const char* words) {
    return ThrowsMessage<ferrule::Error>(HasSubstr(words));
  };
  ferrule::Graph graph;
  graph.output(graph.add("Relu", {"nothing"}));
  EXPECT_THAT([&] { ferrule::compile(graph, for_cpu()); }, says("'nothing'"));
  EXPECT_THAT([] { ferrule::compile(edges(), {}); }, says("is a float model"));
  EXPECT_THAT([] { ferrule::compile(edges(), {.calibration = {{wave(), wave()}}}); },
              says("a tensor for each input"));
  EXPECT_THAT([] { ferrule::compile("absent.onnx", for_cpu()); }, says("absent.onnx"));
  EXPECT_THAT([] { ferrule::Tensor({3}, Floats{1}); }, says("don't fill"));

  ferrule::Session session(ferrule::compile(edges(), for_cpu()));
  EXPECT_THAT([&] { session.run({{{5, 1, 1, 64}, Floats(320)}}); }, says("batch"));
}

}  // namespace
