#include "base/parameters.h"

#include <functional>

#include "support/gtest.h"

namespace headroom {
namespace {

Parameters threads_and_library() {
  return read_parameters({{"threads", ValueType::integer, "", 2}, {"library"}}, {}, "a test");
}

ExitCode exit_code_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.code();
  }
  return ExitCode::done;
}

TEST(Parameters, AnUnsetParameterIsStillDeclared) {
  Parameters parameters = threads_and_library();
  EXPECT_TRUE(parameters.declares("library"));
  EXPECT_FALSE(parameters.has("library"));
  parameters.set("threads", nullptr);
  EXPECT_FALSE(parameters.find<int>("threads"));
  parameters.set("threads", 3);
  EXPECT_EQ(parameters.get<int>("threads"), 3);
}

TEST(Parameters, AnUndeclaredNameIsABugAlsoInAnotherProcess) {
  const Json sent = threads_and_library().json();
  for (Parameters parameters : {threads_and_library(), Parameters(Json::parse(sent.dump())),
                                Parameters(Json::from_cbor(Json::to_cbor(sent)))}) {
    EXPECT_EQ(exit_code_of([&] { parameters.has("thread"); }), ExitCode::bug);
    EXPECT_EQ(exit_code_of([&] { parameters.get<int>("thread"); }), ExitCode::bug);
    EXPECT_EQ(exit_code_of([&] { parameters.find<int>("thread"); }), ExitCode::bug);
    EXPECT_EQ(exit_code_of([&] { parameters.set("thread", 1); }), ExitCode::bug);
    EXPECT_FALSE(parameters.declares("thread"));
    EXPECT_FALSE(parameters.find_if_declared<int>("thread"));
    EXPECT_EQ(exit_code_of([&] { parameters.set("library", "a"); }), ExitCode::done);
  }
}

}  // namespace
}  // namespace headroom
