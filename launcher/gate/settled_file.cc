#include "launcher/gate/settled_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <thread>

#include "launcher/base/processes/relay.h"
#include "policy/git/plain_file.h"
#include "policy/support/files.h"

namespace berm {
namespace {

// The broker may be a moment late in closing its own copy of a descriptor that it handed over.
bool may_still_change(int fd) {
  struct stat status {};
  if (fstat(fd, &status) != 0 || status.st_nlink != 1) return true;
  for (int attempt = 0; attempt < 50; ++attempt) {
    if (!is_open_for_writing(fd)) return false;
    Relay::about_to_block();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

}  // namespace

std::optional<std::string> read_settled_file(const std::string& path, size_t limit) {
  const Fd file = open_plain_file(path, O_NOFOLLOW);
  return !file || may_still_change(file.get()) ? std::nullopt : read_all(file.get(), limit);
}

}  // namespace berm
