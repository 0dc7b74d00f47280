#pragma once

// The broker acts for a caller with that caller's rights and umask, not its own.

#include <sys/types.h>

#include <mutex>

#include "launcher/modes/broker/trap.h"

namespace berm {

// Prepares the calling thread to serve calls. It does nothing the second time.
void become_broker_thread();

// Whether this thread's working directory and umask are its own to change. Some containers forbid that.
bool has_own_directory();

bool shares_user_namespace(pid_t tid);

// While it lives, this thread has the caller's file-system ids, groups and capabilities. Only a privileged
// supervisor can have callers that differ from it. Throws Error.
class AsCaller {
 public:
  explicit AsCaller(Trap& trap);
  ~AsCaller();
  AsCaller(const AsCaller&) = delete;
  AsCaller& operator=(const AsCaller&) = delete;

  bool differs() const { return differs_; }

 private:
  bool differs_ = false;
};

// While it lives, files are made with the caller's umask, so that default ACLs work as they would for it.
class WithCallersUmask {
 public:
  explicit WithCallersUmask(Trap& trap);
  ~WithCallersUmask();

 private:
  std::unique_lock<std::mutex> lock_;
  mode_t saved_;
};

}  // namespace berm
