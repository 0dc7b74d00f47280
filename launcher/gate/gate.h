#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "launcher/base/events/event.h"
#include "launcher/base/processes/program_names.h"
#include "launcher/gate/feature.h"
#include "launcher/gate/request.h"
#include "policy/engine/decide.h"
#include "policy/model/policy.h"

namespace berm {

class Folder;
class TreeMove;

// The path rules in force. `berm grant --allow` replaces them; those that were replaced stay valid.
struct PathRules {
  const Policy& policy;
  const Image& image;
};

// A change between Gate::admit and Gate::finish.
struct Admission {
  Admission(const Action& action, Caller& caller);
  ~Admission();

  Change change;
  Event event;
  std::unique_ptr<TreeMove> tree;  // the files beneath a renamed directory
};

// The supervisor's side of every decision, the same in both modes: it consults the features, asks a person,
// words refusals and publishes events. Thread-safe. For a change the order is
//
//   annotate, decide (and appeal, if refused), admit, the call itself, settle, finish.
class Gate {
 public:
  explicit Gate(Run& run);
  ~Gate();

  // Makes the features and compiles the policy.
  void open();
  const std::vector<std::unique_ptr<Feature>>& features() const { return features_; }
  void set_approver(Approver* approver) { approver_ = approver; }

  PathRules rules() const;
  // Adds a last layer that makes a real path guarded.
  void grant_path(const std::string& path);

  // Classifies the action by the rules in force, and lets the features add to it.
  void annotate(Action& action, Caller& caller);
  // For what the engine refused. With no error in the ruling, `action` has been waived: decide it again.
  Ruling appeal(Action& action, const Verdict& verdict, Caller& caller);
  // Waits out a rate, then has the features review a recorded change. Unless refused, finish() must follow.
  Ruling admit(Admission& admission, uint64_t delay_ns);
  void finish(Admission& admission, int error);

  // These decide and publish in one step.
  Ruling read(Action& action, Caller& caller);
  Ruling exec(Exec& exec);
  Ruling connect(Connect& connect);

  // Publishes and words a refusal of something that is not an Action, such as a system call. Under
  // --observe the ruling has no error unless the refusal is firm.
  Ruling refuse(Event event, const Refusal& refusal);

  // Runs `decide`. If that throws, berm could not decide, so the call is refused with the reason.
  template <typename Decide>
  static Ruling shielded(Decide decide) {
    try {
      return decide();
    } catch (const std::exception& failure) {
      return {EACCES, std::string("berm: refused a call that it could not decide: ") + failure.what() + "\n"};
    }
  }

  // An event with the caller's pid and program filled in.
  Event event_for(const Caller& caller, std::string action) const;
  // Gives the event its number and time, and shows it to every feature.
  void publish(Event& event);

 private:
  struct Compiled;
  struct Subject {
    const Action* action = nullptr;
    const Exec* exec = nullptr;
    const Connect* connect = nullptr;
  };

  Event event_for(const Action& action, const Caller& caller) const;
  // These two publish a refusal and leave it in `event`, unless a person or --observe sets it aside.
  Ruling conclude(Event& event, const Refusal& refusal);
  Ruling contest(Event& event, const Approver::Question& question);
  template <typename Request>
  Ruling review(Request& request, Event& event, const Subject& subject);
  Ruling pace(Event& event, Op op, Caller& caller);
  Ruling wait_out(Event& event, Op op, Caller& caller, uint64_t delay_ns);

  Run& run_;
  std::vector<std::unique_ptr<Feature>> features_;
  Approver* approver_ = nullptr;
  std::unique_ptr<Folder> folder_;
  mutable ProgramNames programs_;
  std::vector<std::pair<uint64_t, uint64_t>> inherited_;  // by device and inode

  std::mutex grant_mutex_;
  std::vector<std::unique_ptr<Compiled>> compiled_;
  std::atomic<const Compiled*> current_ = nullptr;

  std::atomic<uint64_t> changes_ = 0;
  std::mutex publish_mutex_;
  uint64_t published_ = 0;
};

// Sleeps on a caller's behalf. False if it gave up first.
bool wait_for_caller(Caller& caller, uint64_t nanoseconds);

}  // namespace berm
