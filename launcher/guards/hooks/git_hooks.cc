#include "launcher/guards/hooks/git_hooks.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "launcher/base/processes/process.h"
#include "launcher/guards/commands/programs.h"
#include "policy/commands/grammar.h"
#include "policy/compile/complaint.h"
#include "policy/engine/matcher.h"
#include "policy/git/config.h"
#include "policy/support/clock.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr std::string_view kCheckouts =
    "checkout|checkout-index|switch|restore|reset|read-tree|merge|merge-recursive|rebase|pull|stash|"
    "cherry-pick|revert|bisect|sparse-checkout|worktree|clone";

// Where `git init` and `git clone` may have copied a hook from.
std::vector<std::string> templates_of(const Program& git, std::string_view name, const Image& image) {
  const std::string none = "/nonexistent";
  std::vector<std::string> directories = {
      git_config_path(GitConfig({none, none, none}).get("init.templatedir").value_or(none), "/"),
      environment_value("GIT_TEMPLATE_DIR"),
      join_path(parent_of(parent_of(git.file)), "share/git-core/templates")};
  for (size_t i = 1; i < git.argv.size(); ++i) {
    if (git.argv[i - 1] == "--template") directories.push_back(git.argv[i]);
    if (git.argv[i].starts_with("--template="))
      directories.push_back(git.argv[i].substr(git.argv[i].find('=') + 1));
  }
  std::erase_if(directories, [](const std::string& directory) { return !directory.starts_with('/'); });
  for (std::string& directory : directories) directory = join_path(directory, name);
  std::erase_if(directories, [&](const std::string& file) { return !is_beyond_reach(image, file); });
  return directories;
}

bool is_unchanged_since(const std::string& path, uint64_t time_ns) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && static_cast<uint64_t>(status.st_ctim.tv_sec) * kSecond +
                                                      static_cast<uint64_t>(status.st_ctim.tv_nsec) <
                                                  time_ns;
}

}  // namespace

GitHooks::GitHooks(const Rulebook& rulebook, ProcessTable& processes, uint64_t started_ns)
    : rulebook_(rulebook),
      processes_(processes),
      started_ns_(started_ns),
      places_(rulebook.current().policy.workspace) {}

void GitHooks::annotate(Action& action, Caller& /*caller*/) {
  for (Target* end : {&action.target, &action.destination}) {
    if (end->match.path_class == PathClass::kScratch && places_.is_in_own_root(end->path) &&
        is_recorded(match_path(rulebook_.current().image, end->path).path_class)) {
      end->match.path_class = PathClass::kUncounted;
    }
  }
}

// A rule of the user's own that names the hook or its directory is their answer already.
bool GitHooks::is_granted(std::string_view path, std::string_view root) const {
  const auto& [policy, image] = rulebook_.current();
  const Match match = match_path(image, path);
  if (match.rule == kNoRule) return false;
  const PathRule& rule = policy.filesystem.rules[match.rule];
  return !rule.origin.preset && is_changeable(rule.path_class) && is_within(rule.base, root);
}

bool GitHooks::was_approved(std::string_view path) {
  const std::lock_guard lock(mutex_);
  return approved_paths_.contains(path);
}

std::optional<Refusal> GitHooks::question(const Change& change, std::string_view path, std::string_view root,
                                          const std::string& deed) {
  if (is_granted(path, root)) return std::nullopt;
  const std::lock_guard lock(mutex_);
  sequels_[change.id].approved = path;
  // An installer writes several files, and then makes them executable.
  const ProcessFacts process = change.caller.process.value_or(ProcessFacts{});
  if (approved_processes_.contains(process.id) || approved_commands_.contains(process.command))
    return std::nullopt;
  return Refusal{.rule = RuleKey::kGitHooks,
                 .reason = "git.hooks needs a person's approval for a command that " + deed +
                           ", since git runs hooks outside berm too.",
                 .advice = "The hooks are as they were; say so, or ask the user to run the command.",
                 .mend = Allowance{Allowance::Kind::kUnasked, std::string(path)},
                 .ask = true};
}

