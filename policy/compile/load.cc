#include "policy/compile/load.h"

#include <algorithm>
#include <span>
#include <utility>

#include "policy/allowances/apply.h"
#include "policy/allowances/store.h"
#include "policy/commands/command_rules.h"
#include "policy/compile/complaint.h"
#include "policy/compile/expand.h"
#include "policy/compile/git_rules.h"
#include "policy/compile/home_rules.h"
#include "policy/compile/layers.h"
#include "policy/compile/merge.h"
#include "policy/compile/named_programs.h"
#include "policy/compile/path_rules.h"
#include "policy/compile/request_data.h"
#include "policy/compile/trust.h"
#include "policy/network/host_rules.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// What `berm allow --set` remembers comes after the command line's own settings.
Layers layers_with(PolicyRequest request, const std::vector<Allowance>& allowances) {
  const size_t given = request.settings.size();
  for (const Allowance& allowance : allowances) {
    if (allowance.kind == Allowance::Kind::kSet) request.settings.push_back(allowance.value);
  }
  Layers layers = gather_layers(request);
  for (Layer& layer : std::span(layers.all).last(request.settings.size() - given))
    layer.origin.file = std::string(kAllowanceOrigin) + " --set";
  return layers;
}

void resolve_sockets(Draft& draft, PathRuleBuilder& builder) {
  for (Rule& rule : std::exchange(draft.network.sockets, {})) {
    if (!rule.text.starts_with('@')) {
      const auto path = builder.resolved({.text = rule.text, .origin = rule.origin}, true);
      if (!path) continue;
      rule.text = path->glob.empty() && !rule.text.ends_with("**")
                      ? path->base
                      : join_path(path->base, path->glob.empty() ? "**" : path->glob);
    }
    if (const auto problem = socket_rule_problem(rule.text)) {
      fail_at(rule.origin, "bad entry " + in_quotes(rule.text) + " in network.sockets: " + *problem);
    }
    draft.network.sockets.push_back(std::move(rule));
  }
}

void resolve_approval(Draft& draft, PathRuleBuilder& builder) {
  const std::vector<std::string> kinds = {"delete",   "overwrite",  "connect",        "exec",
                                          "purchase", "send_email", "form_submission"};
  for (Rule& rule : std::exchange(draft.approval.ask, {})) {
    if (std::find(kinds.begin(), kinds.end(), rule.text) != kinds.end()) {
      draft.approval.ask.push_back(std::move(rule));
      continue;
    }
    auto path = builder.resolved({PathClass::kGuarded, "", "", 0, rule.text, rule.origin}, false);
    if (!path) continue;
    if (rule.text.find_first_of("/.*?~$") == std::string::npos &&
        !builder.resolver().resolve(path->base).exists) {
      fail_at(rule.origin, in_quotes(rule.text) + " in approval.ask is neither an existing path (write ./" +
                               escaped(rule.text) + " for one to come) nor a kind of action" +
                               suggestion(rule.text, kinds));
    }
    draft.approval.paths.push_back(std::move(*path));
  }
  if (draft.approval.command.empty()) return;
  const Origin& origin = draft.origins.at("approval.command");
  std::string& program = draft.approval.command[0];
  program = expand_or_fail(program, origin);
  if (!program.starts_with('/')) {
    fail_at(origin, "approval.command is a list that starts with a program's absolute path, not " +
                        in_quotes(program));
  }
}

void check_whole_commands(const Draft& draft) {
  if (!draft.budget.whole_commands || draft.undo.enabled) return;
  fail_at(draft.origins.at("undo.enabled"), "budget.whole_commands (" +
                                                escaped(draft.origins.at("budget.whole_commands").where()) +
                                                ") needs undo.enabled; set both to false, or neither");
}

void resolve_audit_file(Draft& draft) {
  std::string& file = draft.audit.file;
  if (file.empty()) return;
  file = expand_or_fail(file, draft.origins.at("audit.file"));
  if (!file.starts_with('/')) file = join_path(draft.workspace, file);
}

