// git-fetch and git-push over ssh: the user's own ssh runs one of git's services, and the run gets the pipes.

#include <poll.h>
#include <pwd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "launcher/base/processes/environment.h"
#include "launcher/base/processes/process.h"
#include "launcher/guards/commands/outside.h"
#include "launcher/guards/credentials/errand.h"
#include "launcher/guards/credentials/pushes.h"
#include "policy/network/address.h"
#include "policy/support/encodings.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// ssh puts a name into the commands of its own config, and the server's shell reads a path.
bool is_inert(std::string_view word, std::string_view punctuation) {
  return !word.empty() && word[0] != '-' && std::ranges::all_of(word, [&](unsigned char c) {
    return isalnum(c) != 0 || punctuation.find(static_cast<char>(c)) != std::string_view::npos;
  });
}

struct RemoteService {
  std::string command;  // built anew
  std::string path;
  bool writes = false;
  bool sends_refs = false;
};

RemoteService service_in(const std::string& command) {
  const std::vector<std::string> words = split(command, ' ');
  const std::string& name = words[0];
  if ((name == "git-lfs-authenticate" || name == "git-lfs-transfer") && words.size() == 3 &&
      is_inert(words[1], "/._-~+@") && (words[2] == "upload" || words[2] == "download"))
    return {command, words[1], words[2] == "upload"};
  const std::string quoted = command.substr(std::min(name.size() + 1, command.size()));
  const bool is_gits =
      name == "git-upload-pack" || name == "git-receive-pack" || name == "git-upload-archive";
  if (!is_gits || quoted.size() < 3 || !quoted.starts_with('\'') || !quoted.ends_with('\'') ||
      quoted[1] == '-' || quoted.find_first_of(std::string_view("\n\0\\!'", 5), 1) != quoted.size() - 1)
    throw Error(
        "the user's keys are lent only for git's own services, on a path with no quote, backslash or !");
  return {command, quoted.substr(1, quoted.size() - 2), name == "git-receive-pack",
          name == "git-receive-pack"};
}

// A repository's setting may be the work of an earlier run, so it can only choose among the user's files.
bool only_chooses_identity(const std::vector<std::string>& words) {
  bool is_harmless = words[0] == "ssh" && words.size() % 2 == 1;
  for (size_t at = 1; is_harmless && at < words.size(); at += 2) {
    const std::string value = lower_case(words[at + 1]);
    is_harmless = (words[at] == "-i" && value.starts_with('/')) ||
                  (words[at] == "-F" && value == "/dev/null") ||
                  (words[at] == "-o" && value == "identitiesonly=yes");
  }
  return is_harmless;
}

std::vector<std::string> users_ssh(const GitSettings& git, const Image& image) {
  const std::string variable = environment_value("GIT_SSH_COMMAND");
  const std::optional<std::string> setting = git.all().get("core.sshcommand");
  if (variable.empty() && !setting)
    return {environment_value("GIT_SSH").empty() ? "ssh" : environment_value("GIT_SSH")};
  const auto words = plain_words(variable.empty() ? *setting : variable);
  if (!words)
    throw Error(
        "the command that git is given for ssh needs a shell; put it in a script that the run cannot change");
  if (variable.empty() && setting != git.trusted(image).get("core.sshcommand") &&
      !only_chooses_identity(*words))
    throw Error(
        "the repository's core.sshCommand does more than choose a key, and a run may have written it; move "
        "it to the user's git config");
  return *words;
}

// Only a pipe: anything else that /proc leads to would be opened with the supervisor's rights.
Fd pipe_of(pid_t pid, int descriptor, int flags) {
  const Fd pinned(open(proc_path(pid, "fd/" + std::to_string(descriptor)).c_str(), O_PATH | O_CLOEXEC));
  const bool is_pipe = pinned && read_link(descriptor_path(pinned.get())).value_or("").starts_with("pipe:[");
  Fd pipe(is_pipe ? open(descriptor_path(pinned.get()).c_str(), flags | O_CLOEXEC | O_NONBLOCK) : -1);
  if (!pipe || fcntl(pipe.get(), F_SETFL, 0) != 0) throw Error("only git can use this, through pipes");
  return pipe;
}

bool is_ready_for(const Fd& pipe, short events, Caller& caller) {
  pollfd watched{.fd = pipe.get(), .events = events};
  while (poll(&watched, 1, 50) <= 0) {
    if (caller.gave_up()) return false;
  }
  return true;
}