bool GitHooks::admits_writer(const Change& change, const std::string& path,
                             const std::optional<Place>& place) {
  const auto program = processes_.program_of(change.caller.pid);
  const Image& image = rulebook_.current().image;
  const std::string git = running_git_subcommand(image, program.get()).value_or("");
  const ProcessFacts process = change.caller.process.value_or(ProcessFacts{});
  HookWatch::Terms terms{.event = {.pid = change.caller.pid,
                                   .program = process.name,
                                   .command = process.command,
                                   .action = Act::kWrite}};
  if (place && !place->in_git_directory && is_among(git, kCheckouts)) {
    terms.is_checkout = true;
  } else if (is_among(git, "init|clone")) {
    const std::string_view top = place ? parent_of(place->root) : parent_of(parent_of(path));
    terms.models = templates_of(*program, relative_to(path, top), image);
  } else if (place && git != "lfs") {
    // pre-commit and lint-staged check a file out, and later apply what was not staged.
    const bool returns_edits = git == "apply" && watch_.watches(path);
    const bool may_be_husky = program && name_of(parent_of(path)) == "_" &&
                              is_among(name_of(program->file), "node|nodejs|bun|bun.exe|deno");
    if (!returns_edits && !may_be_husky) return false;
  }
  // What a person has approved comes and goes with its branch.
  if (!was_approved(path) || !terms.is_checkout) watch_.expect(path, std::move(terms));
  return true;
}

std::optional<Refusal> GitHooks::review_file(const Change& change, const std::string& path) {
  const Action& action = change.action;
  const std::string_view name = name_of(path);
  if (is_inert(name)) return std::nullopt;
  const bool is_hook = is_hook_name(name);
  if (action.op == Op::kMetadata &&
      (action.sets_times || !is_hook || access(path.c_str(), X_OK) == 0 || was_approved(path))) {
    return std::nullopt;
  }
  const auto place = places_.around(path);
  // A bare repository gets its hooks before it looks like one.
  if (!place && (!is_hook || name_of(parent_of(path)) != "hooks")) return std::nullopt;
  if (place && is_granted(path, place->root)) return std::nullopt;
  if (admits_writer(change, path, place) || !place) return std::nullopt;
  return question(change, path, place->root, "installs or changes a hook");
}

// The hooks in a work tree are priced like its other files, and those of a clone go with it.
std::optional<Refusal> GitHooks::review_departure(const Change& change) {
  const Target& target = change.action.target;
  const auto place = is_inert(name_of(target.path)) ? std::nullopt : places_.around(target.path);
  if (!place) return std::nullopt;
  if (change.action.op == Op::kLink) return question(change, target.path, place->root, "links to a hook");
  if (target.kind != FileKind::kDirectory && !place->in_git_directory) {
    admits_writer(change, std::string(target.path), place);  // git removes a file before it writes it
    return std::nullopt;
  }
  const bool is_empty = target.kind == FileKind::kDirectory && !has_hooks(std::string(target.path));
  if (!place->is_own || !place->in_git_directory || is_empty) return std::nullopt;
  return question(change, target.path, place->root, "removes a hook");
}

// A directory or a symlink that comes to stand at, or above, a place of hooks brings its own. `from` is empty
// for a symlink.
std::optional<Refusal> GitHooks::review_arrival(const Change& change, std::string_view from,
                                                std::string_view to) {
  std::set<std::string> reached = places_.own_roots();
  std::erase_if(reached, [&](const std::string& root) { return !is_within(root, to) || root == to; });
  if (!from.empty()) reached.insert({std::string(to), join_path(to, "hooks")});
  for (const std::string& path : reached) {
    const auto place = places_.around(path);
    if (!place) continue;
    const std::string source = std::string(from) + path.substr(to.size());
    if (!from.empty()) {
      const auto scripts = scripts_in(source);
      const auto origin = places_.around(source);
      // `git submodule absorbgitdirs` moves a repository whose hooks were guarded where it stood.
      if ((scripts && scripts->empty()) || (origin && origin->in_git_directory && !place->is_own)) continue;
    }
    return question(change, path, place->root, "brings in a directory of hooks");
  }
  return std::nullopt;
}

