#include "launcher/modes/broker/file_request.h"

#include <linux/limits.h>
#include <linux/openat2.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <utime.h>

#include <cstring>

#include "policy/engine/raw_syscall.h"

namespace berm {
namespace {

int copy_open_how(const Trap& trap, FileRequest& request) {
  constexpr size_t kLargest = 4096;
  const uint64_t size = request.call.values[1];
  if (size < sizeof(open_how)) return EINVAL;
  if (size > kLargest) return E2BIG;
  char bytes[kLargest];
  if (const int error = trap.read(request.call.values[0], bytes, size); error != 0) return error;
  // The kernel checks all of it before it looks at the path, and an empty path then stops it.
  if (const long result = raw_syscall(SYS_openat2, -1, "", bytes, size); result != -ENOENT) {
    if (result >= 0) raw_syscall(SYS_close, result);
    return result >= 0 ? EINVAL : static_cast<int>(-result);
  }
  open_how how{};
  memcpy(&how, bytes, sizeof how);
  constexpr uint64_t kKnown = RESOLVE_NO_XDEV | RESOLVE_NO_MAGICLINKS | RESOLVE_NO_SYMLINKS |
                              RESOLVE_BENEATH | RESOLVE_IN_ROOT | RESOLVE_CACHED;
  if ((how.resolve & ~kKnown) != 0 || how.flags > INT32_MAX) return EINVAL;
  set_open_flags(request.call, static_cast<int>(how.flags), static_cast<mode_t>(how.mode));
  request.resolve = how.resolve & ~uint64_t{RESOLVE_CACHED};
  return 0;
}

int copy_times(const Trap& trap, FileRequest& request) {
  const uint64_t address = request.call.values[0];
  if (address == 0) return 0;
  auto& times = request.times.emplace();
  if (request.call.verb == Verb::kUtime) {
    utimbuf seconds{};
    const int error = trap.read(address, &seconds, sizeof seconds);
    times = {timespec{seconds.actime, 0}, timespec{seconds.modtime, 0}};
    return error;
  }
  static_assert(sizeof(timeval) == sizeof(timespec));
  if (const int error = trap.read(address, times.data(), sizeof times); error != 0) return error;
  if (request.call.verb == Verb::kUtimens) return 0;
  for (timespec& time : times) {
    if (time.tv_nsec < 0 || time.tv_nsec >= 1'000'000) return EINVAL;
    time.tv_nsec *= 1000;
  }
  return 0;
}

int copy_attribute(const Trap& trap, FileRequest& request) {
  const FileCall& call = request.call;
  const bool sets = call.verb == Verb::kSetXattr;
  if (sets && (static_cast<int>(call.values[3]) & ~(XATTR_CREATE | XATTR_REPLACE)) != 0) return EINVAL;
  const int error = trap.read_string(call.values[0], XATTR_NAME_MAX + 1, request.text);
  if (error == ENAMETOOLONG || (error == 0 && request.text.empty())) return ERANGE;
  if (error != 0 || !sets) return error;
  if (call.values[2] > XATTR_SIZE_MAX) return E2BIG;
  request.value.resize(call.values[2]);
  return trap.read(call.values[1], request.value.data(), request.value.size());
}

int copy_values(const Trap& trap, FileRequest& request) {
  switch (request.call.verb) {
    case Verb::kOpenHow:
      return copy_open_how(trap, request);
    case Verb::kMakeSymlink: {
      const int error = trap.read_string(request.call.values[0], PATH_MAX, request.text);
      return error == 0 && request.text.empty() ? ENOENT : error;
    }
    case Verb::kUtime:
    case Verb::kUtimes:
    case Verb::kUtimens:
      return copy_times(trap, request);
    case Verb::kSetXattr:
    case Verb::kRemoveXattr:
      return copy_attribute(trap, request);
    default:
      return 0;
  }
}

}  // namespace

int copy_request(const Trap& trap, FileRequest& request) {
  const FileCall& call = request.call;
  int error = copy_values(trap, request);
  if (error == 0) error = check_arguments(call);
  if (error == 0 && !call.first.is_descriptor)
    error = trap.read_string(call.first.address, PATH_MAX, request.first);
  if (error == 0 && call.has_second())
    error = trap.read_string(call.second.address, PATH_MAX, request.second);
  return error;
}

}  // namespace berm
