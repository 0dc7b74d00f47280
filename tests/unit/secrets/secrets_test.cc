#include "launcher/base/events/secrets.h"

#include <gtest/gtest.h>

#include <random>

#include "policy/support/text.h"

namespace berm {
namespace {

// Arguments are separated by '|'.
std::string masked(std::string_view argv) { return join(mask_secrets(split(argv, '|')), "|"); }

TEST(Secrets, AreMaskedInArguments) {
  const std::pair<const char*, const char*> cases[] = {
      {"git|clone|https://me:p@ss@example.org/a.git", "git|clone|https://me:***@example.org/a.git"},
      {"git|clone|https://0123456789abcdef0123456789@example.org", "git|clone|https://***@example.org"},
      {"tool|--password=two words|next", "tool|--password=***|next"},
      {"tool|--api-key|abc|next", "tool|--api-key|***|next"},
      {"env|PGPASSWORD=abc|STRIPE_KEY=def|psql", "env|PGPASSWORD=***|STRIPE_KEY=***|psql"},
      {"curl|-H|Authorization: Bearer abc|x", "curl|-H|Authorization: Bearer ***|x"},
      {"curl|-H|X-Api-Key: abc|-u|me:abc", "curl|-H|X-Api-Key: ***|-u|me:***"},
      {"curl|http://example.org/?access_token=abc&page=2",
       "curl|http://example.org/?access_token=***&page=2"},
      {R"(curl|-d|{"user":"me","password":"a\"b"})", R"(curl|-d|{"user":"me","password":"***"})"},
      {"/usr/bin/mysql|-pabc|shop", "/usr/bin/mysql|-p***|shop"},
      {"sshpass|-p|abc|ssh|-p|22", "sshpass|-p|***|ssh|-p|22"},
      {"echo|ghp_0000000000000000000000", "echo|ghp_***"},
      {"echo|eyJ0000000000000000000.abc.def", "echo|eyJ***"},
      {"echo|-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END",
       "echo|-----BEGIN RSA PRIVATE KEY-----***-----END"},
  };
  for (const auto& [argv, expected] : cases) {
    EXPECT_EQ(masked(argv), expected);
    EXPECT_EQ(masked(expected), expected);
  }
}

TEST(Secrets, AreMaskedInScriptsAndTheRestIsKept) {
  EXPECT_EQ(masked("bash|-lc|TOKEN=abc make; rm x"), "bash|-lc|TOKEN=*** make; rm x");
  EXPECT_EQ(mask_text("export DB_PASS='a b' && go"), "export DB_PASS='***' && go");
  EXPECT_EQ(mask_text("login --password \"a b\" now"), "login --password \"***\" now");
  EXPECT_EQ(mask_text("curl -H 'Authorization: token abc' -u me:abc x"),
            "curl -H 'Authorization: token ***' -u me:*** x");
  EXPECT_EQ(mask_text(R"(curl -d "{\"token\": \"abc\"}" x)"), R"(curl -d "{\"token\": \"***\"}" x)");
  EXPECT_EQ(mask_text("mysql -pabc; find . -print"), "mysql -p***; find . -print");
}

TEST(Secrets, OrdinaryArgumentsAreLeftAlone) {
  for (const char* argv : {"git|clone|ssh://git@example.org:22/a.git", "mkdir|-p|src", "sort|--key=2",
                           "llm|--max-tokens=100|--password-file=pw.txt", "psql|--no-password|shop",
                           "env|PWD=/tmp|npm_config_global_prefix=/usr", "docker|run|-u|1:1|-p|80:80|image",
                           "git|commit|-m|auth: fix the token check", "cat|task-0000000000000000000000",
                           "sh|-c|TOKEN=$(cat file) curl -H \"Authorization: Bearer $TOKEN\""})
    EXPECT_EQ(masked(argv), argv);
}

TEST(Secrets, AnyMixtureOfPiecesKeepsWhatComesBeforeIt) {
  const char* pieces[] = {"TOKEN",         "=",      ":",          " ",  "\"",    "'",    "\\",
                          "://",           "@",      "--password", "-p", "mysql", "curl", "-u",
                          "Authorization", "Bearer", "-----BEGIN", "x",  "\n",    "\xff"};
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    std::string text = "rm a; ";
    for (size_t count = random() % 12; count > 0; --count) text += pieces[random() % std::size(pieces)];
    ASSERT_TRUE(mask_text(text).starts_with("rm a; ")) << text;
  }
}

}  // namespace
}  // namespace berm
