#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "launcher/base/control/control.h"
#include "launcher/base/runs/runs.h"
#include "launcher/gate/gate.h"
#include "launcher/guards/approvals/desk.h"
#include "launcher/guards/approvals/precedents.h"
#include "launcher/guards/approvals/triggers.h"

namespace berm {

// Holds what needs a person's approval, until a person or approval.command answers or the time runs out.
class Approvals : public Guard, public Approver {
 public:
  // With `quiet`, a held action is not announced on stderr.
  Approvals(Gate& gate, ProcessTable& processes, EventBus& events, const RunRecord& record, bool quiet);

  void serve(ControlServer& control);

  // For a panel that asks in place. `show` is called whenever something is held. Before the program starts.
  void ask_in_place(std::function<void()> show) { show_in_place_ = std::move(show); }
  Desk& desk() { return desk_; }

  std::optional<Refusal> review(Change& change) override;
  std::optional<Refusal> review(Exec& exec) override;
  std::optional<Refusal> review(Connect& connect) override;

  std::optional<Refusal> ask(const Question& question) override;

 private:
  Request request_for(const Question& question, const Asker& asker);
  std::optional<Answer> hold(const Question& question, Asker asker);
  void announce(const Question& question, const Request& request);
  void publish(const Question& question, Outcome outcome, const std::string& id, std::string message,
               const std::string& details);

  Gate& gate_;
  ProcessTable& processes_;
  EventBus& events_;
  const RunRecord& record_;
  const Policy& policy_;
  const bool quiet_;
  Triggers triggers_;
  Desk desk_;
  Precedents precedents_;
  std::function<void()> show_in_place_;

  std::mutex mutex_;
  std::map<pid_t, Request> interrupted_;  // by thread
};

}  // namespace berm
