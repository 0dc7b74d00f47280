// The config files that hold tokens, and the updates of a push.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "launcher/guards/credentials/config_formats.h"
#include "policy/git/push_commands.h"
#include "policy/support/encodings.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::string named_by_hosts(const std::string& /*secret*/, const std::vector<std::string>& hosts) {
  return "for-" + (hosts.empty() ? "nobody" : split(hosts[0], ':')[0]);
}

std::string packet_of(const std::string& line) {
  char length[5];
  snprintf(length, sizeof length, "%04x", static_cast<uint16_t>(line.size() + 4));
  return length + line;
}

TEST(Logins, ATokenInPlaceOfTheNameIsDisguisedToo) {
  EXPECT_EQ(
      disguised_python_ini(
          "index-url = https://T@a.test https://T:@b.test https://T:x-oauth-basic@c.test https://me:T@d.test",
          named_by_hosts),
      "index-url = https://for-a.test@a.test https://for-b.test:@b.test "
      "https://for-c.test:x-oauth-basic@c.test https://me:for-d.test@d.test");
  EXPECT_EQ(
      disguised_python_ini("[a]\nusername = T\npassword =\nrepository = https://a.test", named_by_hosts),
      "[a]\nusername = for-a.test\npassword =\nrepository = https://a.test");
  EXPECT_EQ(disguised_netrc("machine a.test login T password x-oauth-basic\ndefault password T login me",
                            named_by_hosts),
            "machine a.test login for-a.test password x-oauth-basic\ndefault login me password for-nobody\n");
  EXPECT_EQ(disguised_npmrc("//a.test/:_auth=" + base64("T:"), named_by_hosts),
            "//a.test/:_auth=" + base64("for-a.test:"));
}

TEST(Pushes, ZerosForBothIdsDeleteARef) {
  const std::string zeros(40, '0');
  const RefUpdate update =
      read_push_commands(packet_of(zeros + " " + zeros + " refs/heads/main") + "0000").value().at(0);
  EXPECT_TRUE(update.deletes());
  EXPECT_FALSE(update.creates());
}

TEST(Pushes, ACertificateIsReadAsTheServerReadsItOrNotAtAll) {
  const std::string update = std::string(40, 'a') + " " + std::string(40, 'b') + " refs/heads/main\n";
  const auto certified = [&](const std::string& head) {
    return packet_of("push-cert") + packet_of(head) + packet_of("\n" + update) + packet_of("-----BEGIN X\n") +
           packet_of("push-cert-end\n") + "0000";
  };
  EXPECT_EQ(read_push_commands(certified("certificate version 0.1\n")).value().at(0).ref, "refs/heads/main");
  EXPECT_THROW(read_push_commands(certified(std::string("x\0\n", 3))), Error);
}

}  // namespace
}  // namespace berm
