#include "launcher/cli/parser/launch_options.h"
#include "launcher/cli/subcommands/all.h"

namespace berm {
namespace {

class StartCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.flag("--no-wiring", no_wiring_, "Give a known agent no hooks, arguments or variables");
    options_.declare(arguments);
  }

  int run() override {
    if (!no_wiring_) options_.run.hook_program = own_executable();
    return options_.launch(options_.prepare());
  }

 protected:
  LaunchOptions options_{true};

 private:
  bool no_wiring_ = false;
};

template <const SubcommandEntry& kEntry>
class AgentCommand : public StartCommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.verbatim("ARG", options_.run.command, "The agent's own; for berm's options, use `berm start`");
  }

  int run() override {
    options_.run.command.insert(options_.run.command.begin(), kEntry.name);
    return StartCommand::run();
  }
};

}  // namespace

const SubcommandEntry kStartCommand{"start",
                                    "Sit with a program: a budget for each prompt, and questions in place",
                                    "berm start -- bash\n"
                                    "berm start --set budget.max_deletes=10 -- claude --continue\n"
                                    "berm start --no-wiring -- codex",
                                    make_subcommand<StartCommand>};

const SubcommandEntry kClaudeCommand{"claude", "Sit with Claude Code: `berm start -- claude`",
                                     "berm claude\nberm claude --continue",
                                     make_subcommand<AgentCommand<kClaudeCommand>>};

const SubcommandEntry kCodexCommand{"codex", "Sit with Codex: `berm start -- codex`",
                                    "berm codex\nberm codex resume --last",
                                    make_subcommand<AgentCommand<kCodexCommand>>};

const SubcommandEntry kGeminiCommand{"gemini", "Sit with Gemini CLI: `berm start -- gemini`",
                                     "berm gemini\nberm gemini --resume",
                                     make_subcommand<AgentCommand<kGeminiCommand>>};

const SubcommandEntry kOpencodeCommand{"opencode", "Sit with opencode: `berm start -- opencode`",
                                       "berm opencode\nberm opencode --continue",
                                       make_subcommand<AgentCommand<kOpencodeCommand>>};

}  // namespace berm
