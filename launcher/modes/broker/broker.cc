#include "launcher/modes/broker/broker.h"

#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "launcher/base/processes/process.h"
#include "launcher/modes/broker/hardened.h"
#include "launcher/modes/broker/identity.h"
#include "launcher/modes/broker/pin.h"
#include "launcher/modes/broker/terminals.h"
#include "launcher/modes/too_deep.h"

namespace berm {
namespace {

bool has_no_callers(int listener) {
  pollfd watched{listener, POLLIN, 0};
  return poll(&watched, 1, 0) > 0 && (watched.revents & POLLHUP) != 0;
}

}  // namespace

Reply refuse_outright(Services& services, Trap& trap, Act act, int error, const std::string& reason,
                      const std::string& advice) {
  Gate& gate = services.gate;
  return trap.refuse(gate.refuse(
      gate.event_for(trap, act),
      {.error = error, .rule = RuleKey::kMode, .reason = reason, .advice = advice, .firm = true}));
}

Reply refuse_unreadable(Services& services, Trap& trap, int error) {
  Gate& gate = services.gate;
  if (error == kPathTooDeep) return trap.refuse(refuse_too_deep(gate, trap));
  if (error != EPERM) return Reply::error(error);
  const Refusal refusal{
      .rule = RuleKey::kMode,
      .reason = "the program has made itself non-dumpable, so sealed mode cannot read what it asks for.",
      .advice =
          "It can still read, and write to scratch; for more, set hardened_programs: true, or run berm with "
          "--mode preload.",
      .firm = true};
  // Its stderr is out of reach for the same reason.
  write_to_stderr_of(getpid(), gate.refuse(gate.event_for(trap, Act::kCall), refusal).line);
  return Reply::error(EACCES);
}

Broker::Broker(Gate& gate, Cage& cage, std::string shared_file, int shared_descriptor, std::string library,
               bool reviews_datagrams, Fd listener)
    : services_{gate, cage, std::move(shared_file), shared_descriptor, std::move(library), reviews_datagrams},
      listener_(std::move(listener)) {
  wake_synchronously(listener_.get());
  relay_.emplace([this] { return serve_one(); });
}

Broker::~Broker() {
  ending_ = true;
  // Before Linux 6.11, a wait for a call outlasts the last caller.
  for (pid_t receiver = receiver_; receiver != 0; receiver = receiver_) {
    tgkill(getpid(), receiver, SIGRTMAX);
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  relay_.reset();
}

bool Broker::serve_one() {
  become_broker_thread();
  thread_local const pid_t self = gettid();
  seccomp_notif notification{};
  receiver_ = self;
  const bool received = !ending_ && ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &notification) == 0;
  receiver_ = 0;
  if (!received) return !ending_ && !has_no_callers(listener_.get());
  Trap trap(listener_.get(), notification, ending_);
  trap.may_lack_root = services_.has_rootless_callers;
  Reply reply;
  const Ruling failure = Gate::shielded([&] {
    reply = dispatch(trap);
    return Ruling{};
  });
  trap.send(failure.error != 0 ? trap.refuse(failure) : reply);
  return true;
}

Reply Broker::dispatch(Trap& trap) {
  const auto& rules = services_.cage.rules();
  const auto rule = std::find_if(rules.begin(), rules.end(),
                                 [&](const SyscallRule& row) { return row.matches(trap.syscall()); });
  switch (rule == rules.end() ? Handling::kErrno : rule->handling) {
    case Handling::kFile:
      return serve_file(services_, trap);
    case Handling::kAttributes:
      return serve_attributes(services_, trap);
    case Handling::kSocket:
      return serve_socket(services_, trap);
    case Handling::kExec:
      return serve_exec(services_, trap);
    case Handling::kSignal:
      return serve_signal(services_, trap);
    case Handling::kOtherProcess:
      return serve_other_process(services_, trap);
    case Handling::kExit:
      services_.gate.exiting(trap, trap.int_argument(0));
      return Reply::go_on();
    case Handling::kUndumpable:
      // The broker could not read such a caller's arguments.
      return services_.gate.rules().policy.hardened_programs ? Reply::result(0) : Reply::go_on();
    case Handling::kChangeRoot:
      if (services_.gate.rules().policy.hardened_programs && names_empty_root(trap)) {
        services_.has_rootless_callers = true;
        return Reply::go_on();
      }
      [[fallthrough]];
    case Handling::kMount:
      return refuse_outright(services_, trap, Act::kMount, EPERM,
                             "a sealed run cannot change its mounts, root or namespaces, as bubblewrap does.",
                             kNestingAdvice);
    case Handling::kListener:
      return refuse_outright(services_, trap, Act::kSeccomp, EBUSY,
                             "a sealed run already has a seccomp listener, berm's.", kNestingAdvice);
    case Handling::kTerminalInput:
      return refuse_outright(services_, trap, Act::kTerminalInput, EPERM,
                             "it would type commands into the user's shell.", "");
    case Handling::kTerminalPeer:
      return serve_terminal_peer(services_, trap);
    case Handling::kErrno:
      break;
  }
  return Reply::error(ENOSYS);
}

}  // namespace berm