void add_locked_rules(const PolicyRequest& request, const Layers& layers, Draft& draft,
                      PathRuleBuilder& builder) {
  const Origin origin{.file = "berm", .layer = static_cast<int>(layers.all.size()) + 1};
  const auto lock = [&](PathClass path_class, const std::string& path) {
    if (!path.empty()) builder.add({path_class, "", "", kRuleLocked, path, origin}, path);
  };
  lock(PathClass::kDeny, request.state_directory);
  resolve_tokens(draft, builder, origin);
  for (const std::string& file : request.own_files) lock(PathClass::kReadOnly, file);
  lock(PathClass::kReadOnly, user_policy_file());
  if (!is_within(draft.audit.file, "/dev") && !is_within(draft.audit.file, "/proc")) {
    lock(PathClass::kReadOnly, draft.audit.file);
  }
  for (const Layer& layer : layers.all) {
    if (!layer.needs_trust && layer.path != user_policy_file()) lock(PathClass::kReadOnly, layer.path);
  }
}

void warn_of_idle_exceptions(Draft& draft) {
  const auto warn = [&](const Rule& rule, const std::string& section) {
    draft.warnings.push_back(
        complaint(rule.origin, in_quotes(rule.text) + " in " + section +
                                   ".allow is an exception to nothing. To refuse everything else, use " +
                                   section + ".only"));
  };
  std::optional<HostRules> hosts;
  for (const Rule& rule : draft.network.allow) {
    if (rule.origin.preset) continue;
    if (!hosts) hosts.emplace(draft.network);
    if (!hosts->excepts_anything(rule)) warn(rule, "network");
  }
  for (const Rule& rule : draft.commands.allow) {
    if (draft.git.ask_before_loss && rule.text.starts_with("git")) continue;
    if (!rule.origin.preset && !command_allow_excepts(draft.commands, rule)) warn(rule, "commands");
  }
}

void check_trust(const PolicyRequest& request, const Layers& layers, const TrustRecord& record,
                 std::vector<std::string> parts, Draft& draft) {
  if (!layers.from_workspace) {
    if (record.exists()) {
      draft.warnings.push_back("this workspace had a trusted berm.yaml, which is gone; using " +
                               escaped(layers.name) + ". `berm trust --forget` ends this warning");
    }
    return;
  }
  for (const Layer& layer : layers.all) {
    if (layer.needs_trust) parts.push_back(layer.content);
  }
  if (request.if_untrusted == IfUntrusted::kTrust) return record.accept(parts);
  using Standing = TrustRecord::Standing;
  const Standing standing = record.standing(parts);
  if (standing == Standing::kTrusted) return;
  const std::string file = escaped(join_path(request.workspace, kPolicyFileName));
  const std::string text =
      standing == Standing::kUnreadable
          ? "cannot tell whether " + file + " is trusted, because berm's state cannot be read from here"
          : file +
                (standing == Standing::kNew ? " is not trusted yet"
                                            : " is not trusted: it, or something it refers to, has changed") +
                ". Read it (`berm policy show` prints what it grants), then run `berm trust`";
  if (request.if_untrusted == IfUntrusted::kStop) throw Error(text);
  draft.warnings.push_back(text);
}

}  // namespace

Policy load_policy(const PolicyRequest& request) {
  if (!request.state_directory.empty() && is_within(request.workspace, request.state_directory)) {
    throw Error("the workspace " + escaped(request.workspace) +
                " lies in berm's state directory; choose another");
  }
  const std::optional<GitLayout> repository = find_git_layout(request.workspace);
  std::vector<Allowance> allowances;
  if (!request.state_directory.empty())
    allowances = AllowanceStore(request.state_directory, request.workspace, repository).read();
  const Layers layers = layers_with(request, allowances);
  Draft draft;
  draft.workspace = request.workspace;
  draft.name = layers.name;
  draft.agent = layers.agent;
  draft.warnings = layers.warnings;
  merge_layers(layers.all, draft);
  for (const Rule& warning : draft.preset.warning) draft.warnings.push_back(warning.text);

  const std::vector<PathRule> home_rules = take_home_rules(draft);
  PathRuleBuilder builder(draft);
  add_home_rules(home_rules, draft, builder);
  builder.finish_grants();
  protect_named_programs(draft, builder);
  add_git_rules(draft, repository, builder);
  resolve_sockets(draft, builder);
  resolve_approval(draft, builder);
  add_request_data(draft);
  resolve_audit_file(draft);
  check_whole_commands(draft);
  add_locked_rules(request, layers, draft, builder);
  warn_of_idle_exceptions(draft);
  if (request.file.empty()) {
    const TrustRecord record(request.state_directory, request.workspace, repository);
    check_trust(request, layers, record, builder.granted_links(), draft);
  }
  if (!allowances.empty()) draft.name += " + " + std::string(kAllowanceOrigin);
  apply_allowances(draft, std::move(allowances));
  return std::move(static_cast<Policy&>(draft));
}

}  // namespace berm
