#include "launcher/guards/hooks/hook_watch.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "launcher/base/printing/diagnostics.h"
#include "policy/git/plain_file.h"
#include "policy/support/clock.h"
#include "policy/support/fd.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// Through a descriptor of its directory, since the run may be swapping that for a symlink.
bool put_back(const std::string& path, const std::optional<HookFile>& before) {
  const std::string parent(parent_of(path));
  const Fd directory(open(parent.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!directory || read_link(descriptor_path(directory.get())) != parent) return false;
  const std::string name(name_of(path));
  if (unlinkat(directory.get(), name.c_str(), 0) != 0) return false;
  if (!before || !before->content) return true;
  if (S_ISLNK(before->mode)) return symlinkat(before->content->c_str(), directory.get(), name.c_str()) == 0;
  const Fd file(openat(directory.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  return file && write_all(file.get(), *before->content) && fchmod(file.get(), before->mode & 0777) == 0;
}

}  // namespace

void HookWatch::expect(const std::string& path, Terms terms) {
  const std::lock_guard lock(mutex_);
  const auto [entry, added] = watched_.try_emplace(path);
  if (added) entry->second.before = read_hook(path);
  entry->second.terms = std::move(terms);
}

void HookWatch::written(std::string_view path) {
  const std::lock_guard lock(mutex_);
  const auto entry = watched_.find(path);
  if (entry != watched_.end() && entry->second.due_since_ns == 0) entry->second.due_since_ns = monotonic_ns();
}

bool HookWatch::watches(std::string_view path) {
  const std::lock_guard lock(mutex_);
  return watched_.contains(path);
}

void HookWatch::forget(std::string_view path) {
  const std::lock_guard lock(mutex_);
  std::erase_if(watched_, [&](const auto& entry) { return is_within(entry.first, path); });
}

void HookWatch::directory_moved(std::string_view from, std::string_view to) {
  const std::lock_guard lock(mutex_);
  std::map<std::string, Watched, std::less<>> moved;
  std::erase_if(watched_, [&](const auto& entry) {
    if (!is_within(entry.first, from)) return false;
    moved.emplace(std::string(to) + entry.first.substr(from.size()), entry.second);
    return true;
  });
  for (auto& [path, watched] : moved) watched_.insert_or_assign(path, std::move(watched));
}

bool HookWatch::is_known(const std::string& path, const Watched& watched, const HookFile& file) const {
  const auto is_copy_of = [&](const std::string& model) { return file.has_content_of(read_hook(model)); };
  return file.has_content_of(watched.before) || file.has_content_of(watched.reported) ||
         is_stock_hook(path, file) || std::ranges::any_of(watched.terms.models, is_copy_of) ||
         (watched.terms.is_checkout && was_in_git(path, file, started_ns_));
}

void HookWatch::object_to(Gate& gate, const std::string& path, Watched& watched, const HookFile& file) {
  if (!watched.terms.is_checkout && !gate.observes() && put_back(path, watched.before)) {
    Event event = watched.terms.event;
    event.path = path;
    const Refusal refusal{
        .rule = RuleKey::kGitHooks,
        .reason = "git.hooks took it back: it is not a hook that berm knows " + escaped(event.program) +
                  " to write, and git would run it outside berm.",
        .advice = "It is not installed. Copy it into place with `cp`, which asks the user."};
    write_all(STDERR_FILENO, gate.refuse(std::move(event), refusal).line);
    return;
  }
  watched.reported = file;
  log_warning("the git hook " + escaped(relative_to(path, gate.rules().policy.workspace)) +
              " has content that is new in this run; read it before you use git there outside berm");
}

void HookWatch::check(Gate& gate, bool at_end) {
  constexpr uint64_t kLongestWrite = 2 * kSecond;
  const std::lock_guard lock(mutex_);
  for (auto& [path, watched] : watched_) {
    if (watched.due_since_ns == 0 && !at_end) continue;
    const Fd opened = open_plain_file(path, O_NOFOLLOW);
    const bool is_unfinished = opened && is_open_for_writing(opened.get());
    if (is_unfinished && !at_end && monotonic_ns() - watched.due_since_ns < kLongestWrite) continue;
    if (!is_unfinished) watched.due_since_ns = 0;
    const auto file = read_hook(path);
    if (file && !is_known(path, watched, *file) && places_.around(path))
      object_to(gate, path, watched, *file);
  }
}

}  // namespace berm
