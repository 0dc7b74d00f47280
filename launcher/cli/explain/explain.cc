#include "launcher/cli/explain/explain.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "launcher/gate/wording.h"
#include "launcher/guards/agents/model_host.h"
#include "launcher/guards/approvals/triggers.h"
#include "launcher/guards/commands/git_guard.h"
#include "launcher/guards/hooks/git_hooks.h"
#include "launcher/guards/price/git_foresight.h"
#include "policy/commands/command_rules.h"
#include "policy/compile/complaint.h"
#include "policy/compile/listing.h"
#include "policy/engine/open_flags.h"
#include "policy/network/host_rules.h"
#include "policy/network/request_rules.h"
#include "policy/price/appraiser.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"
#include "policy/support/zeroed.h"

namespace berm {
namespace {

// Splits at spaces outside quotes.
std::vector<std::string> words_of(const std::string& line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (const char c : line) {
    if (quote == 0 && c == ' ') {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  if (quote != 0 || words.empty()) throw Error(in_quotes(line) + " is not a command line");
  return words;
}

class Explainer {
 public:
  Explainer(const Policy& policy, const std::string& directory)
      : directory_(directory), policy_(policy), rulebook_(policy), triggers_(policy.approval) {}

  Explanation path(const std::string& verb, const std::string& target) const {
    const std::string given = absolute(target);
    const bool keeps_last = verb == "delete" && name_of(given) != "." && name_of(given) != "..";
    const std::string real =
        keeps_last ? join_path(real_path(parent_of(given)), name_of(given)) : real_path(given);
    struct stat status {};
    const bool exists = lstat(real.c_str(), &status) == 0;
    const FileKind kind = exists                  ? kind_of(status.st_mode)
                          : target.ends_with('/') ? FileKind::kDirectory
                                                  : FileKind::kFile;

    // To write a directory is to make it; a path to delete is taken to exist.
    Action action{.op = verb == "read" ? Op::kRead : Op::kDelete, .makes = kind, .process = 1, .command = 1};
    if (verb == "write")
      action.op = !exists ? Op::kCreate : kind == FileKind::kDirectory ? Op::kMetadata : Op::kWrite;
    action.target = {
        real, action.op == Op::kCreate ? FileKind::kAbsent : kind, {}, status.st_dev, status.st_ino};
    classify(image_, action);
    const Zeroed<Ledger> ledger;
    Appraiser appraiser(policy_, *ledger, unix_time_ns());
    const Ground ground = action.op == Op::kRead ? Ground::kNone : appraiser.appraise(action);

    Explanation result{.action = verb, .target = escaped(real), .path_class = action.target.match.path_class};
    cite(result, action.target.match);
    result.strength = path_strength(policy_, image_, real, action.op == Op::kRead);
    if (*key_for(ground) != '\0') cite(result, key_for(ground));
    // A run can forge what makes a change cheaper under a budget for files at risk.
    if (policy_.limits.max_at_risk != kUnlimited &&
        (ground != Ground::kNone || action.target.stake == Stake::kHeld))
      result.strength = std::min(result.strength, Strength::kChecked);
    if (action.op != Op::kRead && check_paths(action).allowed())
      result.price = price_of(policy_, image_, appraiser, action, ground);
    const Verdict verdict = decide(image_, *ledger, action, monotonic_ns());
    if (verdict.allowed()) {
      if (is_recorded(action)) review(result, action);
      return result;
    }
    const Refusal refusal = refusal_for(policy_, *ledger, action, verdict);
    result.verdict = refusal.ask ? Outcome::kHeld : Outcome::kDenied;
    if (verdict.reason != Reason::kPath) cite(result, name_for(refusal.rule));
    if (verdict.reason != Reason::kPath || refusal.firm || !result.origin) result.note = refusal.reason;
    return result;
  }

  Explanation exec(const std::vector<std::string>& argv) const {
    Explanation result{.action = "exec", .target = shell_words(argv)};
    const std::string file = program_file(argv[0]);
    const std::string real = file.starts_with('/') ? real_path(file) : "";
    Action action{.op = Op::kExec, .target = {.path = real, .kind = FileKind::kFile}};
    classify(image_, action);
    if (!real.empty() && !check_paths(action).allowed()) {
      result.verdict = Outcome::kDenied;
      result.strength = path_strength(policy_, image_, real, true);
      cite(result, action.target.match);
      return result;
    }
    const CommandJudge judge(policy_);
    const CommandVerdict verdict = judge.judge({file, real, argv});
    using Kind = CommandVerdict::Kind;
    result.verdict = verdict.kind == Kind::kAllow ? Outcome::kAllowed
                     : verdict.kind == Kind::kAsk ? Outcome::kHeld
                                                  : Outcome::kDenied;
    result.strength = at_best(Strength::kChecked);
    cite(result, name_for(verdict.key), verdict.rule);
    if (verdict.rule != nullptr) result.note = escaped(verdict.rule->message);
    foresee(result, argv, file, verdict.rule != nullptr && verdict.rule->origin.preset);
    heed(result, triggers_.for_every("exec"));
    return result;
  }

  Explanation connect(const std::string& target) const {
    const HostRules rules(policy_.network);
    Explanation result{.action = "connect", .strength = at_best(Strength::kSealed)};
    NetworkVerdict verdict;
    if (target.find_first_of("@/.~") == 0) {
      const std::string socket = target.starts_with('@') ? target : real_path(absolute(target));
      result.target = escaped(socket);
      verdict = rules.judge_socket(socket);
    } else if (const auto destination = Destination::parse(target)) {
      result.target = escaped(destination->text());
      verdict = rules.judge(*destination);
    } else {
      throw Error(in_quotes(target) + " is not HOST, HOST:PORT, or the path of a unix socket");
    }
    result.verdict = verdict.allowed ? Outcome::kAllowed : Outcome::kDenied;
    cite(result, name_for(verdict.key), verdict.rule ? &*verdict.rule : nullptr);
    if (!verdict.rule) result.note = verdict.reason;
    const auto destination = Destination::parse(target);
    heed(result, triggers_.for_connect(destination ? destination->port : std::nullopt));
    return result;
  }

  // `words` are a method, a URL and, for the post of a form, "form".
  Explanation request(const std::vector<std::string>& words) const {
    const bool is_form = words.size() == 3 && words[2] == "form";
    std::string url = words.size() == 2 || is_form ? words[1] : "";
    if (url.find("://") == std::string::npos) url.insert(0, "https://");
    const auto server = Destination::parse(host_and_port(url));
    if (!server)
      throw Error("name a method and a URL, as in `berm policy explain request GET example.org/a`");
    Explanation result = connect(server->text());
    const size_t slash = url.find('/', url.find("://") + 3);
    const std::string path =
        slash == std::string::npos ? "/" : url.substr(slash, url.find_first_of("?#") - slash);
    result.action = "request";
    result.target = escaped(words[0] + " " + server->text() + normalised_path(path));
    Destination reached = *server;
    if (reached.name == "localhost") reached.address = IpAddress().reached();
    const RequestVerdict verdict = RequestRules(policy_).judge(words[0], reached, path, is_form);
    if (result.verdict == Outcome::kDenied || verdict.rule == nullptr) return result;
    if (verdict.kind != RequestVerdict::Kind::kAllow)
      result.verdict = verdict.kind == RequestVerdict::Kind::kAsk ? Outcome::kHeld : Outcome::kDenied;
    result.strength = at_best(Strength::kChecked);
    result.note = escaped(verdict.rule->message);
    cite(result, name_for(verdict.key), verdict.rule);
    return result;
  }

 private:
  Strength at_best(Strength strength) const {
    return policy_.mode == Mode::kSealed ? strength : Strength::kAdvisory;
  }

  std::string absolute(std::string path) const {
    if (path == "~" || path.starts_with("~/")) path.replace(0, 1, environment_value("HOME"));
    while (path.size() > 1 && path.ends_with('/')) path.pop_back();
    return path.starts_with('/') ? path : join_path(directory_, path);
  }

  // The bare name if there is no such program.
  std::string program_file(const std::string& name) const {
    if (name.find('/') != std::string::npos) return absolute(name);
    for (const std::string& directory : split(environment_value("PATH"), ':')) {
      std::string file = join_path(absolute(directory), name);
      struct stat status {};
      if (stat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(file.c_str(), X_OK) == 0)
        return file;
    }
    return name;
  }

  void cite(Explanation& result, const std::string& key, const Rule* rule = nullptr) const {
    result.key = key;
    result.entry = rule != nullptr ? rule->text : "";
    result.origin.reset();
    if (const auto set = policy_.origins.find(key); set != policy_.origins.end()) result.origin = set->second;
    if (rule != nullptr) result.origin = rule->origin;
  }

  void cite(Explanation& result, const Match& match) const {
    if (match.rule == kNoRule) return;
    const PathRule& rule = policy_.filesystem.rules[match.rule];
    result.key = key_for(rule.path_class);
    result.entry = rule.text;
    result.origin = rule.origin;
  }

  void review(Explanation& result, const Action& action) const {
    ProcessCaller caller(getpid());  // stands for a program that is not git
    Change change{action, caller};
    ProcessTable no_processes;
    if (policy_.git.guard_config) heed(result, GitGuard(rulebook_, no_processes).review(change));
    if (policy_.git.ask_hooks) heed(result, GitHooks(rulebook_, no_processes, unix_time_ns()).review(change));
    heed(result, triggers_.for_change(action, nullptr));
  }

  void foresee(Explanation& result, const std::vector<std::string>& argv, const std::string& file,
               bool by_guardrail) const {
    const auto git = parse_git_command(file.starts_with('/') ? real_path(file) : file, argv);
    if (!git || !GitForesight::is_wanted(policy_)) return;
    ProcessCaller caller(getpid());
    Exec launch{.caller = caller,
                .path = file,
                .real_path = real_path(absolute(file)),
                .argv = argv,
                .known_directory = absolute(".")};
    const Zeroed<Ledger> ledger;
    Appraiser appraiser(policy_, *ledger, unix_time_ns());
    ProcessTable no_processes;
    GitForesight foresight(rulebook_, *ledger, appraiser, no_processes);
    if (by_guardrail && foresight.lifts_guardrail(*git, launch)) {
      result.verdict = Outcome::kAllowed;
      cite(result, policy_.git.ask_before_loss ? "git.ask_before_loss" : "budget.free_git");
      result.note = "As things stand, it would discard nothing that git could not give back.";
    }
    heed(result, foresight.review(launch));
  }

  // A guard's refusal matters only if nothing has refused yet.
  void heed(Explanation& result, const std::optional<Refusal>& refusal) const {
    if (!refusal || result.verdict != Outcome::kAllowed) return;
    result.verdict = refusal->ask ? Outcome::kHeld : Outcome::kDenied;
    cite(result, name_for(refusal->rule));
    result.note = refusal->reason + (refusal->ask ? "" : " " + refusal->advice);
  }

  const std::string& directory_;
  const Policy& policy_;
  const Rulebook rulebook_;
  const Image& image_ = rulebook_.current().image;
  Triggers triggers_;
};

}  // namespace

bool is_command_line(const std::string& target) {
  return target.find(' ') != std::string::npos && access(target.c_str(), F_OK) != 0;
}

std::vector<Explanation> explain(const Policy& policy, const std::string& directory,
                                 const std::string& action, const std::vector<std::string>& targets) {
  const std::vector<std::string> actions = {"read", "write", "delete", "exec", "connect", "request"};
  if (std::find(actions.begin(), actions.end(), action) == actions.end()) {
    throw Error((action.empty() ? "name an action" : "unknown action " + in_quotes(action)) +
                suggestion(action, actions));
  }
  if (targets.empty() || targets[0].empty())
    throw Error("name something to " + action + "; see `berm policy explain --help`");
  const Explainer explainer(policy, directory);
  if (action == "request") return {explainer.request(targets)};
  if (action == "exec" && !is_command_line(targets[0])) return {explainer.exec(targets)};
  std::vector<Explanation> all;
  all.reserve(targets.size());
  for (const std::string& target : targets) {
    all.push_back(action == "exec"      ? explainer.exec(words_of(target))
                  : action == "connect" ? explainer.connect(target)
                                        : explainer.path(action, target));
  }
  return all;
}

std::string explanation_text(const Explanation& explanation, const Policy& policy, bool colour) {
  std::string verdict = name_for(explanation.verdict);
  if (colour) {
    const char* code = explanation.verdict == Outcome::kAllowed ? "32"
                       : explanation.verdict == Outcome::kHeld  ? "33"
                                                                : "31";
    verdict = std::string("\033[") + code + "m" + verdict + "\033[0m";
  }
  std::string text = explanation.action + " ";
  text +=
      explanation.path_class ? short_path(explanation.target, escaped(policy.workspace)) : explanation.target;
  text += ": " + verdict;
  if (explanation.path_class && explanation.verdict == Outcome::kAllowed && explanation.action != "read") {
    text += std::string(" (") + name_for(*explanation.path_class) + ")";
  }
  if (explanation.price) {
    text += "\n  price     " + price_text(*explanation.price, policy.limits);
    text += "\n  because   " + explanation.price->reason;
  }
  text += "\n  rule      " + (explanation.key.empty() ? "none applies" : explanation.key);
  if (!explanation.entry.empty()) text += " " + in_quotes(explanation.entry);
  if (explanation.origin) text += "\n  from      " + escaped(explanation.origin->where());
  text += std::string("\n  strength  ") + name_for(explanation.strength);
  return explanation.note.empty() ? text : text + "\n  note      " + explanation.note;
}

}  // namespace berm
