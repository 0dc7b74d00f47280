#pragma once

#include <cerrno>
#include <cstdint>
#include <string_view>

namespace berm {

// Strictest first, which is also the order that breaks a tie between rules of one layer.
enum class PathClass : uint8_t { kDeny, kReadOnly, kGuarded, kLenient, kUncounted, kScratch };

constexpr bool is_changeable(PathClass path_class) { return path_class >= PathClass::kGuarded; }

// Whether the ledger follows the files of this class, since a change to one may cost something.
constexpr bool is_counted(PathClass path_class) {
  return path_class == PathClass::kGuarded || path_class == PathClass::kLenient;
}

// Whether changes in this class are journalled and audited.
constexpr bool is_recorded(PathClass path_class) {
  return is_counted(path_class) || path_class == PathClass::kUncounted;
}

enum RuleFlag : uint8_t {
  kRuleLocked = 1,  // berm's own files: nothing reopens, outranks or waives the rule
  kRuleMayMakeDirectory =
      2,                    // a read-only name that may be made as an empty directory (`git init` and hooks/)
  kRuleGit = 4,             // made from the layout of the workspace's repository
  kRuleDevice = 8,          // the engine's own: a device is scratch for writing only
  kRuleUnlessTracked = 16,  // scratch by a preset's guess, which the supervisor checks against git's index
};

inline constexpr uint32_t kNoRule = UINT32_MAX;

// What the path rules say of a path. `rule` is an index into Policy::filesystem.rules.
struct Match {
  PathClass path_class = PathClass::kDeny;
  uint8_t flags = 0;
  uint32_t rule = kNoRule;
};

enum class FileKind : uint8_t {
  kAbsent,
  kFile,
  kDirectory,
  kSymlink,
  kSpecial,    // FIFO, socket or device
  kAnonymous,  // has no name to guard: a pipe, a memfd, a file whose last link is gone
};

// What goes with a file's present content. Only the supervisor can tell, so the default is the cautious one.
enum class Stake : uint8_t {
  kAtRisk,
  kHeld,     // git could give it back
  kHistory,  // it is part of git's object store
};

// One end of an action, as it is just before the call.
struct Target {
  std::string_view path;  // absolute and real
  FileKind kind = FileKind::kAbsent;
  Match match;
  uint64_t device = 0;
  uint64_t inode = 0;
  Stake stake = Stake::kAtRisk;

  bool exists() const { return kind != FileKind::kAbsent; }
};

enum class Op : uint8_t {
  kRead,
  kCreate,    // makes `target`, of the kind `makes`; kAnonymous is an O_TMPFILE in the directory `target`
  kWrite,     // opens an existing file for writing, or truncates it
  kMetadata,  // mode, owner, times, attributes
  kDelete,
  kRename,    // `target` to `destination`, which may exist
  kExchange,  // swaps `target` and `destination`
  kLink,      // gives `target` the further name `destination`
  kExec,
  kConnect,
};

constexpr bool has_destination(Op op) { return op == Op::kRename || op == Op::kExchange || op == Op::kLink; }

// What a hook or a trapped system call asks for.
struct Action {
  Op op = Op::kRead;
  FileKind makes = FileKind::kFile;
  Target target;
  Target destination;
  bool sets_times = false;  // of a kMetadata
  uint64_t length = 0;      // of a truncation
  uint32_t undos = 0;       // Ledger::undos() from before its ends were looked at

  // Who is asking. Zero is nobody, to whom no such limit applies.
  uint64_t process = 0;
  uint64_t command = 0;

  bool by_git = false;  // the caller is a git that the run cannot have tampered with
  bool exempt = false;  // undoable, not counted: budget.exempt covers the caller, or git loses nothing by it
  bool waived = false;  // a person, or --observe, let it past a refusal; it is still counted
};

// The answer to an action whose ends were looked at before an undo: look again. No program sees it.
inline constexpr int kStartOver = ERESTART;

// Whether `test` holds for either end of the action.
template <typename Test>
constexpr bool either_end(const Action& action, Test test) {
  return test(action.target) || (has_destination(action.op) && test(action.destination));
}

// Whether the action reaches the journal and the audit.
constexpr bool is_recorded(const Action& action) {
  if (action.op == Op::kRead || action.op == Op::kExec || action.op == Op::kConnect) return false;
  if (action.op == Op::kCreate && action.makes == FileKind::kAnonymous) return false;
  if (action.op == Op::kWrite && action.target.kind == FileKind::kSpecial) return false;
  return either_end(action, [](const Target& end) { return is_recorded(end.match.path_class); });
}

}  // namespace berm
