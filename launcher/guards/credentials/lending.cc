#include "launcher/guards/credentials/lending.h"

#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "launcher/base/processes/environment.h"
#include "launcher/base/processes/process.h"
#include "policy/engine/shared.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

bool is_in_home(const char* name) {
  return access(join_path(environment_value("HOME"), name).c_str(), F_OK) == 0;
}

// After those that the user has set in the same way.
void add_git_setting(std::vector<std::string>& environment, const std::string& key,
                     const std::string& value) {
  constexpr std::string_view kCount = "GIT_CONFIG_COUNT=";
  const auto count =
      std::ranges::find_if(environment, [&](const std::string& each) { return each.starts_with(kCount); });
  const unsigned long index =
      count == environment.end() ? 0 : strtoul(count->c_str() + kCount.size(), nullptr, 10);
  set_variable(environment, "GIT_CONFIG_COUNT", std::to_string(index + 1));
  environment.push_back("GIT_CONFIG_KEY_" + std::to_string(index) + "=" + key);
  environment.push_back("GIT_CONFIG_VALUE_" + std::to_string(index) + "=" + value);
}

std::string for_shell(const std::string& word) { return "'" + join(split(word, '\''), "'\\''") + "'"; }

}  // namespace

Lending::Lending(Gate& gate, EventBus& events, Tokens& tokens, const RunRecord& record)
    : run_directory_(record.directory), lender_(gate, events), copies_(gate.rules().image, lender_, tokens) {
  if (lender_.offers("git-sign") || lender_.offers("git-fetch") || lender_.offers("git-push"))
    git_.emplace(gate, events, lender_, tokens, record);
}

void Lending::introduce(std::vector<std::string>& environment, const std::string& temp_directory) const {
  const std::string copies = temp_directory + "/.berm/copies";
  copies_.write(copies, environment);
  if (has_copies() && symlink(copies.c_str(), join_path(run_directory_, kCopiesLink).c_str()) != 0)
    throw_errno("cannot make a link in " + escaped(run_directory_));
  if (git_) introduce_to_git(environment, temp_directory);
}

// A user with no keys is left as they are.
void Lending::introduce_to_git(std::vector<std::string>& environment,
                               const std::string& temp_directory) const {
  const GitConfig& settings = git_.value().settings.all();
  const auto stand_in = [directory = temp_directory + kStandInDirectory](const char* name) {
    const std::string path = directory + name;
    make_directories(directory);
    if (symlink(read_link("/proc/self/exe").value_or("").c_str(), path.c_str()) != 0 && errno != EEXIST)
      throw_errno("cannot make " + escaped(path));
    return path;
  };
  if (lender_.offers("git-sign") && (is_in_home(".gnupg") || !environment_value("GNUPGHOME").empty()))
    add_git_setting(environment, "gpg.program", stand_in("gpg"));
  if (lender_.offers("git-sign") && settings.get("user.signingkey"))
    add_git_setting(environment, "gpg.ssh.program", stand_in("ssh-keygen"));
  if (lender_.offers("git-fetch") || lender_.offers("git-push")) {
    // GIT_SSH yields to whatever a repository or a test sets for itself.
    if (settings.get("core.sshcommand") || !environment_value("GIT_SSH_COMMAND").empty()) {
      set_variable(environment, "GIT_SSH_COMMAND", for_shell(stand_in("ssh")));
    } else if (is_in_home(".ssh") ||
               !(environment_value("SSH_AUTH_SOCK") + environment_value("GIT_SSH")).empty()) {
      set_variable(environment, "GIT_SSH", stand_in("ssh"));
    }
  }
  for (const std::string& origin : git_.value().logins.origins()) {
    add_git_setting(environment, "credential." + origin + ".helper", "");  // which drops the user's
    add_git_setting(environment, "credential." + origin + ".helper",
                    "!" + for_shell(stand_in("git-credential")));
  }
}

void Lending::serve(ControlServer& control) {
  if (!git_) return;
  using Run = std::function<Errand(const ErrandServices&, const nlohmann::json&, Caller&)>;
  const auto add = [&](const char* op, Run run) {
    control.add(op, ControlServer::Access::kAnywhere,
                [this, run = std::move(run)](const nlohmann::json& request, const Peer& peer) {
                  // In sealed mode the broker made the connection, so only the request can say who is asking.
                  ProcessCaller caller(peer.pid == getpid() ? request.at("pid").get<pid_t>() : peer.pid);
                  if (!is_descendant(caller.pid, getpid()))
                    throw Error("only a process of the run can borrow a credential");
                  return run(git_.value().services, request, caller).to_wire();
                });
  };
  if (lender_.offers("git-sign")) {
    add(kGpgOp, run_gpg);
    add(kSshSignOp, run_ssh_keygen);
  }
  if (!lender_.offers("git-fetch") && !lender_.offers("git-push")) return;
  add(kSshOp, run_ssh);
  add(kGitLoginOp, [this](const ErrandServices&, const nlohmann::json& request, Caller& caller) {
    return git_.value().logins.fill(unescaped(request.at("description").get<std::string>()), caller);
  });
}

}  // namespace berm
