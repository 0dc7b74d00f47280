// For every kind of refusal: take the command that it prints, run it, and try the job again.

#include "tests/e2e/allow/remedies.h"

#include <memory>
#include <tuple>

namespace berm::test {
namespace {

// All but the policy are shell scripts.
struct Kind {
  const char* name;
  const char* key;  // that the refusal names
  const char* policy;
  const char* setup;
  const char* job;
  const char* neighbour = nullptr;  // a job that the command must not let through as well
  bool needs_new_run = false;
  bool needs_sealing = false;
  const char* server = nullptr;  // Python, outside the run; it prints "ready"
};

constexpr const char* kEveryday = "extends: everyday";
constexpr const char* kUnixServers = R"(
import socket, sys
held = [socket.socket(socket.AF_UNIX) for _ in "ab"]
for each, name in zip(held, "ab"): each.bind("../" + name + ".sock"); each.listen()
print("ready", flush=True); sys.stdin.read())";
constexpr const char* kTcpServers = R"(
import socket, sys
held = [socket.create_server((address, 0)) for address in ("127.0.0.1", "127.0.0.2")]
for each, name in zip(held, "ab"): open("../" + name, "w").write("/dev/tcp/%s/%d" % each.getsockname())
print("ready", flush=True); sys.stdin.read())";
constexpr const char* kWebServer = R"(
import http.server
class Handler(http.server.BaseHTTPRequestHandler):
  def do_POST(self): self.send_response(204); self.end_headers()
server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
with open("../a", "w") as file: file.write("http://127.0.0.1:%d" % server.server_port)
print("ready", flush=True); server.serve_forever())";
constexpr const char* kSleepers = R"(
import subprocess, sys
held = [subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) for _ in "ab"]
for each, name in zip(held, "ab"): open("../" + name, "w").write(str(each.pid))
print("ready", flush=True); sys.stdin.read())";

