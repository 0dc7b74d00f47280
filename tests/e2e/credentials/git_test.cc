// Signing, fetching and pushing, with real keys against a real sshd, gpg and git's HTTP backend.

#include "tests/e2e/credentials/borrower.h"

namespace berm::test {
namespace {

constexpr const char* kGitPassword = "DummyPassword0ForGit";

class LentGit : public Borrower {
 protected:
  void SetUp() override {
    Borrower::SetUp();
    write("file");
    commit_workspace();
    ASSERT_THAT(
        plain_shell(
            "mkdir -m 700 ~/.ssh && ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/key && git clone -q --bare . " +
            remote()),
        Exits(0));
  }

  std::string remote() const { return root() + "/server/shop.git"; }
  std::string on_remote(const std::string& ref) const {
    return plain({"git", "-C", remote(), "rev-parse", "-q", "--verify", ref}).answers();
  }

  void serve_ssh() {
    const std::string key = root() + "/server/host-key";
    ASSERT_THAT(plain({"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key}), Exits(0));
    const Words sshd{"/usr/sbin/sshd",
                     "-De",
                     "-f",
                     "/dev/null",
                     "-h",
                     key,
                     "-oListenAddress=127.0.0.1:" + port,
                     "-oPidFile=none",
                     "-oAuthorizedKeysFile=" + path("~/.ssh/key.pub"),
                     "-oStrictModes=no",
                     "-oPermitUserRC=no",
                     "-oUsePAM=no",
                     "-oAcceptEnv=GIT_PROTOCOL",
                     "-oSetEnv=HOME=" + home()};
    // As root it wants a directory in /run.
    serve(geteuid() != 0 ? sshd
                         : Words{"unshare", "-m", "sh", "-c",
                                 "mount -t tmpfs none /run && mkdir /run/sshd && exec \"$@\"", "-"} +
                               sshd);
    write("~/.ssh/known_hosts", "[127.0.0.1]:" + port + " " + read(key + ".pub"));
    write("~/.ssh/config", "Host forge\nHostName 127.0.0.1\nPort " + port + "\nIdentityFile " +
                               path("~/.ssh/key") + "\nUserKnownHostsFile " + path("~/.ssh/known_hosts") +
                               "\n");
    ASSERT_THAT(
        plain_shell(
            "git config --global core.sshCommand 'ssh -F ~/.ssh/config' && git remote add origin forge:" +
            remote()),
        Exits(0));
  }

  void serve_http_backend() {
    serve_https(kGitPassword);
    write("~/.git-credentials", std::string("https://me:") + kGitPassword + "@localhost:" + port + "\n");
    ASSERT_THAT(
        plain_shell(
            "git config --global credential.helper store && git remote add origin https://localhost:" + port +
            "/shop.git"),
        Exits(0));
  }

  void expect_pushes_to_be_judged() {
    EXPECT_THAT(run_shell("git fetch -q origin && git clone -q $(git remote get-url origin) $TMPDIR/clone"),
                AllOf(Succeeds(), Not(Says("berm"))));
    EXPECT_THAT(questions(), IsEmpty());
    const std::string start = on_remote("main");
    ASSERT_THAT(plain_shell("head -c 3000000 /dev/urandom > big; git add big; git commit -qm 'A big file'; "
                            "git commit -q --allow-empty -m 'The last word'"),
                Exits(0));
    EXPECT_THAT(run({"git", "push", "origin", "main"}),
                AllOf(Fails(), Says("holds the first use of git-push")));
    EXPECT_EQ(on_remote("main"), start);
    answer(true);
    EXPECT_THAT(run_shell("git push -q origin main && git push -q origin main:topic"), Succeeds());
    EXPECT_THAT(questions(), SizeIs(1));
    const std::string pushed = on_remote("main");
    EXPECT_EQ(pushed, plain({"git", "rev-parse", "HEAD"}).answers());

    // Nothing in these commands shows that they force or delete.
    ASSERT_THAT(berm({"allow", "--credential", "git-push"}), Exits(0));
    ASSERT_THAT(plain_shell("git branch old HEAD~2; git config remote.origin.push +old:main"), Exits(0));
    answer(false);
    EXPECT_THAT(run({"git", "push", "origin"}), AllOf(Fails(), Says("rewrites refs/heads/main")));
    EXPECT_THAT(read("~/asked"), AllOf(HasSubstr("The last word"), HasSubstr("A big file")));
    ASSERT_THAT(plain_shell("git config remote.origin.push :topic"), Exits(0));
    EXPECT_THAT(run({"git", "push", "origin"}), AllOf(Fails(), Says("deletes refs/heads/topic")));
    EXPECT_EQ(on_remote("main") + on_remote("topic"), pushed + pushed);
    answer(true);
    EXPECT_THAT(run({"git", "push", "-q", "origin"}), Succeeds());
    EXPECT_EQ(on_remote("topic"), "");
    EXPECT_EQ(events("push").back().at("refs").at(0),
              (Json{{"ref", "refs/heads/topic"}, {"old", pushed}, {"new", std::string(40, '0')}}));
  }
};
BERM_SUITE(LentGit, both_modes());

TEST_P(LentGit, FetchesAndPushesOverSsh) {
  serve_ssh();
  expect_pushes_to_be_judged();
  EXPECT_FALSE(is_exposed(plain({"sed", "-n", "4p", path("~/.ssh/key")}).answers()));
}

TEST_P(LentGit, SshRunsOnlyGitsServicesAndNothingThatTheRunChose) {
  serve_ssh();
  const std::string touch = "touch " + path("~/ran");
  for (const std::string& arguments : Words{
           "forge \"git-upload-pack 'x'; " + touch + "\"", "forge \"git-upload-pack 'x';" + touch + ";'y'\"",
           "'$(" + touch + ")' \"git-upload-pack 'x'\"", "forge 'git-shell -c x'"})
    EXPECT_THAT(run_shell("set -- " + arguments + "; : | eval $GIT_SSH_COMMAND '\"$@\"' | cat"),
                Says("berm: "))
        << arguments;
  ASSERT_THAT(plain({"git", "config", "core.sshCommand", "ssh -o 'ProxyCommand " + touch + "'"}), Exits(0));
  EXPECT_THAT(run({"git", "fetch"}), AllOf(Fails(), Says("does more than choose a key")));
  EXPECT_FALSE(exists("~/ran"));
  ASSERT_THAT(plain({"git", "config", "--unset", "core.sshCommand"}), Exits(0));
  answer(false, "network.only: []");
  EXPECT_THAT(run({"git", "fetch"}), AllOf(Fails(), Refuses("network.only")));
}

TEST_P(LentGit, ALoginThatGhSharesIsStillJudgedAsGits) {
  serve_http_backend();
  write("~/.netrc", std::string("machine 127.0.0.1 login me password ") + kGitPassword, 0600);
  write("~/.config/gh/hosts.yml", "\"localhost:" + port + "\": {oauth_token: " + kGitPassword + "}\n");
  EXPECT_THAT(run({"git", "fetch", "-q"}), Succeeds());
  EXPECT_THAT(questions(), IsEmpty());
}

TEST_P(LentGit, NoProgramIsTakenThroughALinkThatTheRunCanChange) {
  make_symlink("/usr/bin/ssh", "ssh");
  set_env("GIT_SSH_COMMAND", path("ssh"));
  EXPECT_THAT(run({"git", "ls-remote", "127.0.0.1:shop"}), AllOf(Fails(), Says("the run could change")));
}

TEST_P(LentGit, FetchesAndPushesOverHttps) {
  serve_http_backend();
  expect_pushes_to_be_judged();
  const Result borrowed = run_shell(
      "eval $(echo url=$(git remote get-url origin) | git credential fill); echo $password; "
      "curl -sS -u me:$password https://$host/api");
  EXPECT_THAT(borrowed, AllOf(Prints("only for git's own requests"), Not(Prints(kGitPassword))));
  EXPECT_FALSE(is_exposed(kGitPassword));
}

TEST_P(LentGit, SignsWithAnSshKey) {
  write("~/signers", "test@example.com " + read("~/.ssh/key.pub"));
  write("~/.gitconfig",
        "[user]\nsigningkey = ~/.ssh/key\n[commit]\ngpgsign = true\n[gpg]\nformat = ssh\n[gpg "
        "\"ssh\"]\nallowedSignersFile = ~/signers\n");
  EXPECT_THAT(run_shell("git commit -q --allow-empty -m signed && git tag -s -m tagged v1 && git "
                        "verify-commit HEAD && git verify-tag v1"),
              AllOf(Succeeds(), Says("Good \"git\" signature")));
  EXPECT_THAT(run_shell("echo contract > c; $(git config gpg.ssh.program) -Y sign -n git -f ~/.ssh/key c"),
              AllOf(Fails(), Says("signs only commits")));
  EXPECT_THAT(questions(), IsEmpty());
}

TEST_P(LentGit, SignsWithAGpgKey) {
  ASSERT_THAT(plain_shell("gpg -q --batch --passphrase '' --quick-gen-key 'test <test@example.com>' ed25519 "
                          "sign && gpgconf --kill all"),
              Exits(0));
  EXPECT_THAT(run_shell("git commit -q -S --allow-empty -m signed && git verify-commit HEAD"),
              AllOf(Succeeds(), Says("Good signature")));
  EXPECT_THAT(run_shell("cat ~/.gnupg/private-keys-v1.d/*"), Fails());
  answer(false, "credentials.ask: [git-sign]");
  EXPECT_THAT(run_shell("git commit -q -S --allow-empty -m again"), Fails());
  EXPECT_THAT(read("~/asked"), HasSubstr("sign a commit"));
  EXPECT_THAT(plain({"gpgconf", "--kill", "all"}), Exits(0));
}

}  // namespace
}  // namespace berm::test
