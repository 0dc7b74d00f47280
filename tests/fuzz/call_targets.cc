// The calls that reach the supervisor: a slot of the mailbox in preload mode, a trap in sealed mode.

#include <linux/futex.h>

#include <cstring>

#include "launcher/gate/gate.h"
#include "launcher/modes/broker/file_request.h"
#include "launcher/modes/mailbox/mailbox_server.h"
#include "policy/compile/load.h"
#include "policy/engine/raw_syscall.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"
#include "policy/support/zeroed.h"
#include "tests/fuzz/target.h"

namespace berm::fuzz {
namespace {

using namespace std::string_literals;

// Takes a value off the front of `input`, with zeros for what is missing.
template <typename Value>
Value take(std::string_view& input) {
  Value value{};
  input.remove_prefix(input.copy(reinterpret_cast<char*>(&value), sizeof value));
  return value;
}

struct Workspace : TempDirectory {
  Workspace() {
    make_directories(path() + "/dir/node_modules");
    write("dir/file", "text");
    for (const auto& [text, name] :
         {std::pair("dir", "/link"), {"loop", "/loop"}, {"../none", "/dir/broken"}})
      require(symlink(text, (path() + name).c_str()) == 0, "the fixture is made");
  }

  const Fd pinned{open(path().c_str(), O_PATH | O_CLOEXEC)};
};

// A run with no guards, so that nothing is kept or changed on disk.
struct PreloadRun {
  const Workspace workspace;
  const Policy policy =
      load_policy({.workspace = workspace.path(), .file = "standard", .state_directory = "/nonexistent"});
  Rulebook rulebook{policy};
  const Zeroed<Ledger> ledger;
  ProcessTable processes;
  EventBus events;
  Gate gate{rulebook, *ledger, processes, events, {}};
  const Zeroed<Mailbox> mailbox;
  MailboxServer server{gate, *mailbox};
};

// Whether the supervisor said yes.
bool post(Mailbox& mailbox, Slot& slot, Ask ask) {
  slot.ask = ask;
  slot.error = 0;
  slot.tid = gettid();
  slot.state = Slot::kAskedAndAsleep;
  mailbox.pending = 1;
  mailbox.asleep = 0;
  raw_syscall(SYS_futex, &mailbox.asleep, FUTEX_WAKE, 1);
  const timespec pause{0, 20'000};
  while (slot.state != Slot::kAnswered && slot.tid != 0)
    raw_syscall(SYS_futex, &slot.state, FUTEX_WAIT, Slot::kAskedAndAsleep, &pause);
  const std::string_view line(slot.data, slot.tid != 0 ? slot.line_size : 0);
  require(line.find("could not decide") == std::string_view::npos, "no request throws");
  require(line.find_first_of("\x1b\r") == std::string_view::npos, "a refusal is plain text");
  return slot.error == 0;
}

// The input is two questions, the fields of a slot, and its text, in which "@" stands for the workspace.
bool ask_through_mailbox(std::string_view input) {
  static PreloadRun supervisor;
  const Ask asks[] = {take<Ask>(input), take<Ask>(input)};
  const auto flags = take<uint8_t>(input);
  const auto result = take<uint8_t>(input);
  Action action{.op = take<Op>(input), .makes = take<FileKind>(input), .waived = (flags & 1) != 0};
  for (berm::Target* end : {&action.target, &action.destination}) {
    end->kind = take<FileKind>(input);
    end->match = {take<PathClass>(input), take<uint8_t>(input), static_cast<uint32_t>(take<int16_t>(input))};
  }
  const std::string text = join(split(input, '@'), supervisor.workspace.path());
  const size_t second = std::min(text.find('|'), text.size());
  const std::string paths = text.substr(0, second) + text.substr(std::min(second + 1, text.size()));
  action.target.path = std::string_view(text).substr(0, (flags & 2) != 0 ? text.size() : second);
  // A directory's rename has its tree walked, which must not be the machine's.
  if (moves_directory(action) &&
      (!input.starts_with('@') || input.find("..") != std::string_view::npos ||
       (action.op == Op::kExchange && input.find("|@") == std::string_view::npos))) {
    return false;
  }

  Mailbox& mailbox = *supervisor.mailbox;
  Slot& slot = mailbox.slots[0];
  bool allowed = true;
  slot.first = true;
  for (const Ask ask : asks) {
    slot.pid = getpid();
    slot.action = action;
    slot.result = result;
    slot.appends = (flags & 4) != 0;
    slot.argument_count = flags >> 5;
    slot.data_size = static_cast<uint32_t>(paths.copy(slot.data, sizeof slot.data));
    allowed = post(mailbox, slot, ask) && allowed;
    slot.first = false;
  }
  return allowed;
}

// The input is a row of the table of file calls, three numbers, and two paths. The call is copied and its
// paths are resolved as the broker would, which must find what the kernel finds. Nothing is performed.
bool resolve_trapped_call(std::string_view input) {
  static const Workspace workspace;
  const FileSyscall& row = file_syscalls()[take<uint8_t>(input) % file_syscalls().size()];
  const auto flags = take<uint32_t>(input);
  const auto mode = take<uint16_t>(input);
  const auto size = take<uint8_t>(input);
  std::vector<std::string> texts = split(input, '|');
  texts.resize(2);
  seccomp_notif call{.pid = static_cast<uint32_t>(gettid()), .data = {.nr = static_cast<int>(row.number)}};
  bool has_value = false;
  for (size_t at = 0; row.layout[at] != '\0'; ++at) {
    const char role = row.layout[at];
    const bool points = role == 'p' || role == 'P' || (role == 'v' && !std::exchange(has_value, true));
    call.data.args[at] = points        ? to_word(texts[role == 'p' ? 0 : 1].c_str())
                         : role == 'f' ? flags
                         : role == 'm' ? mode
                         : role == 'v' ? size
                                       : workspace.pinned.get();
  }
  const std::atomic<bool> ending = false;
  Trap trap(-1, call, ending);
  FileRequest request;
  require(decode(trap.syscall(), request.call), "every row decodes");
  if (copy_request(trap, request) != 0) return false;
  PathArgument& argument = request.call.first;
  argument.directory = workspace.pinned.get();
  Pinned pinned;
  const int error = pin(trap, argument, request.first, request.resolve, pinned);
  const bool found = error == 0 && pinned.kind != FileKind::kAbsent;

  // The broker keeps its own /proc entries from a caller, and checks a last slash later.
  const std::string& path = request.first;
  const bool stays_inside = !path.starts_with('/') && path.find("..") == std::string::npos;
  if (argument.is_descriptor || request.resolve != 0 || !stays_inside || path.empty() || path.ends_with('/'))
    return found;
  struct stat status {};
  const bool exists = fstatat(workspace.pinned.get(), path.c_str(), &status,
                              argument.lookup == Lookup::kFollow ? 0 : AT_SYMLINK_NOFOLLOW) == 0;
  require(found == exists, "the broker finds a file if the kernel does");
  require(exists ? status.st_ino == pinned.status.st_ino : error == 0 || error == errno,
          "it is the same file, or the same error");
  require(!exists || is_within(pinned.path, workspace.path()), "its path is real");
  return found;
}

}  // namespace

Target mailbox_target() {
  const std::string file = "\1\2\0\xff\xff"s;  // a guarded file, by no rule
  const std::string absent = "\0\2\0\xff\xff"s;
  return {
      "mailbox",
      ask_through_mailbox,
      {"\0\1\0\0\2\1"s + file + absent + "@/dir/file", "\0\1\0\0\5\1\2\2\0\1\0"s + absent + "@/dir|@/moved",
       "\3\2\0\1\0\1"s + file + absent + "/etc/hostname",
       "\4\5\x40\0\0\1"s + file + absent + "/bin/true\0@\0true\0-x\0A=b\0"s,
       "\6\7\0\0\0\1"s + file + absent + "\1\0@/socket"s}};
}

Target broker_target() {
  return {"broker",
          resolve_trapped_call,
          {"\0\2\0\0\0\0\0\0link/./file"s, "\1\0\0\0\0\0\0\0dir//broken"s, "\11\0\0\0\0\0\0\0loop|link/new"s,
           "\12\0\4\0\0\0\0\0dir/../link/file|dir/new"s, "\22\0\0\0\0\0\0\0link/node_modules/|user.a"s}};
}

}  // namespace berm::fuzz
