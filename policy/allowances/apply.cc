#include "policy/allowances/apply.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "policy/engine/matcher.h"
#include "policy/image/compiled_image.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

using Kind = Allowance::Kind;

// Locks, SQLite's journals, and the names under which a new version is written.
constexpr std::string_view kCompanions[] = {".lock", "-journal", "-wal", "-shm", ".tmp", ".new", "~"};

Origin allowance_origin() {
  constexpr int kAfterEveryFile = 1 << 20;
  return {.file = std::string(kAllowanceOrigin), .layer = kAfterEveryFile};
}

void add_path(Policy& policy, PathClass path_class, const std::string& path, uint8_t flags = 0) {
  policy.filesystem.rules.push_back({path_class, path, "", flags, path, allowance_origin()});
}

// To let a run work in another repository is not to let it leave programs there that git starts later.
void protect_hooks(Policy& policy, const std::string& directory) {
  for (const std::string& git : {directory, join_path(directory, ".git")}) {
    const Allowance hooks{Kind::kWrite, join_path(git, "hooks")};
    if (access(join_path(git, "HEAD").c_str(), F_OK) == 0 &&
        std::ranges::count(policy.allowances, hooks) == 0)
      add_path(policy, PathClass::kReadOnly, hooks.value);
  }
}

// Outside the workspace a tool's new files are no loss, so they are not counted.
void add_write(Policy& policy, const Image& before, const std::string& path) {
  if (is_changeable(match_path(before, path).path_class)) return;
  const bool is_system = is_within(path, "/proc") || is_within(path, "/sys");
  const PathClass path_class = is_system                           ? PathClass::kScratch
                               : is_within(path, policy.workspace) ? PathClass::kGuarded
                                                                   : PathClass::kLenient;
  add_path(policy, path_class, path);
  for (std::string parent(parent_of(path)); access(parent.c_str(), F_OK) != 0 && errno == ENOENT;
       parent.resize(parent_of(parent).size())) {
    const PathClass own = match_path(before, parent).path_class;
    if (!is_changeable(own)) add_path(policy, own, parent, kRuleMayMakeDirectory);
  }
  struct stat status {};
  if (lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) return protect_hooks(policy, path);
  for (const std::string_view suffix : kCompanions) {
    const std::string companion = path + std::string(suffix);
    if (!is_changeable(match_path(before, companion).path_class)) add_path(policy, path_class, companion);
  }
}

void add_read(Policy& policy, const Image& before, const std::string& path) {
  if (match_path(before, path).path_class == PathClass::kDeny) add_path(policy, PathClass::kReadOnly, path);
}

void add_paths(Policy& policy, Kind kind, void (*add)(Policy&, const Image&, const std::string&)) {
  std::optional<CompiledImage> before;
  for (const Allowance& allowance : policy.allowances) {
    if (allowance.kind != kind) continue;
    if (!before) before.emplace(policy);
    add(policy, before->get(), allowance.value);
  }
}

}  // namespace

void apply_allowances(Policy& policy, std::vector<Allowance> allowances) {
  const auto drop = [](auto& rules) {
    std::erase_if(rules, [](const auto& rule) { return rule.origin.file == kAllowanceOrigin; });
  };
  drop(policy.filesystem.rules);
  drop(policy.network.allow);
  drop(policy.network.sockets);
  drop(policy.commands.allow);
  policy.allowances = std::move(allowances);

  add_paths(policy, Kind::kWrite, add_write);
  add_paths(policy, Kind::kRead, add_read);
  for (const auto& [kind, value] : policy.allowances) {
    const Rule rule{.text = value, .origin = allowance_origin()};
    if (kind == Kind::kHost) policy.network.allow.push_back(rule);
    if (kind == Kind::kCommand) policy.commands.allow.push_back(rule);
    // An earlier run may have put a symlink in a socket's place.
    if (kind == Kind::kSocket && !policy.network.dry_run &&
        (value.starts_with('@') || real_path(value) == value))
      policy.network.sockets.push_back(rule);
  }
}

std::string_view main_file_of(std::string_view path) {
  for (const std::string_view suffix : kCompanions) {
    if (name_of(path).size() > suffix.size() && path.ends_with(suffix))
      return path.substr(0, path.size() - suffix.size());
  }
  return path;
}

}  // namespace berm