// Nothing goes to the server until the list of updates is whole and allowed. Returns a refusal, or "".
std::string relay_push(const ErrandServices& services, const Fd& from, const Fd& to,
                       const std::string& remote, Caller& caller) {
  std::string pending;
  for (bool is_admitted = false;;) {
    // If ssh ends first, git is still waiting to hear from it.
    pollfd watched[] = {{.fd = from.get(), .events = POLLIN}, {.fd = to.get()}};
    if (poll(watched, 2, 50) <= 0 && !caller.gave_up()) continue;
    char bytes[64 * 1024];
    const ssize_t count = watched[0].revents == 0 ? 0 : read(from.get(), bytes, sizeof bytes);
    if (count <= 0) return "";
    pending.append(bytes, count);
    if (!is_admitted) {
      const auto updates = read_push_commands(pending);
      if (!updates) continue;
      if (std::string refusal = admit_push(services.gate, services.events, caller, remote, *updates);
          !refusal.empty()) {
        send(to.get(), "0000", 4, MSG_NOSIGNAL);  // a push of nothing
        return refusal;
      }
      is_admitted = true;
    }
    while (!pending.empty()) {
      const ssize_t sent = is_ready_for(to, POLLOUT, caller)
                               ? send(to.get(), pending.data(), pending.size(), MSG_NOSIGNAL | MSG_DONTWAIT)
                               : -1;
      if (sent < 0) return "";
      pending.erase(0, sent);
    }
  }
}

// Where ssh would connect, by its own account.
std::string destination_of(const Image& image, std::vector<std::string> command,
                           const std::string& destination, Caller& caller) {
  command.insert(command.end(), {"-G", "--", destination});
  const Errand listed = OutsideProgram(image, command, {}).finish(caller);
  std::string host, port;
  for (const std::string& line : split(listed.output, '\n')) {
    if (line.starts_with("hostname ")) host = line.substr(9);
    if (line.starts_with("port ")) port = line.substr(5);
  }
  const auto found =
      Destination::parse((host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + port);
  if (!found)
    throw Error("ssh does not say where " + escaped(destination) +
                " is: " + escaped(split(listed.errors, '\n')[0]));
  return found->text();
}

}  // namespace

Errand run_ssh(const ErrandServices& services, const nlohmann::json& request, Caller& caller) {
  const Image& image = services.gate.rules().image;
  const std::string destination = request.at("destination"), port = request.at("port"),
                    protocol = request.at("protocol");
  if (!std::ranges::all_of(split(destination, '@'),
                           [](const std::string& part) { return is_inert(part, "._-:+"); }) ||
      (!port.empty() && !parse_port(port)) || (!protocol.empty() && !is_inert(protocol, "=:")))
    throw Error("the host, its port or the protocol is malformed");
  const RemoteService service = service_in(unescaped(request.at("command").get<std::string>()));

  // ssh finds its config by the user's entry in the password file.
  passwd entry{}, *user = nullptr;
  char strings[16 * 1024];
  getpwuid_r(getuid(), &entry, strings, sizeof strings, &user);
  if (user != nullptr) require_beyond_reach(image, {join_path(user->pw_dir, ".ssh/config")});
  std::vector<std::string> command = users_ssh(services.git, image);
  // The first value of an option counts.
  command.insert(command.begin() + 1,
                 {"-T", "-a", "-x", "-oBatchMode=yes", "-oClearAllForwardings=yes", "-oPermitLocalCommand=no",
                  "-oControlMaster=no", "-oControlPath=none", "-oSendEnv=GIT_PROTOCOL"});
  if (!port.empty()) command.insert(command.end(), {"-p", port});

  Connect connect{.caller = caller,
                  .socket_type = SOCK_STREAM,
                  .host = destination_of(image, command, destination, caller)};
  if (const Ruling ruling = services.gate.connect(connect); ruling.error != 0)
    return {.exit_code = 255, .errors = ruling.line};
  const std::string remote = destination + ":" + service.path;
  const std::string refusal =
      services.lender.borrow(service.writes ? "git-push" : "git-fetch",
                             (service.writes ? "push to " : "fetch from ") + escaped(remote), caller);
  if (!refusal.empty()) return Errand::refused(refusal);

  command.insert(command.end(), {"--", destination, service.command});
  std::vector<std::string> environment = outside_environment(image);
  set_variable(environment, "GIT_PROTOCOL", protocol);
  const Fd input = pipe_of(caller.pid, STDIN_FILENO, O_RDONLY),
           output = pipe_of(caller.pid, STDOUT_FILENO, O_WRONLY);
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) throw_errno("cannot make a socket pair");
  Fd ours(ends[0]), theirs(ends[1]);
  OutsideProgram ssh(image, command,
                     {.environment = environment,
                      .input_descriptor = (service.sends_refs ? theirs : input).get(),
                      .output_descriptor = output.get()});
  theirs.reset();
  const std::string push_refusal =
      service.sends_refs ? relay_push(services, input, ours, remote, caller) : "";
  ours.reset();
  const Errand errand = ssh.finish(caller);
  return push_refusal.empty() ? errand : Errand::refused(push_refusal);
}

}  // namespace berm
