#include "policy/support/text.h"
#include "tests/e2e/network/api_server.h"

namespace berm::test {
namespace {

// A million input tokens cost $1, cached ones $0.10, written ones $4 and output $10.
constexpr const char* kPrices =
    "spend.hosts: [allowed.test]\n"
    "spend.prices: {m: {input: 1, output: 10, cache_read: 0.1, cache_write: 4}}\n";

class Spend : public ApiServer {
 protected:
  Spend() {
    policy(kPrices);
    write("dollar", R"({"usage": {"input_tokens": 1000000, "output_tokens": 0}})");
  }

  // The command that asks a model, which answers with the file `reply`.
  static std::string asking(const std::string& reply, const std::string& place = "/v1/messages",
                            const std::string& body = R"({"model": "m", "max_tokens": 100000})") {
    return "curl -sS -H 'X-Reply: " + reply + "' --json '" + body + "' 'https://allowed.test" + place + "'";
  }

  Json spend() const { return Json::parse(berm({"status", "--json"}).out).at("spend"); }
};
BERM_SUITE(Spend, both_modes());

TEST_P(Spend, EachApiIsCountedAsItCounts) {
  // Each is 1,000 input, 2,000 cached and 300 output tokens.
  const std::pair<const char*, const char*> replies[] = {
      {"/v1/messages",
       R"({"usage": {"input_tokens": 1000, "cache_read_input_tokens": 2000, "output_tokens": 300}})"},
      {"/v1/messages?beta=true",
       "event: message_start\r\ndata: {\"message\": {\"usage\": {\"input_tokens\": 1000, "
       "\"cache_read_input_tokens\": 2000, \"output_tokens\": 1}}}\r\n\r\n"
       "data: {\"delta\": {\"text\": \"\\\"usage\\\": {\\\"output_tokens\\\": 9}\"}}\n\n"
       "data: {\"usage\": {\"output_tokens\": 100}}\n\ndata: {\"usage\": {\"output_tokens\": 300}}\n\n"},
      {"/v1/chat/completions",
       "data: {\"usage\": null}\n\ndata: {\"usage\": {\"prompt_tokens\": 3000, \"completion_tokens\": 300, "
       "\"prompt_tokens_details\": {\"cached_tokens\": 2000}}}\n\ndata: [DONE]\n\n"},
      {"/gateway/v1/responses",
       "data: {\"response\": {\"usage\": {\"input_tokens\": 3000, \"input_tokens_details\": "
       "{\"cached_tokens\": "
       "2000}, \"output_tokens\": 300, \"output_tokens_details\": {\"reasoning_tokens\": 200}}}}\n\n"},
      {"/v1beta/models/m:streamGenerateContent",
       R"([{"usageMetadata": {"promptTokenCount": 3000}}, {"usageMetadata": {"promptTokenCount": 3000,
           "cachedContentTokenCount": 2000, "candidatesTokenCount": 100, "thoughtsTokenCount": 200}}])"},
      {"/v1internal:generateContent", R"({"response": {"usageMetadata": {"promptTokenCount": 3000,
           "cachedContentTokenCount": 2000, "candidatesTokenCount": 300}}})"}};
  for (const auto& [place, reply] : replies) {
    write("reply", reply);
    const std::string ask = asking("reply", place);
    EXPECT_THAT(
        run_shell(join(
            {ask, "| cmp - reply &&", ask, "-H 'X-Gzip: 1' -H 'X-Drip: 1' --compressed | cmp - reply"}, " ")),
        AllOf(Succeeds(), Says("models cost $0.0084 for 6600 tokens")))
        << place;
    EXPECT_EQ(spend(), (Json{{"tokens", 6600}, {"cost", 0.0084}})) << place;
    EXPECT_EQ(events("model").at(1)["model"], "m");
  }
}

TEST_P(Spend, WritesToTheCacheAndLongPromptsHaveTheirOwnPrices) {
  write("reply", R"({"usage": {"cache_creation_input_tokens": 3000000,
                     "cache_creation": {"ephemeral_1h_input_tokens": 1000000}}})");
  run_shell(asking("reply", "/v1/messages", R"({"model": "anthropic/claude-haiku-4.5-20251001"})"));
  EXPECT_EQ(spend()["cost"], 2 * 1.25 + 2);
  write("reply", R"({"usageMetadata": {"promptTokenCount": 1000000, "candidatesTokenCount": 1000000}})");
  run_shell(asking("reply", "/v1beta/models/gemini-2.5-pro:generateContent", "{}"));
  EXPECT_EQ(spend()["cost"], 2.5 + 15);
  write("reply",
        R"({"usage": {"input_tokens": 3000000, "input_tokens_details": {"cache_write_tokens": 2000000}}})");
  run_shell(asking("reply", "/v1/responses"));
  EXPECT_EQ(spend()["cost"], 1 + 2 * 4);
}

TEST_P(Spend, NothingThatAModelAnsweredIsFree) {
  write("silent", "{}");
  run_shell(asking("silent") + "; " + asking("dollar", "/v1/messages", R"({"model": "unheard-of"})") + "; " +
            asking("silent") + " -H 'X-Cut: 1'; " + asking("dollar") + " -H 'X-Status: 529'; " +
            asking("dollar", "/v1/messages/count_tokens"));
  const std::vector<Json> charges = events("model");
  ASSERT_THAT(charges, SizeIs(3));
  for (const Json& charge : charges) {
    EXPECT_GT(charge["cost"], 0);
    EXPECT_EQ(charge["estimated"], true);
  }
}