std::optional<Refusal> GitHooks::review(Change& change) {
  const Action& action = change.action;
  const Target& target = action.target;
  const auto arrives = [&](FileKind kind, std::string_view from, std::string_view to) {
    if (kind == FileKind::kDirectory) return from.empty() ? std::nullopt : review_arrival(change, from, to);
    auto refusal = kind == FileKind::kSymlink ? review_arrival(change, "", to) : std::nullopt;
    return refusal ? refusal : review_file(change, std::string(to));
  };
  if (action.op == Op::kDelete) return review_departure(change);
  if (action.op == Op::kCreate) return arrives(action.makes, "", target.path);
  if (!has_destination(action.op))
    return target.kind == FileKind::kDirectory ? std::nullopt : review_file(change, std::string(target.path));
  if (auto refusal = arrives(target.kind, target.path, action.destination.path)) return refusal;
  return action.op == Op::kExchange ? arrives(action.destination.kind, action.destination.path, target.path)
                                    : review_departure(change);
}

bool GitHooks::has_only_the_projects_hooks(const std::string& root) const {
  const auto scripts = scripts_in(root);
  return scripts && (has_hooks(root) || name_of(root) == ".husky") &&
         std::ranges::all_of(*scripts, [&](const std::string& path) {
           const auto file = read_hook(path);
           return !file || is_unchanged_since(path, started_ns_) || is_stock_hook(path, *file) ||
                  was_in_git(path, *file, started_ns_);
         });
}

std::optional<Refusal> GitHooks::review_setting(const Change& change, std::string_view git_directory,
                                                const std::string& value) {
  const auto& [policy, image] = rulebook_.current();
  if (value.empty()) {
    const std::string hooks = join_path(git_directory, "hooks");
    return question(change, hooks, hooks, "unsets core.hooksPath");
  }
  // A package's install script sets it from within the work tree, which may be a linked one.
  const auto layout =
      find_git_layout(read_link(proc_path(change.caller.pid, "cwd")).value_or(policy.workspace));
  const bool is_its_own = layout && (layout->common_dir == git_directory || layout->git_dir == git_directory);
  const std::string top = is_its_own ? layout->work_tree : std::string(parent_of(git_directory));
  const std::string root = hooks_root(real_path(git_config_path(value, top)));
  const bool is_beneath = is_within(root, top) && root != top;
  if (is_beneath) {
    const std::lock_guard lock(mutex_);
    sequels_[change.id].root = root;
  }
  // The setting holds for every work tree of the repository.
  const bool is_shared = is_its_own && layout->git_dir != layout->common_dir;
  const bool is_plain = is_its_own && is_beneath && is_recorded(match_path(image, root).path_class);
  if (is_plain && has_only_the_projects_hooks(root) &&
      (!is_shared ||
       has_only_the_projects_hooks(join_path(parent_of(layout->common_dir), relative_to(root, top))))) {
    return std::nullopt;
  }
  return question(change, root, root, "sets core.hooksPath to " + in_quotes(value));
}

void GitHooks::finished(const Change& change, const Event& event) {
  const Action& action = change.action;
  Sequel sequel;
  {
    const std::lock_guard lock(mutex_);
    if (auto entry = sequels_.extract(change.id)) sequel = std::move(entry.mapped());
    if (event.error != 0) return;
    if (!sequel.approved.empty()) {
      approved_paths_.insert(sequel.approved);
      if (const auto& process = change.caller.process; process && process->id != 0) {
        approved_processes_.insert(process->id);
        if (process->command != 0) approved_commands_.insert(process->command);
      }
    }
  }
  if (!sequel.approved.empty()) watch_.forget(sequel.approved);
  if (!sequel.root.empty()) {
    watch_.forget(sequel.root);
    places_.add(sequel.root);
  }
  if (action.op == Op::kRename && action.target.kind == FileKind::kDirectory)
    watch_.directory_moved(action.target.path, action.destination.path);
  watch_.written(has_destination(action.op) ? action.destination.path : action.target.path);
}

}  // namespace berm
