#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <nlohmann/json.hpp>

#include "launcher/base/control/control.h"
#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/runs/runs.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/subcommands/all.h"
#include "launcher/guards/agents/hook_formats.h"
#include "launcher/guards/agents/outbox.h"
#include "policy/support/clock.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// A turn keeps only the start of its prompt, and a request's size is bounded.
constexpr size_t kMostPromptBytes = 4096;

// The text for the model. The agent's settings stay in place when it runs without berm, and a hook must never
// stop it.
std::string ask_run(const nlohmann::json& request) {
  const std::string run = enclosing_run_directory();
  if (run.empty()) return "";
  try {
    return control_request(run, request, 30 * kSecond).value("text", "");
  } catch (const std::exception& failure) {
    log_warning(failure.what());
    return "";
  }
}

// The agent describes the event on stdin.
nlohmann::json read_event() {
  const std::string input = isatty(STDIN_FILENO) != 0 ? "" : read_all(STDIN_FILENO).value_or("");
  return nlohmann::json::parse(input, nullptr, false);
}

std::string text_at(const nlohmann::json& event, const char* pointer) {
  const nlohmann::json::json_pointer where(pointer);
  return event.contains(where) && event[where].is_string() ? event[where].get<std::string>() : "";
}

std::string start_of_prompt(const nlohmann::json& event) {
  const std::string prompt = text_at(event, "/prompt");
  size_t end = std::min(prompt.size(), kMostPromptBytes);
  while (end > 0 && (prompt[end] & 0xc0) == 0x80) --end;  // JSON takes only whole characters
  return prompt.substr(0, end);
}

nlohmann::json reply_to(const AgentHook& hook, bool is_prompt, const nlohmann::json& event,
                        const std::string& text) {
  // Of a tool that failed Gemini CLI passes on only the error, which a denial replaces.
  const std::string error = hook.agent == "gemini" ? text_at(event, "/tool_response/error/message") : "";
  if (!error.empty()) return {{"decision", "deny"}, {"reason", error + "\n" + text}};
  // An agent takes only a reply that names the event.
  std::string name = text_at(event, "/hook_event_name");
  if (name.empty()) name = is_prompt ? std::string(hook.prompt_event) : split(hook.events, ' ').back();
  return {{"hookSpecificOutput", {{"hookEventName", name}, {"additionalContext", text}}}};
}

class Hook : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.flag("--setup", setup_, "Print the settings that make the agent call this hook");
    arguments.flag("--prompt", prompt_,
                   "Start a turn with the prompt on stdin, and hand over what was rewound");
    arguments.positional("AGENT", agent_, "claude, codex, gemini or opencode");
  }

  int run() override {
    if (setup_) {
      fputs(agent_setup_text(agent_.empty() ? "" : agent_hook(agent_).agent).c_str(), stdout);
      return 0;
    }
    const AgentHook& hook = agent_hook(agent_);
    const nlohmann::json event = hook.events.empty() && !prompt_ ? nlohmann::json() : read_event();
    const std::string text =
        ask_run(prompt_ ? nlohmann::json{{"op", "turn"}, {"prompt", start_of_prompt(event)}}
                        : nlohmann::json{{"op", kTakeRefusalsOp}});
    if (text.empty()) return 0;
    print_line(hook.events.empty() ? text : reply_to(hook, prompt_, event, text).dump());
    return 0;
  }

 private:
  std::string agent_;
  bool setup_ = false;
  bool prompt_ = false;
};

}  // namespace

const SubcommandEntry kHookCommand{"hook", "Hand the latest refusals to an agent's model, as its hook",
                                   "berm hook --setup claude\nberm hook claude", make_subcommand<Hook>};

}  // namespace berm
