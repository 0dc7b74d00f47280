// Config files with tokens in them, read by the real tools.

#include "tests/e2e/credentials/borrower.h"

namespace berm::test {
namespace {

constexpr const char* kLogin = "DummyToken0For1Tests2";

class LentConfig : public Borrower {
 protected:
  void SetUp() override {
    Borrower::SetUp();
    serve_https(kLogin);
  }

  std::string host() const { return "localhost:" + port; }
};
BERM_SUITE(LentConfig, both_modes());

TEST_P(LentConfig, NpmKeepsItsSettingsAndItsLogin) {
  write("~/.npmrc", "registry=https://" + host() + "/\nsave-exact = true\n; //old/:_authToken=" + kLogin +
                        "\n//" + host() + "/:_authToken=\"" + kLogin + "\"\n");
  EXPECT_THAT(run_shell("cat ~/.npmrc; curl -fsS -H \"Authorization: Bearer $(sed -n "
                        "'s/.*_authToken=\"\\(.*\\)\"/\\1/p' ~/.npmrc)\" https://" +
                        host()),
              AllOf(Succeeds(), Prints("save-exact = true"), Prints("known"), Not(Prints(kLogin))));
  if (!find_program("npm").empty()) {
    EXPECT_THAT(run({"npm", "whoami", "--fetch-retries=0", "--no-update-notifier"}),
                AllOf(Succeeds(), Prints("known"), Not(Says("berm"))));
  }
  EXPECT_THAT(questions(), IsEmpty());
  EXPECT_FALSE(is_exposed(kLogin));
}

TEST_P(LentConfig, NetrcIsAskedAboutAtItsFirstUse) {
  write("~/.netrc",
        std::string("machine localhost\n  login me\n  password ") + kLogin +
            "\ndefault login guest password DummyDefault0\n",
        0600);
  const std::string fetch = "curl -sS -n https://" + host() + "/";
  EXPECT_THAT(run({"curl", "-sS", "https://" + host() + "/"}), Prints("{}"));
  EXPECT_THAT(questions(), IsEmpty());
  EXPECT_THAT(run_shell(fetch), Prints("holds the first use of netrc"));
  answer(true);
  EXPECT_THAT(
      run_shell(fetch + "; " + fetch + "; python3 -c 'import netrc; print(netrc.netrc().hosts)'"),
      AllOf(Succeeds(), Prints("known"), Prints("guest"), Not(Prints(kLogin)), Not(Prints("DummyDefault0"))));
  EXPECT_THAT(questions(), SizeIs(1));
}

TEST_P(LentConfig, GhStartsAndLogsIn) {
  write("~/.config/gh/config.yml", "editor: ed\n");
  write("~/.config/gh/hosts.yml", "\"" + host() + "\":\n  user: me\n  oauth_token: " + kLogin + "\n");
  EXPECT_THAT(run_shell("gh --version && gh config get editor"),
              AllOf(Succeeds(), Prints("\ned\n"), Not(Says("berm"))));
  answer(true);
  EXPECT_THAT(run_shell("curl -sS -H \"Authorization: token $(gh config get -h " + host() +
                        " oauth_token)\" https://" + host()),
              AllOf(Prints("known"), Not(Prints(kLogin))));
  EXPECT_THAT(read("~/asked"), HasSubstr("use gh"));
  EXPECT_FALSE(is_exposed(kLogin));
}

TEST_P(LentConfig, PythonsAndYarnsFilesHoldStandIns) {
  write("~/.pypirc", "[own]\nusername = me\npassword = " + std::string(kLogin) + "\nrepository = https://" +
                         host() + "/\n");
  write("~/.config/pip/pip.conf",
        "[global]\nindex-url = https://me:" + std::string(kLogin) + "@" + host() + "/simple\n");
  write("~/.yarnrc.yml", "npmScopes:\n  own: {npmAuthToken: " + std::string(kLogin) +
                             ", npmRegistryServer: \"https://" + host() + "\"}\n");
  answer(true);
  EXPECT_THAT(
      run_shell("curl -sS $(sed -n 's/index-url = //p' ~/.config/pip/pip.conf); cat ~/.pypirc ~/.yarnrc.yml"),
      AllOf(Succeeds(), Prints("known"), Prints("username = me"), Prints("npmScopes")));
  EXPECT_FALSE(is_exposed(kLogin));
}

}  // namespace
}  // namespace berm::test
