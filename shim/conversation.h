#pragma once

#include <string_view>

#include "policy/engine/shared.h"

namespace berm::shim {

// Preload mode: one call's exchange with the supervisor, through a slot of the mailbox. The slot is claimed
// on first use.
class Conversation {
 public:
  explicit Conversation(Mailbox& mailbox) : mailbox_(mailbox) {}
  ~Conversation();
  Conversation(const Conversation&) = delete;
  Conversation& operator=(const Conversation&) = delete;

  // Null once the supervisor is gone.
  Slot* slot();

  // Adds to the request's text. False if it does not fit.
  bool append(std::string_view text);

  // Waits for the answer and prints its line. Returns -errno, or 0 for yes.
  long ask(Ask question);
  long ask(Ask question, const Action& action);
  // Sends a last message, and leaves the slot for the supervisor to free.
  void tell(Ask message, long result);

 private:
  bool post(Ask question);
  bool wait(bool supervisor_was_awake);

  Mailbox& mailbox_;
  Slot* slot_ = nullptr;
};

}  // namespace berm::shim
