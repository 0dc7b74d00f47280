#include "policy/engine/file_call.h"

#include <linux/fs.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "policy/engine/open_flags.h"
#include "policy/engine/raw_syscall.h"

namespace berm {
namespace {

constexpr FileSyscall kFileSyscalls[] = {
    {SYS_openat, Verb::kOpen, "dpfm"},
    {SYS_unlinkat, Verb::kUnlink, "dpf"},
    {SYS_openat2, Verb::kOpenHow, "dpvv"},
    {SYS_faccessat, Verb::kAccess, "dpm"},
    {SYS_faccessat2, Verb::kAccess, "dpmf"},
    {SYS_mkdirat, Verb::kMakeDirectory, "dpm"},
    {SYS_mknodat, Verb::kMakeNode, "dpmv"},
    {SYS_symlinkat, Verb::kMakeSymlink, "vdp"},
    {SYS_renameat, Verb::kRename, "dpDP"},
    {SYS_renameat2, Verb::kRename, "dpDPf"},
    {SYS_linkat, Verb::kLink, "dpDPf"},
    {SYS_truncate, Verb::kTruncate, "pv"},
    {SYS_fchmod, Verb::kChmod, "Fm"},
    {SYS_fchmodat, Verb::kChmod, "dpm"},
    {kSysFchmodat2, Verb::kChmod, "dpmf"},
    {SYS_fchown, Verb::kChown, "Fvv"},
    {SYS_fchownat, Verb::kChown, "dpvvf"},
    {SYS_utimensat, Verb::kUtimens, "dpvf"},
    {SYS_setxattr, Verb::kSetXattr, "pvvvv"},
    {SYS_lsetxattr, Verb::kSetXattr, "pvvvv", AT_SYMLINK_NOFOLLOW},
    {SYS_fsetxattr, Verb::kSetXattr, "Fvvvv"},
    {SYS_removexattr, Verb::kRemoveXattr, "pv"},
    {SYS_lremovexattr, Verb::kRemoveXattr, "pv", AT_SYMLINK_NOFOLLOW},
    {SYS_fremovexattr, Verb::kRemoveXattr, "Fv"},
#if defined(__x86_64__)
    {SYS_open, Verb::kOpen, "pfm"},
    {SYS_creat, Verb::kOpen, "pm", O_CREAT | O_WRONLY | O_TRUNC},
    {SYS_access, Verb::kAccess, "pm"},
    {SYS_mkdir, Verb::kMakeDirectory, "pm"},
    {SYS_mknod, Verb::kMakeNode, "pmv"},
    {SYS_symlink, Verb::kMakeSymlink, "vp"},
    {SYS_unlink, Verb::kUnlink, "p"},
    {SYS_rmdir, Verb::kUnlink, "p", AT_REMOVEDIR},
    {SYS_rename, Verb::kRename, "pP"},
    {SYS_link, Verb::kLink, "pP"},
    {SYS_chmod, Verb::kChmod, "pm"},
    {SYS_chown, Verb::kChown, "pvv"},
    {SYS_lchown, Verb::kChown, "pvv", AT_SYMLINK_NOFOLLOW},
    {SYS_utime, Verb::kUtime, "pv"},
    {SYS_utimes, Verb::kUtimes, "pv"},
    {SYS_futimesat, Verb::kUtimes, "dpv"},
#endif
};

// The kernel reads an `int` from the low half of a register, and a mode from its low 16 bits.
void read_arguments(const char* layout, const long* argument, FileCall& call) {
  uint64_t* value = call.values;
  for (; *layout != '\0'; ++layout, ++argument) {
    PathArgument& end = *layout == 'D' || *layout == 'P' ? call.second : call.first;
    switch (*layout) {
      case 'F':
        end.is_descriptor = true;
        [[fallthrough]];
      case 'd':
      case 'D':
        end.directory = static_cast<int>(*argument);
        break;
      case 'p':
      case 'P':
        end.address = *argument;
        break;
      case 'f':
        call.flags = static_cast<int>(*argument);
        break;
      case 'm':
        call.mode =
            call.verb == Verb::kAccess ? static_cast<mode_t>(*argument) : static_cast<uint16_t>(*argument);
        break;
      default:
        *value++ = *argument;
    }
  }
}

void choose_lookup(FileCall& call) {
  PathArgument& first = call.first;
  if (call.verb == Verb::kOpen) {
    set_open_flags(call, call.flags, call.mode);
  } else if (call.verb == Verb::kLink) {
    first.lookup = (call.flags & AT_SYMLINK_FOLLOW) != 0 ? Lookup::kFollow : Lookup::kNoFollow;
    first.may_be_empty = (call.flags & AT_EMPTY_PATH) != 0;
  } else if (is_metadata(call.verb) || call.verb == Verb::kTruncate || call.verb == Verb::kAccess) {
    first.lookup = (call.flags & AT_SYMLINK_NOFOLLOW) != 0 ? Lookup::kNoFollow : Lookup::kFollow;
    first.may_be_empty = (call.flags & AT_EMPTY_PATH) != 0;
    const bool sets_times = call.verb == Verb::kUtimes || call.verb == Verb::kUtimens;
    first.is_descriptor |= sets_times && first.address == 0 && first.directory != AT_FDCWD;
  }
}

constexpr Prospect foregone(int error) { return {.foregone = true, .error = error}; }

bool is_directory(const Target& end) { return end.kind == FileKind::kDirectory; }

bool is_above(const Target& upper, const Target& lower) {
  return lower.path.size() > upper.path.size() && lower.path.starts_with(upper.path) &&
         lower.path[upper.path.size()] == '/';
}

Prospect describe_open(int flags, PathEnding ending, Action& action) {
  const FileKind kind = action.target.kind;
  const bool creates = (flags & (O_CREAT | O_PATH)) == O_CREAT;
  action.op = Op::kRead;
  if (kind == FileKind::kAbsent) {
    action.op = Op::kCreate;
    return creates && !ending.parent_removed ? Prospect{} : foregone(ENOENT);
  }
  if (creates && (flags & O_EXCL) != 0) return foregone(EEXIST);
  if (((flags & O_DIRECTORY) != 0 || ending.slash) && kind != FileKind::kDirectory) return foregone(ENOTDIR);
  if ((flags & O_PATH) != 0) return {};
  if (kind == FileKind::kSymlink) return foregone(ELOOP);
  if (opens_anonymous(flags)) {
    action.op = Op::kCreate;
    action.makes = FileKind::kAnonymous;
  } else if (kind == FileKind::kDirectory && open_may_change(flags)) {
    return foregone(EISDIR);
  } else if (open_writes(flags)) {
    action.op = Op::kWrite;
  }
  return {};
}

Prospect describe_new_name(const Target& end, PathEnding ending, bool directory) {
  if (ending.too_long) return foregone(ENAMETOOLONG);
  if (end.exists() || ending.last != PathEnding::kName) return foregone(EEXIST);
  return (ending.slash && !directory) || ending.parent_removed ? foregone(ENOENT) : Prospect{};
}

Prospect describe_unlink(bool directory, PathEnding ending, const Target& target) {
  if (ending.last != PathEnding::kName) {
    if (!directory) return foregone(EISDIR);
    return foregone(ending.last == PathEnding::kDot      ? EINVAL
                    : ending.last == PathEnding::kDotDot ? ENOTEMPTY
                                                         : EBUSY);
  }
  if (!target.exists()) return foregone(ending.too_long ? ENAMETOOLONG : ENOENT);
  const int mismatch = is_directory(target) ? EISDIR : ENOTDIR;
  if (!directory && ending.slash) return foregone(mismatch);
  return {.error = directory == is_directory(target) ? 0 : mismatch};
}

Prospect describe_rename(int flags, PathEnding first, PathEnding second, Action& action) {
  const Target& source = action.target;
  const Target& destination = action.destination;
  const bool exchange = (flags & RENAME_EXCHANGE) != 0;
  const bool keeps = (flags & RENAME_NOREPLACE) != 0;
  action.op = exchange ? Op::kExchange : Op::kRename;
  if (first.last != PathEnding::kName) return foregone(EBUSY);
  if (second.last != PathEnding::kName) return foregone(keeps ? EEXIST : EBUSY);
  if (!source.exists()) return foregone(first.too_long ? ENAMETOOLONG : ENOENT);
  if (second.too_long || second.parent_removed) return foregone(second.too_long ? ENAMETOOLONG : ENOENT);
  if (keeps && destination.exists()) return foregone(EEXIST);
  if (exchange && !destination.exists()) return foregone(ENOENT);
  if (is_above(source, destination)) return foregone(EINVAL);
  if (is_above(destination, source)) return foregone(exchange ? EINVAL : ENOTEMPTY);
  if (second.slash && !is_directory(exchange ? destination : source)) return foregone(ENOTDIR);
  if (first.slash && !is_directory(source)) return foregone(ENOTDIR);
  if (!destination.exists()) return {};
  if (source.device == destination.device && source.inode == destination.inode) return foregone(0);
  if (exchange || is_directory(source) == is_directory(destination)) return {};
  return {.error = is_directory(source) ? ENOTDIR : EISDIR};
}

// For calls that act on a file which must exist.
Prospect describe_existing(const Target& target, PathEnding ending) {
  if (!target.exists()) return foregone(ENOENT);
  return ending.slash && !is_directory(target) ? foregone(ENOTDIR) : Prospect{};
}

Prospect describe_link(PathEnding first, PathEnding second, const Action& action) {
  if (const Prospect source = describe_existing(action.target, first); source.foregone) return source;
  if (const Prospect name = describe_new_name(action.destination, second, false); name.foregone) return name;
  return {.error = is_directory(action.target) ? EPERM : 0};
}

Prospect describe_truncate(PathEnding ending, const Target& target) {
  if (const Prospect found = describe_existing(target, ending); found.foregone) return found;
  if (is_directory(target)) return foregone(EISDIR);
  return target.kind == FileKind::kSpecial ? foregone(EINVAL) : Prospect{};
}

int check_node_mode(mode_t mode) {
  if (S_ISDIR(mode)) return EPERM;
  const bool known = (mode & S_IFMT) == 0 || S_ISREG(mode) || S_ISCHR(mode) || S_ISBLK(mode) ||
                     S_ISFIFO(mode) || S_ISSOCK(mode);
  return known ? 0 : EINVAL;
}

int check_open_flags(int flags) {
  if ((flags & O_PATH) != 0) return 0;
  if ((flags & (O_CREAT | O_DIRECTORY)) == (O_CREAT | O_DIRECTORY)) return EINVAL;
  if ((flags & (O_TMPFILE & ~O_DIRECTORY)) == 0) return 0;
  return opens_anonymous(flags) && (flags & O_ACCMODE) != O_RDONLY ? 0 : EINVAL;
}

}  // namespace

std::span<const FileSyscall> file_syscalls() { return kFileSyscalls; }

bool decode(const Syscall& syscall, FileCall& call) {
  for (const FileSyscall& row : kFileSyscalls) {
    if (row.number != syscall.number) continue;
    call = {.verb = row.verb, .flags = row.implied_flags};
    read_arguments(row.layout, syscall.arguments, call);
    choose_lookup(call);
    return true;
  }
  return false;
}

void set_open_flags(FileCall& call, int flags, mode_t mode) {
  call.flags = flags;
  call.first.creates = (flags & (O_CREAT | O_PATH)) == O_CREAT;
  call.mode = open_takes_mode(flags) ? mode & 07777 : 0;
  call.first.lookup = open_follows(flags) ? Lookup::kFollow : Lookup::kNoFollow;
}

int check_arguments(const FileCall& call) {
  const auto only = [&](int known) { return (call.flags & ~known) == 0 ? 0 : EINVAL; };
  switch (call.verb) {
    case Verb::kOpen:
    case Verb::kOpenHow:
      return check_open_flags(call.flags);
    case Verb::kAccess:
      return (call.mode & ~S_IRWXO) != 0 ? EINVAL : only(AT_EACCESS | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
    case Verb::kMakeNode:
      return check_node_mode(call.mode);
    case Verb::kUnlink:
      return only(AT_REMOVEDIR);
    case Verb::kRename:
      // RENAME_WHITEOUT would make a device node.
      return call.flags == RENAME_EXCHANGE ? 0 : only(RENAME_NOREPLACE);
    case Verb::kLink:
      return only(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH);
    case Verb::kTruncate:
      return static_cast<int64_t>(call.values[0]) < 0 ? EINVAL : 0;
    default:
      return only(call.first.is_descriptor ? 0 : AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
  }
}

Prospect describe(const FileCall& call, PathEnding first, PathEnding second, Action& action) {
  switch (call.verb) {
    case Verb::kOpen:
    case Verb::kOpenHow:
      return describe_open(call.flags, first, action);
    case Verb::kAccess:
      action.op = (call.mode & W_OK) != 0 ? Op::kWrite : Op::kRead;
      return describe_existing(action.target, first);
    case Verb::kMakeDirectory:
    case Verb::kMakeNode:
    case Verb::kMakeSymlink:
      action.op = Op::kCreate;
      action.makes = call.verb == Verb::kMakeDirectory ? FileKind::kDirectory
                     : call.verb == Verb::kMakeSymlink
                         ? FileKind::kSymlink
                         : kind_of((call.mode & S_IFMT) == 0 ? S_IFREG : call.mode);
      return describe_new_name(action.target, first, call.verb == Verb::kMakeDirectory);
    case Verb::kUnlink:
      action.op = Op::kDelete;
      return describe_unlink((call.flags & AT_REMOVEDIR) != 0, first, action.target);
    case Verb::kRename:
      return describe_rename(call.flags, first, second, action);
    case Verb::kLink:
      action.op = Op::kLink;
      return describe_link(first, second, action);
    case Verb::kTruncate:
      action.op = Op::kWrite;
      action.length = call.values[0];
      return describe_truncate(first, action.target);
    default:
      action.op = Op::kMetadata;
      action.sets_times = call.verb >= Verb::kUtime && call.verb <= Verb::kUtimens;
      return describe_existing(action.target, first);
  }
}

}  // namespace berm
