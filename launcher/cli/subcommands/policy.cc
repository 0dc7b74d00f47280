// berm policy check, show, explain and schema.

#include <algorithm>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/runs/runs.h"
#include "launcher/cli/explain/json.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/parser/parser.h"
#include "launcher/cli/parser/policy_options.h"
#include "launcher/cli/subcommands/all.h"
#include "policy/compile/listing.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {
namespace {

class PolicyCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    options_.declare(arguments);
    arguments.option("--program", "NAME", program_,
                     "The program to be wrapped, which may add an agent's preset");
    arguments.flag("--attended", options_.attended,
                   "Take the policy that `berm start` would, in place of `berm run`'s");
    output_.declare(arguments);
  }

 protected:
  Policy load(IfUntrusted if_untrusted) {
    options_.if_untrusted = if_untrusted;
    const bool went_up = options_.prefer_top();
    Policy policy = options_.load(program_);
    if (went_up) {
      log_note("this is the policy of " + escaped(policy.workspace) +
               ", which `berm start` uses here; add `-C .` for that of `berm run`");
    }
    for (const std::string& warning : policy.warnings) log_warning(warning);
    return policy;
  }

  // Where the program of a run would start.
  std::string starting_directory() const {
    return options_.directory.empty() ? real_path(".") : options_.workspace();
  }

  Output output_;

 private:
  PolicyOptions options_;
  std::string program_;
};

class Check : public PolicyCommand {
 public:
  int run() override {
    const Policy policy = load(IfUntrusted::kWarn);
    const std::string warnings =
        policy.warnings.empty() ? "" : ", with " + counted(policy.warnings.size(), "warning");
    print_line(output_.json() ? check_json(policy) : escaped(policy.name) + ": ok" + warnings);
    return 0;
  }
};

class Show : public PolicyCommand {
 public:
  void declare(Arguments& arguments) override {
    PolicyCommand::declare(arguments);
    arguments.flag("--all", all_, "Also print the keys that are at their defaults");
  }

  int run() override {
    const Policy policy = load(IfUntrusted::kWarn);
    std::string text = output_.json() ? policy_json(policy) : policy_text(policy, all_);
    if (text.ends_with('\n')) text.pop_back();
    print_line(text);
    return 0;
  }

 private:
  bool all_ = false;
};

class Explain : public PolicyCommand {
 public:
  void declare(Arguments& arguments) override {
    PolicyCommand::declare(arguments);
    if (action_.empty())
      arguments.positional("ACTION", action_, "read, write, delete, exec, connect or request");
    arguments.rest("TARGET", words_, "Paths; hosts or sockets; or a command and its arguments");
  }

  int run() override {
    const std::vector<std::string> targets = take_targets();
    // Inside a run the record of what is trusted cannot be read.
    const Policy policy = load(enclosing_run_directory().empty() ? IfUntrusted::kStop : IfUntrusted::kWarn);
    bool allowed = true;
    for (const Explanation& explanation : explain(policy, starting_directory(), action_, targets)) {
      print_line(output_.json() ? explanation_json(explanation)
                                : explanation_text(explanation, policy, output_.colour()));
      allowed &= explanation.verdict == Outcome::kAllowed;
    }
    return allowed ? 0 : 1;
  }

 private:
  std::vector<std::string> take_targets();

  std::string action_;
  std::vector<std::string> words_;
};

class Schema : public Subcommand {
 public:
  void declare(Arguments& /*arguments*/) override {}
  int run() override {
    print_line(policy_schema());
    return 0;
  }
};

// Options may also follow the targets, except where they would be a command's own.
std::vector<std::string> Explain::take_targets() {
  std::vector<std::string> targets;
  while (!words_.empty()) {
    const bool verbatim = action_ == "exec" && targets.empty() && !is_command_line(words_[0]);
    const auto is_option = [](const std::string& word) { return word.starts_with('-'); };
    const auto option = verbatim ? words_.end() : std::find_if(words_.begin() + 1, words_.end(), is_option);
    targets.insert(targets.end(), words_.begin(), option);
    const std::vector<std::string> later(option, words_.end());
    words_.clear();
    if (!later.empty()) parse_arguments(kPolicyExplainCommand, *this, later);
  }
  return targets;
}

}  // namespace

const SubcommandEntry kPolicyCheckCommand{"policy check", "Validate a policy",
                                          "berm policy check\nberm policy check -p team.yaml",
                                          make_subcommand<Check>};

const SubcommandEntry kPolicyShowCommand{"policy show", "Print the merged policy, with each rule's origin",
                                         "berm policy show\nberm policy show -p strict --all",
                                         make_subcommand<Show>};

const SubcommandEntry kPolicyExplainCommand{"policy explain",
                                            "Say whether an action would be allowed, and by which rule",
                                            "berm policy explain write src/main.c ~/.bashrc\n"
                                            "berm policy explain exec git reset --hard\n"
                                            "berm policy explain request DELETE api.example.com/v1/users/7\n"
                                            "berm policy explain -p read-only connect example.org:443",
                                            make_subcommand<Explain>};

const SubcommandEntry kPolicySchemaCommand{"policy schema",
                                           "Print a JSON Schema of the policy file, for editors",
                                           "berm policy schema > berm.schema.json", make_subcommand<Schema>};

}  // namespace berm
