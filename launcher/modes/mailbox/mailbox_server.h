#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launcher/base/processes/relay.h"
#include "launcher/gate/gate.h"
#include "policy/engine/shared.h"

namespace berm {

// Preload mode: answers the shim's requests from the Gate. Make and destroy it on the main thread, which
// holds the mailbox's lifeline.
class MailboxServer {
 public:
  MailboxServer(Gate& gate, Mailbox& mailbox);
  ~MailboxServer();

  // Gate::exec, with a warning if the shim will not reach into the program.
  Ruling start_program(Exec& exec, Linkage linkage);

 private:
  struct Session;

  bool serve_one();
  bool wait_for_requests();
  void collect();
  void free_abandoned_slots();
  Ruling answer(Slot& slot, Session& session);
  Ruling answer_change(Slot& slot, Session& session);
  Ruling answer_exec(const Slot& slot, Session& session);

  Gate& gate_;
  Mailbox& mailbox_;
  std::atomic<bool> ending_ = false;
  std::vector<std::unique_ptr<Session>> sessions_;  // by slot
  std::vector<int> queue_;                          // slots to serve, the next one last
  std::mutex warned_mutex_;
  std::set<std::string> warned_;
  std::optional<Relay> relay_;
};

}  // namespace berm
