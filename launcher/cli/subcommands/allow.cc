#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/processes/process.h"
#include "launcher/base/runs/runs.h"
#include "launcher/cli/parser/number.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/parser/policy_options.h"
#include "launcher/cli/subcommands/all.h"
#include "launcher/guards/allowances/remember.h"
#include "launcher/guards/network/command_sockets.h"
#include "policy/commands/command_rules.h"
#include "policy/compile/keys.h"
#include "policy/engine/matcher.h"
#include "policy/image/compiled_image.h"
#include "policy/network/host_rules.h"
#include "policy/support/encodings.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Kind = Allowance::Kind;

struct Flag {
  Kind kind;
  const char* name;
  const char* label;
  const char* help;
};

constexpr Flag kFlags[] = {
    {Kind::kRead, "--read", "PATH", "Let runs read a hidden file or directory, and not change it"},
    {Kind::kWrite, "--write", "PATH", "Let runs read and change it; undo covers it"},
    {Kind::kHost, "--host", "HOST", "Let runs connect to it"},
    {Kind::kSocket, "--socket", "PATH", "Let runs connect to a unix socket outside them"},
    {Kind::kCommand, "--command", "RULE", "Let runs start this command, unasked"},
    {Kind::kSignal, "--signal", "PID", "Let runs signal this process outside them, or any with this name"},
    {Kind::kUnasked, "--unasked", "WHAT", "Exempt a path, a program's file or a HOST:PORT from approval"},
    {Kind::kCredential, "--credential", "NAME",
     "Let runs use git-push, gh or another built-in credential, unasked"},
    {Kind::kDatabase, "--database", "NAME",
     "Let runs do anything to this database, or to the server at a HOST:PORT"},
    {Kind::kGitSetting, "--git-setting", "KEY", "Let runs change this key of a repository's config"},
    {Kind::kSet, "--set", "KEY=VALUE", "Set one key of the policy for later runs"},
};

bool is_number(const std::string& text) { return text.find_first_not_of("0123456789") == std::string::npos; }

// A shell leaves the tilde of --read=~/x as it is.
std::string resolved(const std::string& path) {
  const bool in_home = path == "~" || path.starts_with("~/");
  return real_path(in_home ? environment_value("HOME") + path.substr(1) : path);
}

// As the store has it.
std::string canonical(Kind kind, const std::string& value) {
  const bool is_path = kind == Kind::kRead || kind == Kind::kWrite ||
                       (kind == Kind::kSocket && !value.starts_with('@')) ||
                       (kind == Kind::kUnasked && !value.starts_with('@') &&
                        (value.find('/') != std::string::npos || value.find(':') == std::string::npos));
  if (is_path) return resolved(value);
  if (const size_t first = value.find('.'), last = value.rfind('.');
      kind == Kind::kGitSetting && first != std::string::npos) {
    // Only a subsection's case counts.
    return lower_case(value.substr(0, first)) + value.substr(first, last - first) +
           lower_case(value.substr(last));
  }
  if (kind != Kind::kSignal || !is_number(value)) return value;
  const uint64_t pid = whole_number("--signal", value);
  const auto process = pid <= INT32_MAX ? process_info(static_cast<pid_t>(pid)) : std::nullopt;
  return process ? lasting_name(*process) : value;
}

// Whether `given` to --forget means this one. A setting goes by its key, and a process by its id.
bool names(const Allowance& given, const Allowance& known) {
  if (given.kind != known.kind) return false;
  if (given.kind == Kind::kSet && known.value.starts_with(given.value + "=")) return true;
  if (given.kind == Kind::kSignal && known.value.starts_with(given.value + ":")) return true;
  return known.value == given.value || known.value == canonical(given.kind, given.value);
}

std::string problem_of(const Allowance& allowance) {
  const auto& [kind, value] = allowance;
  if (value.starts_with('/') && is_within(value, state_directory()))
    return "it is one of berm's own files, which nothing can open up";
  if (kind == Kind::kHost) return host_rule_problem(value).value_or("");
  if (kind == Kind::kSocket) return socket_rule_problem(value).value_or("");
  if (kind == Kind::kCredential) return credential_problem(value);
  if (kind == Kind::kCommand) return command_rule_problem(value);
  if (const size_t dot = value.rfind('.');
      kind == Kind::kGitSetting && (dot == std::string::npos || value.find('*', dot) != std::string::npos))
    return "give one whole key, such as alias.co";
  if (kind == Kind::kSignal && is_number(value)) return "there is no such process";
  const std::string key = value.substr(0, value.find('='));
  if (kind == Kind::kSet && (key == "mode" || key == "extends" || key == "version"))
    return "that key belongs in berm.yaml or on the command line of a run";
  return "";
}

class AllowCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("RUN", run_, "A run whose workspace is meant (default: the one here)");
    options_.declare_workspace(arguments);
    for (const Flag& flag : kFlags) arguments.option(flag.name, flag.label, values_of(flag), flag.help);
    arguments.flag("--list", list_, "Show what is remembered");
    arguments.flag("--forget", forget_, "Drop what the other options name");
    arguments.flag("--all", all_, "With --forget: drop everything");
    arguments.flag("--escaped", escaped_, "The values are written as berm prints names, with \\n and \\xNN");
    output_.declare(arguments);
  }

  int run() override {
    require_outside("berm allow");
    const std::vector<Allowance> given = named();
    if (!run_.empty() && !options_.directory.empty()) throw Error("give either RUN or -C, not both");
    if (list_ && (forget_ || !given.empty())) throw Error("--list takes no other option");
    if (all_ && (!forget_ || !given.empty())) throw Error("--all goes with --forget alone");
    if (!list_ && !all_ && given.empty()) {
      throw Error(
          std::string("say what to ") + (forget_ ? "forget" : "allow") +
          ": --read, --write, --host, --socket, --command, --signal, --unasked or --set. --list shows "
          "what is remembered");
    }
    const AllowanceStore store(state_directory(),
                               run_.empty() ? options_.workspace() : find_run(run_).workspace);
    if (list_) return list(store);
    forget_ ? forget(store, given) : add(store, given);
    for (const std::string& line : tell_live_runs(store)) note(line);
    return 0;
  }

 private:
  std::vector<std::string>& values_of(const Flag& flag) { return values_[static_cast<size_t>(flag.kind)]; }

  std::vector<Allowance> named() {
    std::vector<Allowance> given;
    for (const Flag& flag : kFlags) {
      for (const std::string& value : values_of(flag)) {
        if (value.empty()) throw Error(std::string(flag.name) + " has an empty value");
        given.push_back({flag.kind, escaped_ ? unescaped(value) : value});
        if (given.back().value.find('\0') != std::string::npos)
          throw Error(std::string(flag.name) + " has a value with a NUL byte");
      }
    }
    return given;
  }

  int list(const AllowanceStore& store) const {
    const std::vector<Allowance> known = store.read();
    if (known.empty() && !output_.json())
      print_line("Nothing is remembered for " + escaped(store.root()) + ".");
    for (const Allowance& each : known) {
      const std::string flag = std::string("--") + name_for(each.kind);
      report(store, "remembered", each,
             each.is_grant() ? "runs " + effect_of(each) : shell_words({flag, each.value}));
    }
    return 0;
  }

  void add(const AllowanceStore& store, std::vector<Allowance> allowances) const {
    PolicyRequest trial{
        .workspace = store.root(), .file = "standard", .own_files = {own_executable(), shim_library()}};
    for (Allowance& each : allowances) {
      each.value = canonical(each.kind, each.value);
      if (const std::string problem = problem_of(each); !problem.empty())
        throw Error(std::string("cannot allow --") + name_for(each.kind) + " " + escaped(each.value) + ": " +
                    problem);
      if (each.kind == Kind::kSet) trial.settings.push_back(each.value);
    }
    // A setting that does not load would stop every later run.
    const CompiledImage image(load_policy(trial));
    for (const auto& [kind, value] : allowances) {
      if (kind == Kind::kWrite && (match_path(image.get(), value).flags & kRuleLocked) != 0)
        throw Error(escaped(value) + " is one of berm's own files, which nothing can open up");
    }
    remember(store, allowances);
    for (const Allowance& each : allowances) {
      report(store, "allowed", each, "runs in " + escaped(store.root()) + " " + effect_of(each));
      if (each.kind == Kind::kSocket && takes_commands(each.value))
        log_warning(
            "through that socket a run can start any program outside berm, uncounted and with no undo");
    }
  }

  void forget(const AllowanceStore& store, const std::vector<Allowance>& given) const {
    if (all_) {
      store.clear();
      return note("nothing is remembered for " + escaped(store.root()) + " any more");
    }
    std::vector<Allowance> dropped;
    store.edit([&](std::vector<Allowance>& known) {
      for (const Allowance& each : given) {
        const auto found =
            std::find_if(known.begin(), known.end(), [&](const Allowance& one) { return names(each, one); });
        if (found == known.end()) {
          throw Error(std::string("--") + name_for(each.kind) + " " + escaped(each.value) +
                      " is not remembered for " + escaped(store.root()) +
                      "; `berm allow --list` shows what is");
        }
        dropped.push_back(*found);
        known.erase(found);
      }
    });
    for (const Allowance& each : dropped)
      report(store, "forgotten", each,
             "forgot that runs in " + escaped(store.root()) + " " + effect_of(each));
  }

  void report(const AllowanceStore& store, const char* status, const Allowance& allowance,
              const std::string& text) const {
    const nlohmann::ordered_json object = {{"status", status},
                                           {"workspace", escaped(store.root())},
                                           {"kind", name_for(allowance.kind)},
                                           {"value", escaped(allowance.value)}};
    print_line(output_.json() ? object.dump() : text);
  }

  void note(const std::string& text) const { output_.json() ? log_note(text) : print_line(text); }

  std::string run_;
  PolicyOptions options_;
  std::array<std::vector<std::string>, std::size(kFlags)> values_;
  bool list_ = false;
  bool forget_ = false;
  bool all_ = false;
  bool escaped_ = false;
  Output output_;
};

}  // namespace

const SubcommandEntry kAllowCommand{"allow", "Remember an exception for this workspace's live and later runs",
                                    "berm allow --write ../library --host example.org:443\n"
                                    "berm allow --command 'npm publish'\n"
                                    "berm allow --list\n"
                                    "berm allow --forget --write ../library",
                                    make_subcommand<AllowCommand>};

}  // namespace berm
