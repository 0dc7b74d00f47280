// The part of NetworkGuard that is about unix sockets.

#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <span>

#include "launcher/base/processes/process.h"
#include "launcher/guards/network/command_sockets.h"
#include "launcher/guards/network/guard.h"
#include "policy/network/database_servers.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// libc and its modules try these unasked. On a machine with network accounts, nothing works without the
// first.
constexpr std::string_view kUserDatabases[] = {"/run/systemd/userdb", "/var/lib/sss/pipes/nss",
                                               "/run/nslcd/socket", "/run/samba/winbindd/pipe"};
constexpr std::string_view kNameServices[] = {"/run/nscd/socket", "/run/systemd/resolve/io.systemd.Resolve",
                                              "/run/avahi-daemon/socket"};
constexpr std::string_view kSystemLogs[] = {"/dev/log", "/run/systemd/journal"};

bool is_among(std::string_view path, std::span<const std::string_view> places) {
  return std::any_of(places.begin(), places.end(),
                     [&](std::string_view place) { return is_within(path, place); });
}

// A name that means to the supervisor what `name` means to the caller.
std::string as_seen_by(const Caller& caller, const std::string& name) {
  const pid_t thread = caller.tid != 0 ? caller.tid : caller.pid;
  if (!name.starts_with('/')) return proc_path(thread, "cwd/" + name);
  for (const std::string_view own : {"/proc/self/", "/proc/thread-self/"}) {
    if (name.starts_with(own)) return proc_path(thread, name.substr(own.size()));
  }
  return name.starts_with("/dev/fd/") ? proc_path(thread, name.substr(sizeof "/dev")) : name;
}

// The socket table shows one network namespace, and a file may lead into another, as Docker's socket does
// from a container. A datagram socket that connects is noticed by nobody, and the error tells the two apart.
bool is_abandoned(int file) {
  const Fd probe(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  descriptor_path(file).copy(address.sun_path, sizeof address.sun_path - 1);
  return connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
         errno == ECONNREFUSED;
}

// The call fails as it would have without berm.
Refusal fails_anyway(Connect& connect, int error) {
  connect.routine = true;
  return {.error = error};
}

}  // namespace

void NetworkGuard::grant_socket(const std::string& rule) {
  if (rule.starts_with('/') && is_within(real_path(rule), state_directory_)) {
    throw Error(escaped(rule) + " is one of berm's own sockets, which nothing can grant");
  }
  const std::lock_guard lock(mutex_);
  rules_.grant_socket(rule);
}

bool NetworkGuard::is_listed(const std::string& socket, int file) const {
  std::unique_lock lock(mutex_);
  const NetworkVerdict verdict = rules_.judge_socket(socket);
  lock.unlock();
  // In /tmp, a run could give tmux's socket the name of a database's.
  const bool is_guess = verdict.rule && verdict.rule->origin.preset && parent_of(socket) == "/tmp" &&
                        kind_by_socket_name(socket).has_value();
  return verdict.allowed && (!is_guess || was_bound_as(file, name_of(socket)));
}

Refusal NetworkGuard::outside_socket(const Connect& connect, const Receivers& listeners) const {
  const std::string& socket = connect.target;
  Refusal refusal{
      .rule = RuleKey::kSockets,
      .reason = "network.sockets does not list it, and this kernel does not say who listens on it.",
      .advice = "Do without it."};
  if (listeners) {
    const std::lock_guard lock(mutex_);
    const NetworkVerdict verdict = rules_.judge_socket(socket);
    refusal.reason =
        verdict.allowed ? "network.sockets lists that name, but its server gave it another." : verdict.reason;
  }
  const std::vector<std::string> argv = process_arguments(connect.caller.pid);
  if (takes_commands(socket) || takes_commands(argv.empty() ? "" : name_of(argv[0]), listeners)) {
    refusal.advice =
        "Whoever reaches it can run commands outside berm, so do without it, or ask the user to do that "
        "step.";
  } else if (!dry_run_ && socket.find_first_of(std::string_view("*\0", 2)) == std::string::npos) {
    refusal.mend = {Allowance::Kind::kSocket, socket};
  }
  if (quiet_ && belongs_to_desktop(socket)) refusal.probe = Probe::kOptional;
  if (only_asks_tmux(argv)) refusal.probe = Probe::kHarmless;
  return refusal;
}

std::optional<Refusal> NetworkGuard::review_socket_file(Connect& connect, const std::string& name) {
  connect.target = name;
  Fd pinned;
  if (connect.socket_file < 0)
    pinned.reset(open(as_seen_by(connect.caller, name).c_str(), O_PATH | O_CLOEXEC));
  const int file = connect.socket_file < 0 ? pinned.get() : connect.socket_file;
  struct stat status {};
  if (file < 0 || fstat(file, &status) != 0) return fails_anyway(connect, errno);
  if (!S_ISSOCK(status.st_mode)) return fails_anyway(connect, ECONNREFUSED);
  const auto path = read_link(descriptor_path(file));
  if (!path) return fails_anyway(connect, errno);
  connect.target = *path;

  if (*path == control_socket_) {
    connect.routine = true;
    return std::nullopt;
  }
  if (is_within(*path, state_directory_)) {
    return Refusal{.rule = RuleKey::kSockets,
                   .reason = "it is one of berm's own sockets.",
                   .advice = "A run can reach only its own supervisor.",
                   .firm = true};
  }
  const bool is_name_service = is_among(*path, kNameServices);
  connect.routine = is_name_service || is_among(*path, kUserDatabases) || is_among(*path, kSystemLogs);
  if (is_listed(*path, file) || is_among(*path, kUserDatabases) || (is_name_service && !restricts_hosts_))
    return std::nullopt;
  if (connect.routine) return Refusal{.error = EACCES};

  const Receivers receivers = receivers_at_file(file);
  if (receivers && holders_.all_inside(*receivers)) return std::nullopt;
  if (is_abandoned(file)) return fails_anyway(connect, ECONNREFUSED);
  return outside_socket(connect, receivers);
}

std::optional<Refusal> NetworkGuard::review_abstract_socket(Connect& connect, std::string_view name) {
  // Some programs pad the name to the whole address.
  connect.target = "@" + std::string(name.substr(1, name.find_last_not_of('\0')));
  if (name.find_last_not_of('\0') == std::string_view::npos) connect.target = "@";
  if (connect.target.find('\0') == std::string::npos && is_listed(connect.target)) return std::nullopt;
  const Receivers receivers = receivers_named(name);
  if (receivers && receivers->empty()) return fails_anyway(connect, ECONNREFUSED);
  if (receivers && holders_.all_inside(*receivers)) return std::nullopt;
  return outside_socket(connect, receivers);
}

}  // namespace berm
