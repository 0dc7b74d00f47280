// The reply to "resolve" is a JSON object with one of
//
//   "addresses": "192.0.2.1 2001:db8::1 ", with "canonical"
//   "failure": "-2"        an EAI code
//   "refusal": "berm: …"   the line to print, which is empty for a repeat
//   "unchecked": ""        it is not a name that rules could cover, and hosts are not restricted

#include "shim/lookup.h"

#include <fcntl.h>
#include <netdb.h>
#include <sys/un.h>

#include <cstdlib>
#include <ctime>
#include <utility>

#include "shim/context.h"
#include "shim/hook.h"
#include "shim/kernel.h"

namespace berm::shim {
namespace {

constexpr int kAttemptsWhileBusy = 500;
constexpr timespec kBusyPause{.tv_nsec = 20'000'000};

long connect_to_supervisor(const Context& run, long fd) {
  sockaddr_un address{.sun_family = AF_UNIX};
  Text path(address.sun_path, sizeof address.sun_path);
  const char* directory = strchr(run.run_variable, '=') + 1;
  long pinned = -1;
  if (strlen(directory) + sizeof "/control" <= sizeof address.sun_path) {
    path << directory;
  } else {
    pinned = raw_syscall(SYS_openat, AT_FDCWD, directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (is_error(pinned)) return pinned;
    path << "/proc/self/fd/" << static_cast<unsigned long>(pinned);
  }
  path << "/control";
  long result = -EINTR;
  while (result == -EINTR) result = raw_syscall(SYS_connect, fd, &address, sizeof address);
  if (pinned >= 0) raw_syscall(SYS_close, pinned);
  return result;
}

// Finds a string member, and decodes and terminates it in place. The supervisor writes no escape but \n, \"
// and \\, and a quote inside a value is escaped, so a key cannot be mistaken.
char* take_member(char* reply, std::string_view key_and_quote) {
  char* value = strstr(reply, key_and_quote.data());
  if (value == nullptr) return nullptr;
  value += key_and_quote.size();
  char* to = value;
  for (const char* from = value; *from != '"' && *from != '\0'; ++from) {
    const bool escape = from[0] == '\\' && from[1] != '\0';
    if (escape) ++from;
    *to++ = escape && *from == 'n' ? '\n' : *from;
  }
  *to = '\0';
  return value;
}

}  // namespace

HostLookup::HostLookup(const char* name, int family, int flags) {
  const Context& run = context();
  left_to_libc_ = run.mode == Context::Mode::kOutside;
  if (left_to_libc_) return;

  // What JSON would need escaped is no host name, and the supervisor says what becomes of those.
  std::string_view plain = name;
  for (const char c : std::string_view(name)) {
    if (c <= ' ' || c > '~' || c == '"' || c == '\\' || plain.size() > NI_MAXHOST) plain = "?";
  }
  if (space_) {
    Text request(space_->first, sizeof space_->first);
    request << R"({"op":"resolve","name":")" << plain << R"(","pid":)"
            << static_cast<unsigned long>(raw_syscall(SYS_getpid)) << R"(,"family":)"
            << static_cast<unsigned long>(family) << R"(,"flags":)" << static_cast<unsigned long>(flags)
            << "}\n";
    for (int attempt = 0; attempt < kAttemptsWhileBusy && exchange(request.view()); ++attempt) {
      if (strstr(space_->pending, R"({"error":)") != space_->pending) {
        read_reply();
        return;
      }
      if (strstr(space_->pending, "try again") == nullptr) break;
      raw_syscall(SYS_nanosleep, &kBusyPause, nullptr);
    }
  }
  // With an open network the name was wanted only for the audit.
  left_to_libc_ = run.header != nullptr && !run.header->reviews_datagrams;
  failure_ = EAI_AGAIN;
}

bool HostLookup::exchange(std::string_view request) {
  const long fd = raw_syscall(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (is_error(fd)) return false;
  char* reply = space_->pending;
  size_t size = 0;
  if (connect_to_supervisor(context(), fd) == 0) {
    // A supervisor that is too busy to read the request still answers.
    raw_syscall(SYS_sendto, fd, request.data(), request.size(), MSG_NOSIGNAL, nullptr, 0);
    while (size == 0 || reply[size - 1] != '\n') {
      const long count = raw_syscall(SYS_read, fd, reply + size, sizeof space_->pending - 1 - size);
      if (count <= 0 && count != -EINTR) break;
      if (count > 0) size += count;
    }
  }
  raw_syscall(SYS_close, fd);
  reply[size] = '\0';
  return size > 0 && reply[size - 1] == '\n';
}

void HostLookup::read_reply() {
  char* reply = space_->pending;
  // Taking a member ends the text there, so the later one is taken first.
  canonical_ = take_member(reply, R"("canonical":")");
  addresses_ = take_member(reply, R"("addresses":")");
  if (canonical_ != nullptr && addresses_ != nullptr) return;
  failure_ = EAI_FAIL;
  if (const char* line = take_member(reply, R"("refusal":")")) {
    tell_program(line);
    failure_ = EAI_SYSTEM;
  } else if (const char* code = take_member(reply, R"("failure":")")) {
    failure_ = static_cast<int>(strtol(code, nullptr, 10));
  } else {
    left_to_libc_ = take_member(reply, R"("unchecked":")") != nullptr;
  }
}

const char* HostLookup::next_address() {
  char* end = addresses_ == nullptr ? nullptr : strchr(addresses_, ' ');
  if (end == nullptr) return nullptr;
  *end = '\0';
  return std::exchange(addresses_, end + 1);
}

}  // namespace berm::shim
