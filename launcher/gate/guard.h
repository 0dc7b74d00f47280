#pragma once

#include <optional>
#include <string>

#include "launcher/base/events/event.h"
#include "launcher/gate/request.h"

namespace berm {

// Something that has a say in what a run does: command rules, the watchdog, the journal.
//
// It is called on any thread that serves calls, several at once. A method that may wait, or take more than
// about a millisecond, calls Relay::about_to_block() first.
class Guard {
 public:
  virtual ~Guard() = default;

  // Adds what only the supervisor knows to a classified change, such as a class or `exempt`.
  virtual void annotate(Action& /*action*/, Caller& /*caller*/) {}

  // The first refusal that stands ends the review.
  virtual std::optional<Refusal> review(Change& /*change*/) { return std::nullopt; }
  virtual std::optional<Refusal> review(Exec& /*exec*/) { return std::nullopt; }
  virtual std::optional<Refusal> review(Connect& /*connect*/) { return std::nullopt; }

  // A refusal stands, whoever made it, and is about to be published. Returns a sentence to add to its reason,
  // or "".
  virtual std::string refused(const Event& /*event*/) { return ""; }

  // A rename is answered with EXDEV, by berm or by the kernel, so the caller is likely to copy and delete.
  virtual void crossed(const Action& /*rename*/) {}

  // Follows every change that went to review, even if this guard never saw it, the last guard first.
  // `event.error` is 0 if the change happened. If the outcome is unknown, as when the caller died, this is
  // never called.
  virtual void finished(const Change& /*change*/, const Event& /*event*/) {}
};

// Puts a refusal with `ask` to a person.
class Approver {
 public:
  // What is being asked about. At most one of the pointers is set; `event` describes it, unpublished.
  struct Question {
    const Refusal& refusal;
    const Event& event;
    Caller& caller;
    const Action* action = nullptr;
    Exec* exec = nullptr;
    const Connect* connect = nullptr;
  };

  virtual ~Approver() = default;
  // Blocks. Nothing means yes. It publishes `held` and `approved`; the Gate publishes the refusal.
  virtual std::optional<Refusal> ask(const Question& question) = 0;
};

}  // namespace berm
