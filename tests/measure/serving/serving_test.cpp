#include "measure/serving/http_streams.h"
#include "measure/serving/load.h"
#include "support/gtest.h"

namespace headroom {
namespace {

constexpr int64_t one_ms = 1'000'000;

Answer answer_of(int64_t due_ms, const std::vector<int64_t>& chunks_ms, int64_t tokens) {
  return {.due_ns = due_ms * one_ms,
          .chunks_ns = collect(chunks_ms, [](int64_t ms) { return ms * one_ms; }),
          .output_tokens = tokens,
          .status = 200};
}

TEST(Serving, FiguresFollowTheirDefinitions) {
  const LoadResult result{
      {answer_of(0, {100, 130, 190}, 10), answer_of(50, {350, 530}, 7)}, 0, 1000 * one_ms};
  const ServingLoad load = summarize_load({.output_tokens = 10}, result, {.ttft_ms = 200});
  EXPECT_EQ(load.ttft_p50_ms, 200);
  EXPECT_EQ(load.tpot_mean_ms, 20);
  EXPECT_EQ(load.gap_p50_ms, 60);
  EXPECT_EQ(load.latency_p50_ms, 335);
  EXPECT_EQ(load.output_tokens_per_s, 17);
  EXPECT_EQ(load.goodput_per_s, 1);
  EXPECT_EQ(load.ended_early, 1);
  EXPECT_EQ(load.most_streaming, 1);
}

TEST(Serving, AFailureRanksAsTheSlowestRequest) {
  LoadResult result{{answer_of(0, {10, 20}, 2), answer_of(0, {30, 40}, 2)}, 0, 100 * one_ms};
  result.answers.push_back({.status = 429, .failure = "busy"});
  const ServingLoad load = summarize_load({}, result, {});
  EXPECT_EQ(load.ttft_p50_ms, 30);
  EXPECT_EQ(load.ttft_p90_ms, std::nullopt);
  EXPECT_EQ(load.refused, 1);
}

TEST(Serving, AStreamMayBeCutAnywhere) {
  const std::string stream =
      "data: {\"choices\":[{\"delta\":{\"role\":\"assistant\",\"content\":null}}]}\r\n\r\n: ping\n"
      "data:{\"choices\":[{\"delta\":{\"reasoning\":\"é\"}}]}\n\n"
      "data: {\"choices\":[{\"delta\":{\"content\":\"a\"},\"finish_reason\":\"stop\"}]}\n\n"
      "data: {\"choices\":[],\"usage\":{\"completion_tokens\":5}}";
  for (size_t cut = 0; cut < stream.size(); ++cut) {
    AnswerReader reader(0);
    reader.take(stream.substr(0, cut), 200, 1);
    reader.take(stream.substr(cut), 200, 2);
    const Answer answer = reader.finish(200, "");
    EXPECT_EQ(std::tuple(answer.failure, answer.chunks_ns.size(), answer.reasoning_chunks,
                         answer.output_tokens),
              std::tuple(Text(), size_t{2}, int64_t{1}, Count(5)));
  }
}

TEST(Serving, OnlyThisMachinesOwnAddressesAreLoopback) {
  EXPECT_THAT(parse_endpoint("localhost:8080/v1/"),
              testing::FieldsAre("http://localhost:8080", true, 8080));
  EXPECT_THAT(parse_endpoint("https://127.example/llm/v1/chat/completions"),
              testing::FieldsAre("https://127.example/llm", false, 443));
}

}  // namespace
}  // namespace headroom
