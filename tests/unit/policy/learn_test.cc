#include "launcher/cli/authoring/generalise.h"
#include "launcher/cli/authoring/learner.h"
#include "loading.h"

namespace berm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Learning : public Loading {
 protected:
  void observed(const char* action, const char* rule, const std::string& subject) {
    AuditEvent& event = events.emplace_back();
    event.action = named(action, Act::kUnknown).value();
    event.rule = rule_named(rule);
    event.verdict = Outcome::kWouldDeny;
    (event.action == Act::kConnect ? event.target : event.path) =
        event.action == Act::kConnect ? subject : path(subject);
    if (event.action != Act::kConnect && event.action != Act::kRead) event.path_class = PathClass::kReadOnly;
  }

  // Loads what was learned on top of `base`, and returns it.
  std::string learn(const std::string& base, bool secrets = false) {
    const Policy policy = load(base);
    Learner learner(policy, secrets);
    for (const AuditEvent& event : events) learner.take(event);
    write(root() + "/base.yaml", base);
    load("extends: base.yaml\n" + learner.text());
    return learner.text();
  }

  std::vector<AuditEvent> events;
};

TEST_F(Learning, GrantsAProgramsDirectoryButNeverASharedOne) {
  for (const char* name : {"~/.config/tool/a/1", "~/.config/tool/b/2", "~/.cache/tool/x", "~/.tool.json",
                           "~/.tool.json.tmp.81", "~/.local/bin/one", "~/odd*\n$HOME"}) {
    observed("create", "filesystem.read_only", name);
  }
  for (const std::string& shared : {home(), path("~/.config")}) {
    observed(shared == home() ? "metadata" : "create", "filesystem.read_only", shared);
    events.back().directory = true;
  }
  learn("extends: standard");
  for (const char* name :
       {"~/.config/tool/c", "~/.tool.json", "~/.tool.json.tmp.82", "~/.local/bin/one", "~/odd*\n$HOME"}) {
    EXPECT_EQ(class_of(name), "uncounted") << name;
  }
  EXPECT_EQ(class_of("~/.cache/tool/y"), "scratch");
  for (const char* name : {"~/.bashrc", "~/.config/other", "~/.local/bin/two", "~/oddball"})
    EXPECT_EQ(class_of(name), "read_only") << name;
}

TEST_F(Learning, AGrantOutranksTheRuleThatRefused) {
  for (const char* name : {"src/gen/a", "src/fixed.c", "deep/x.lock"})
    observed("write", "filesystem.read_only", name);
  learn("filesystem: {read_only: [src/gen, src/fixed.c, \"**/*.lock\"]}");
  for (const char* name : {"src/gen/b", "src/fixed.c", "deep/x.lock"})
    EXPECT_EQ(class_of(name), "guarded") << name;
  EXPECT_EQ(class_of("deep/y.lock"), "read_only");
}

TEST_F(Learning, SecretsAreGrantedOnlyWhenAskedFor) {
  observed("read", "filesystem.deny", "~/.aws/credentials");
  observed("create", "filesystem.read_only", ".git/hooks/pre-commit");
  observed("connect", "network.deny", "169.254.0.9:80");
  observed("connect", "network.sockets", "/run/docker.sock");
  EXPECT_THAT(learn("extends: standard"), HasSubstr("--secrets"));
  EXPECT_EQ(class_of("~/.aws/credentials"), "deny");
  EXPECT_EQ(class_of(".git/hooks/pre-commit"), "read_only");
  EXPECT_THAT(loaded.network.allow, IsEmpty());
  EXPECT_THAT(loaded.network.sockets, IsEmpty());
  learn("extends: standard", true);
  EXPECT_EQ(class_of("~/.aws/credentials"), "read_only");
  EXPECT_EQ(class_of("~/.aws/config"), "deny");
  EXPECT_EQ(loaded.network.sockets.size(), 1U);
}

TEST(Generalising, HostsBecomeADomainFromThreeOn) {
  EXPECT_THAT(
      host_rules_for({"a.example.com:443", "b.example.com:443", "c.example.com:80", "a.example.org:443",
                      "a.co.uk:443", "b.co.uk:443", "c.co.uk:443", "db.example.net:5432", "127.0.0.1:80"}),
      ElementsAre("*.example.com", "127.0.0.1:80", "a.co.uk", "a.example.org", "b.co.uk", "c.co.uk",
                  "db.example.net:5432"));
}

}  // namespace
}  // namespace berm::test
