#include "launcher/gate/request.h"

#include <cerrno>
#include <csignal>

#include "launcher/base/processes/process.h"

namespace berm {

bool ProcessCaller::gave_up() { return kill(pid, 0) != 0 && errno == ESRCH; }

const std::string& Exec::directory() const {
  if (known_directory.empty()) known_directory = directory_of(caller.tid != 0 ? caller.tid : caller.pid);
  return known_directory;
}

}  // namespace berm
