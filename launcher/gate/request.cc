#include "launcher/gate/request.h"

#include <cerrno>
#include <csignal>

#include "launcher/base/processes/process.h"

namespace berm {

bool ProcessCaller::gave_up() { return kill(pid, 0) != 0 && errno == ESRCH; }

}  // namespace berm