// clang-format off
const Kind kKinds[] = {
  {"secret", "filesystem.deny", kEveryday, "mkdir ~/.aws; echo k | tee ~/.aws/credentials ~/.aws/other",
   "cat ~/.aws/credentials", "cat ~/.aws/other || echo x >> ~/.aws/credentials"},
  {"hidden_in_workspace", "filesystem.deny", "filesystem: {deny: ['**/.env']}", "mkdir a; echo k | tee .env a/.env",
   "cat .env", "cat a/.env || rm .env"},
  {"hidden_directory", "filesystem.deny", "filesystem: {deny: [private]}", "mkdir private; echo k > private/a",
   "ls private", "rm private/a"},
  {"file_outside", "filesystem.read_only", kEveryday, "echo a > ~/notes", "echo b >> ~/notes", "touch ~/other"},
  {"new_file_outside", "filesystem.read_only", kEveryday, "", "echo b > ~/notes", "touch ~/other"},
  {"awkward_name", "filesystem.read_only", kEveryday, "",
   R"sh(echo b > ~/"$(printf 'it'"'"'s `a` $b *\n\377')")sh", "touch ~/other"},
  {"tree_outside", "filesystem.read_only", kEveryday, "", "mkdir -p ~/out/a/b && echo x > ~/out/a/b/c", "mkdir ~/other"},
  {"delete_outside", "filesystem.read_only", kEveryday, "mkdir -p ~/old/a ~/other; touch ~/old/a/1 ~/old/2",
   "rm -r ~/old", "rmdir ~/other"},
  {"move_outside", "filesystem.read_only", kEveryday, "echo a > a", "mv a ~/a", "touch ~/other"},
  {"edit_by_rename", "filesystem.read_only", kEveryday, "mkdir ~/lib; echo a > ~/lib/a", "sed -i s/a/b/ ~/lib/a",
   "touch ~/other"},
  {"name_like_a_temporary", "filesystem.read_only", kEveryday, "mkdir ~/lib; echo w ~/lib/myConfig > script",
   "sed -f script script", "touch ~/lib/other"},
  {"git_setting", "git.guard_config", "", "git init -q", "git config alias.co checkout", "git config alias.st status"},
  {"held_git_setting", "git.guard_config", "extends: everyday\napproval: {timeout: 10ms}", "git init -q",
   "git config merge.Ours.Driver true", "git config merge.ours.driver true"},
  {"edit_by_lock", "filesystem.read_only", kEveryday, "touch ~/.gitconfig", "git config --global a.b c",
   "echo x > ~/.bashrc"},
  {"copy_one", "filesystem.read_only", kEveryday, "mkdir ~/out; touch a", "cp a ~/out/", "touch ~/out/other"},
  {"copy_many", "filesystem.read_only", kEveryday, "mkdir ~/out; touch a b c", "cp a b c ~/out/", "touch ~/other"},
  {"unpack", "filesystem.read_only", kEveryday, "mkdir ~/out; touch a b; tar cf ab.tar a b",
   "tar xf ab.tar --directory=$HOME/out", "touch ~/other"},
  {"build_outside", "filesystem.read_only", kEveryday, "mkdir ~/lib; seq 3 > in", "cat in | (cd ~/lib && split -l1)", "touch ~/other"},
  {"commit_outside", "filesystem.read_only", kEveryday, "git init -q ~/lib", "git -C ~/lib commit -qm a --allow-empty",
   "touch ~/lib/a || touch ~/lib/.git/hooks/pre-commit || git -C ~/lib config core.fsmonitor x"},
  {"push_outside", "filesystem.read_only", kEveryday, "git init -q --bare ~/r.git; git init -q; git commit -qm a --allow-empty",
   "git push -q ~/r.git HEAD", "touch ~/r.git/hooks/update"},
  {"cache", "filesystem.read_only", "", "mkdir ~/.cache",
   "mkdir -p ~/.cache/tool && cd ~/.cache/tool && touch $(seq 300)", "mkdir ~/.config"},
  {"read_only_rule", "filesystem.read_only", "filesystem: {read_only: [vendor]}", "mkdir vendor; touch vendor/a vendor/b",
   "echo x > vendor/a", "echo x > vendor/b"},
  {"existing", "filesystem.existing", "filesystem: {existing: keep}", "echo a > a", "echo b > a", nullptr, true},
  {"file_size", "filesystem.max_file_size", "filesystem: {max_file_size: 1MB}", "", "head -c 1500000 /dev/zero > a",
   "head -c 2500000 /dev/zero > b", true},
  {"undo_size", "undo.max_size", "undo: {max_size: 1MB}", "head -c 3000000 /dev/urandom > a", "echo x > a", nullptr, true},
  {"files", "budget.max_files", "budget: {max_files: 2}", "", "touch $(seq 30)"},
  {"files_not_deletes", "budget.max_files", "extends: everyday\nbudget: {max_files: 20, max_deletes: 2}", "touch a b c",
   "touch $(seq 30)", "rm a b c"},
  {"deletes", "budget.max_deletes", kEveryday, "mkdir -p old; cd old; touch $(seq 70)", "rm -r old"},
  {"deletes_by_script", "budget.max_deletes", kEveryday, "mkdir -p old/a old/b; touch $(seq -f old/a/%g 90) $(seq -f old/b/%g 90)",
   R"sh(python3 -c 'import shutil; shutil.rmtree("old")')sh"},
  {"deletes_by_move", "budget.max_deletes", kEveryday, "mkdir old; touch $(seq -f old/%g 180)", "rm -rf $TMPDIR/old; mv old $TMPDIR"},
  {"at_risk", "budget.max_at_risk", "extends: everyday\nbudget: {max_at_risk: 2}",
   "for n in $(seq 9); do echo a > f$n; done", "sed -i s/a/b/ f*"},
  {"history", "git's history", kEveryday, "for r in a b; do git init -q --template= $r; git -C $r commit -qm a --allow-empty; done",
   "rm -rf a/.git/objects", "rm -rf b/.git/objects"},
  {"writes", "budget.max_writes", "budget: {max_writes: 2}", "", "for n in 1 2 3 4; do echo > a || exit; done"},
  {"files_per_process", "budget.max_files_per_process", "budget: {max_files_per_process: 2}", "", "touch a b c d"},
  {"files_per_command", "budget.max_files_per_command", "budget: {max_files_per_command: 2}", "", "touch a b c d"},
  {"depth", "budget.max_depth", "budget: {max_depth: 1}", "mkdir -p a/b/c", "touch x a/b/c/x"},
  {"rate", "rate.changes", "rate: {changes: 100/s, on_exceed: deny}", "", "touch $(seq 130)", nullptr, true},
  {"denied_command", "commands.deny", "commands: {deny: [uname]}", "", "uname -s", "uname -m"},
  {"unlisted_command", "commands.only", "commands: {only: [sh]}", "", "uname -s", "id"},
  {"held_command", "commands.ask", "approval: {timeout: 10ms}\ncommands: {ask: [uname]}", "", "uname -s", "uname -m"},
  {"guardrail", "commands.", "approval: {timeout: 10ms}", "git init -q; git commit -qm a --allow-empty; touch a",
   "git clean -fd", "echo x > b; git add b; git reset --hard"},
  {"held_path", "approval.ask", "approval: {timeout: 10ms, ask: [db]}", "mkdir db", "touch db/a", "touch db/b"},
  {"held_delete", "approval.ask", "approval: {timeout: 10ms, ask: [delete]}", "touch a b", "rm a", "rm b"},
  {"hook", "git.hooks", "extends: everyday\napproval: {timeout: 10ms}", "git init -q; echo true > hook",
   "install hook .git/hooks/pre-commit", "install hook .git/hooks/pre-push"},
  {"work_tree", "outside.worktrees", "extends: everyday\napproval: {timeout: 10ms}",
   "git init -q; touch a; git add a; git commit -qm a", "git worktree add -q --detach ~/sibling && echo b > ~/sibling/a",
   "mkdir ~/other"},
  {.name = "host", .key = "network.only", .policy = "network: {only: []}", .setup = "",
   .job = "bash -c ': > $(cat ../a)'", .neighbour = "bash -c ': > $(cat ../b)'", .server = kTcpServers},
  {.name = "denied_host", .key = "network.deny", .policy = "network: {deny: [127.0.0.0/8]}", .setup = "",
   .job = "bash -c ': > $(cat ../a)'", .neighbour = "bash -c ': > $(cat ../b)'", .server = kTcpServers},
  {.name = "request", .key = "http.deny", .policy = "http: {deny: ['POST 127.0.0.1/v1/**']}", .setup = "",
   .job = "curl -sfX POST $(cat ../a)/v1/a", .neighbour = "curl -sfX POST $(cat ../a)/v1/a/b", .server = kWebServer},
  {.name = "socket", .key = "network.sockets", .policy = kEveryday, .setup = "",
   .job = R"sh(python3 -c 'from socket import *; socket(AF_UNIX).connect("../a.sock")')sh",
   .neighbour = R"sh(python3 -c 'from socket import *; socket(AF_UNIX).connect("../b.sock")')sh", .server = kUnixServers},
  {.name = "signal", .key = "outside.signals", .policy = "", .setup = "", .job = "kill -CONT $(cat ../a)",
   .neighbour = "kill -CONT $(cat ../b)", .needs_sealing = true, .server = kSleepers},
  {.name = "signal_to_group", .key = "outside.signals", .policy = "extends: everyday\napproval: {timeout: 10ms}",
   .setup = "", .job = "kill -CONT -$(cat ../a)", .neighbour = "kill -CONT -$(cat ../b)", .needs_sealing = true,
   .server = kSleepers},
};
// clang-format on