TEST_P(Spend, AChatStreamIsMadeToReportAndACompressedRequestIsRead) {
  write("request", R"({"model": "m", "stream": true})");
  EXPECT_THAT(
      run_shell("zstd < request | curl -fsS -H 'Content-Encoding: zstd' -H 'X-Reply: dollar' --json @- "
                "https://allowed.test/v1/chat/completions"),
      Succeeds());
  EXPECT_EQ(Json::parse(served().at(0)["body"].get<std::string>())["stream_options"]["include_usage"], true);
  EXPECT_EQ(spend()["cost"], 1);
  EXPECT_THAT(run_shell("curl -sS -i -H 'Upgrade: websocket' https://allowed.test/v1/responses"),
              Prints(" 426 "));
}

TEST_P(Spend, AtTheCeilingTheClientGetsAnErrorOfItsApiThatIsNotRetried) {
  const std::string ask = asking("dollar") + " -i; ";
  const Result result = run_shell(ask + ask + ask, {"--max-cost", "$1.50"});
  EXPECT_THAT(result,
              AllOf(Prints("HTTP/1.1 402"), Prints("X-Should-Retry: false"), Prints(R"("type":"error")"),
                    Prints("spend.max_cost ($1.50) is reached, with $2.00 spent"),
                    Prints("--set spend.max_cost=3.00`")));
  EXPECT_THAT(served(), SizeIs(2));
  EXPECT_THAT(run_shell(ask + ask, {"--set", "spend.max_tokens=1_000"}), Prints("spend.max_tokens"));
  EXPECT_THAT(berm({"metrics"}),
              AllOf(Prints("berm_model_tokens_total 3000000"), Prints("dollars_total 3.0")));
}

TEST_P(Spend, RequestsMadeAtOncePassTheCeilingByOneAtMost) {
  policy(std::string(kPrices) + "spend.max_cost: 2.5 USD");
  Child agent = start(
      wrapped({"sh", "-c", "for n in $(seq 10); do " + asking("dollar") + " -H 'X-Wait: go' & done; wait"}));
  ASSERT_TRUE(wait_until([&] { return served().size() == 3; }));
  write("go");
  agent.finish();
  EXPECT_THAT(served(), SizeIs(3));
  EXPECT_EQ(spend()["cost"], 3);
}

TEST_P(Spend, ACeilingReachedByAGuessSaysSo) {
  const std::string ask = asking("dollar", "/v1/messages", R"({"model": "unheard-of"})");
  EXPECT_THAT(run_shell(ask + "; " + ask, {"--max-cost", "5"}), Prints("unheard-of is not in spend.prices"));
}

TEST_P(Spend, EachYesBuysAsMuchAgain) {
  policy(std::string(kPrices) + "spend: {max_cost: 2, on_exceed: ask}\n" + answering(true));
  EXPECT_THAT(run_shell("for n in 1 2 3 4 5; do " + asking("dollar") + "; done"), Succeeds());
  EXPECT_THAT(served(), SizeIs(5));
  EXPECT_THAT(json_lines(read("~/asked")), SizeIs(2));
  EXPECT_THAT(read("~/asked"), HasSubstr("another $2.00"));
}

TEST_P(Spend, ATurnsCeilingStartsOverWithAPersonsPrompt) {
  policy(std::string(kPrices) + "spend.max_cost_per_turn: 1");
  write("agent", "echo ready; for n in 1 2; do read -r line; " + asking("dollar") + "; " + asking("dollar") +
                     "; echo \"done $n\"; done; read -r line");
  Words line = wrapped({"sh", "agent"});
  line[1] = "start";
  Child agent = start_on_terminal(line);
  ASSERT_TRUE(agent.wait_for_output("ready"));
  for (const char* end : {"done 1", "done 2"}) {
    agent.feed("go\r");
    ASSERT_TRUE(agent.wait_for_output(end));
  }
  agent.feed("\x1d");
  EXPECT_TRUE(
      agent.wait_for_output("models cost $2.00 for 2000000 tokens; spend.max_cost_per_turn is $1.00"));
  EXPECT_THAT(served(), SizeIs(2));
  const std::vector<Json> turns = json_lines(berm({"turns", "--json"}).out);
  ASSERT_THAT(turns, SizeIs(2));
  EXPECT_EQ((Json{turns[1]["tokens"], turns[1]["cost"], turns[1]["refusals"]}.dump()), "[1000000,1.0,1]");
  EXPECT_THAT(berm({"turns"}), AllOf(Prints("COST"), Prints("$1.00")));
}

TEST_P(Spend, AGatewayThatAVariableNamesIsMetered) {
  policy("spend: {max_cost: 0}");
  set_env("ANTHROPIC_BASE_URL", "http://127.0.0.1:4000");
  EXPECT_THAT(run_shell("curl -sS --json {} $ANTHROPIC_BASE_URL/v1/messages"), Prints("spend.max_cost"));
  EXPECT_THAT(served(), IsEmpty());
}

}  // namespace
}  // namespace berm::test
