#include <unistd.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "launcher/command_line/diagnostics.h"
#include "launcher/command_line/output.h"
#include "launcher/control/control.h"
#include "launcher/hook/agents.h"
#include "launcher/hook/outbox.h"
#include "launcher/state/runs.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// The agent's settings stay in place when it runs without berm, and a hook must never stop it.
std::string take_refusals() {
  const std::string run = enclosing_run_directory();
  if (run.empty()) return "";
  try {
    return control_request(run, {{"op", kTakeRefusalsOp}}, 30 * kSecond).value("text", "");
  } catch (const Error& failure) {
    log_warning(failure.what());
    return "";
  }
}

// The agent describes the event on stdin, and takes only a reply that names it.
std::string event_name(const AgentHook& hook) {
  const std::string input = isatty(STDIN_FILENO) != 0 ? "" : read_all(STDIN_FILENO).value_or("");
  const nlohmann::json event = nlohmann::json::parse(input, nullptr, false);
  const auto name = event.find("hook_event_name");
  return name != event.end() && name->is_string() ? name->get<std::string>() : split(hook.events, ' ').back();
}

class Hook : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.flag("--setup", setup_, "Print the settings that make the agent call this hook");
    arguments.positional("AGENT", agent_, "claude, codex, gemini or opencode");
  }

  int run() override {
    if (setup_) {
      fputs(agent_setup_text(agent_.empty() ? "" : agent_hook(agent_).agent).c_str(), stdout);
      return 0;
    }
    const AgentHook& hook = agent_hook(agent_);
    const std::string event = hook.events.empty() ? "" : event_name(hook);
    const std::string text = take_refusals();
    if (text.empty()) return 0;
    const nlohmann::json reply{
        {"hookSpecificOutput", {{"hookEventName", event}, {"additionalContext", text}}}};
    print_line(hook.events.empty() ? text : reply.dump());
    return 0;
  }

 private:
  std::string agent_;
  bool setup_ = false;
};

const SubcommandRegistration kRegistration("hook",
                                           "Hand the latest refusals to an agent's model, as its hook",
                                           "berm hook --setup claude\nberm hook claude",
                                           make_subcommand<Hook>);

}  // namespace
}  // namespace berm