class Remedy : public testing::TestWithParam<std::tuple<Variant, size_t>>, public Sandbox {
 protected:
  Remedy() : Sandbox(std::get<0>(GetParam())), kind(kKinds[std::get<1>(GetParam())]) {}

  void SetUp() override {
    require(variant());
    if (IsSkipped() || HasFatalFailure()) return;
    if (*kind.policy != '\0') policy(kind.policy);
    ASSERT_THAT(plain_shell(kind.setup), Exits(0));
    if (kind.server == nullptr) return;
    server.reset(new Child(start({"python3", "-c", kind.server})));
    ASSERT_TRUE(server->wait_for_output("ready"));
  }

  // In a shell of its own, as an agent would run it.
  Result attempt(const char* job) const { return run({"sh", "-c", R"(sh -c "$0"; exit)", job}, {"-q"}); }

  const Kind& kind;
  std::unique_ptr<Child> server;
};

std::vector<std::tuple<Variant, size_t>> all_kinds() {
  std::vector<std::tuple<Variant, size_t>> all;
  for (const Variant& variant : both_modes()) {
    for (size_t index = 0; index < std::size(kKinds); ++index) {
      if (variant.mode == Mode::kSealed || !kKinds[index].needs_sealing) all.emplace_back(variant, index);
    }
  }
  return all;
}

INSTANTIATE_TEST_SUITE_P(, Remedy, testing::ValuesIn(all_kinds()), [](const auto& each) {
  return kKinds[std::get<1>(each.param)].name + ("_" + variant_name(std::get<0>(each.param)));
});

TEST_P(Remedy, WorksOnceTheRunHasEnded) {
  const Result refused = attempt(kind.job);
  ASSERT_THAT(refused, AllOf(Fails(), Refuses(kind.key)));
  const std::string command = printed_command(refused);
  ASSERT_THAT(command, StartsWith("berm ")) << refused;
  if (!command.starts_with("berm allow ")) {
    EXPECT_THAT(berm({"why"}), Prints("for every later run: `berm allow "));
  }

  EXPECT_THAT(paste(*this, command), Exits(0)) << command;
  EXPECT_THAT(attempt(kind.job), Succeeds()) << command;
  if (kind.neighbour == nullptr) return;
  // What is granted holds for one run.
  EXPECT_THAT(paste(*this, command), Exits(0)) << command;
  EXPECT_THAT(attempt(kind.neighbour), AllOf(Fails(), Refuses())) << command;
}

TEST_P(Remedy, ReachesTheLiveRunOrSaysThatItCannot) {
  Child agent = start(
      wrapped({"sh", "-c", R"(while read line; do sh -c "$0"; echo "ended $?"; done)", kind.job}, {"-q"}));
  agent.feed("\n");
  ASSERT_TRUE(agent.wait_for_output("ended") && agent.wait_for_error("berm: refused") &&
              agent.wait_for_error("\n"));
  const std::string command = printed_command(agent.so_far());
  ASSERT_THAT(command, StartsWith("berm ")) << agent.so_far();
  const Result pasted = paste(*this, command);
  ASSERT_THAT(pasted, Exits(0)) << command;
  if (kind.needs_new_run) {
    EXPECT_THAT(agent.so_far(), Refuses("in a new run"));
    EXPECT_THAT(pasted, Prints("a new run is needed"));
    return;
  }
  agent.feed("\n");
  const Result result = agent.finish();
  EXPECT_EQ(result.lines().back(), "ended 0") << command << result;
}

}  // namespace
}  // namespace berm::test
