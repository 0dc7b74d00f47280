#pragma once

#include <sys/types.h>

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "launcher/gate/run.h"
#include "launcher/guards/approvals/desk.h"
#include "launcher/guards/approvals/exec_trails.h"
#include "launcher/guards/approvals/triggers.h"
#include "launcher/guards/commands/exec_tags.h"

namespace berm {

// Holds what needs a person's approval, until a person or approval.command answers or the time runs out.
class Approvals : public Feature, public Approver {
 public:
  explicit Approvals(Run& run);

  void started(pid_t child) override;
  std::optional<Refusal> review(Change& change) override;
  std::optional<Refusal> review(Exec& exec) override;
  std::optional<Refusal> review(Connect& connect) override;
  void spawned(Caller& caller, pid_t child) override;
  void describe(Event& event) override;

  std::optional<Refusal> ask(const Question& question) override;

 private:
  Request request_for(const Question& question, const Asker& asker);
  std::optional<Answer> hold(const Question& question, Asker asker);
  void announce(const Question& question, const Request& request);
  void publish(const Question& question, Outcome outcome, const std::string& id, std::string message,
               std::string details);

  Run& run_;
  Triggers triggers_;
  Desk desk_;
  ExecTrails trails_;
  ExecTags cleans_;  // the paths that an approved `git clean` may remove, sorted

  std::mutex mutex_;
  std::map<std::string, std::string> rejections_;  // Event::details by id
  std::map<pid_t, Request> interrupted_;           // by thread
};

}  // namespace berm
