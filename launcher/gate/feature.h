#pragma once

// A feature is one thing that takes part in a run: the journal, the audit, command rules, the watchdog. Each
// is a file in launcher/features that registers itself. Both modes reach it through the Gate.

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "launcher/base/events/event.h"
#include "launcher/gate/request.h"

namespace berm {

struct Run;

// How a run ended.
struct Ending {
  int exit_code = 0;
  std::string stop_reason;           // from Run::stop, or empty
  std::vector<std::string> summary;  // lines for stderr, which -q leaves out
};

// Unless a method says otherwise, it is called on any thread, several at once. One that may wait or take
// more than about a millisecond calls Relay::about_to_block() first.
class Feature {
 public:
  virtual ~Feature() = default;

  // In the child, before it is confined. A failure is thrown as Error and stops the run.
  virtual void in_child() {}
  // On the main thread, before any call is served. Threads may be started from here on, not earlier.
  virtual void started(pid_t /*child*/) {}
  // On the main thread, for the program and for every orphan that the supervisor reaps.
  virtual void reaped(pid_t /*pid*/, int /*wait_status*/) {}
  // On the main thread, once every process is gone and no call is being served, in reverse order.
  virtual void ended(Ending& /*ending*/) {}

  // Whether annotate() has anything to add to guarded changes that the budgets depend on. In preload mode
  // that costs a round trip before each one is decided.
  virtual bool annotates() const { return false; }
  // Adds what only the supervisor knows to a classified change: a class, `exempt`, `command`.
  virtual void annotate(Action& /*action*/, Caller& /*caller*/) {}

  // The first refusal that stands ends the review.
  virtual std::optional<Refusal> review(Change& /*change*/) { return std::nullopt; }
  virtual std::optional<Refusal> review(Exec& /*exec*/) { return std::nullopt; }
  virtual std::optional<Refusal> review(Connect& /*connect*/) { return std::nullopt; }

  // Follows every change that went to review, even if this feature never saw it. `event.error` is 0 if the
  // change happened. If the caller died with the outcome unknown, this is never called.
  virtual void finished(const Change& /*change*/, const Event& /*event*/) {}
  // An exec with `spawns` made this child.
  virtual void spawned(Caller& /*caller*/, pid_t /*child*/) {}

  // With Run::reports_exits: the caller's process is about to exit with this status.
  virtual void exiting(Caller& /*caller*/, int /*status*/) {}

  // Fills in what this feature knows of an event before it is published.
  virtual void describe(Event& /*event*/) {}
  // Every event, one at a time and in order, under a lock: be quick, and publish nothing from here.
  virtual void observe(const Event& /*event*/) {}
};

// Puts a refusal with `ask` to a person.
class Approver {
 public:
  // What is being asked about. One of the three pointers is set; `event` describes it, unpublished.
  struct Question {
    const Refusal& refusal;
    const Event& event;
    Caller& caller;
    const Action* action = nullptr;
    const Exec* exec = nullptr;
    const Connect* connect = nullptr;
  };

  virtual ~Approver() = default;
  // Blocks. Nothing means yes. It publishes `held` and `approved`; the Gate publishes the refusal.
  virtual std::optional<Refusal> ask(const Question& question) = 0;
};

// The order in which features are made and consulted. The journal reviews last, so that it keeps nothing
// for a change that another refuses.
enum class FeatureOrder : uint8_t {
  kAudit,
  kStatus,
  kEnvironment,
  kResources,
  kAgent,
  kCommandTracker,
  kGitIgnore,
  kCommands,
  kGit,
  kNetwork,
  kWatchdog,
  kApproval,
  kJournal,
};

// Declare one at namespace scope. `make` runs before the policy is compiled and may still change
// `run.policy` and `run.environment`. It returns null if the feature has nothing to do in this run.
struct FeatureRegistration {
  using Make = std::unique_ptr<Feature> (*)(Run& run);
  FeatureRegistration(FeatureOrder order, Make make) noexcept;

  FeatureOrder order;
  Make make;
  const FeatureRegistration* next;
};

std::vector<std::unique_ptr<Feature>> make_features(Run& run);

}  // namespace berm
