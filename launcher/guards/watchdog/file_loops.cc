#include "launcher/guards/watchdog/file_loops.h"

#include <algorithm>

#include "policy/support/clock.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMaxFiles = 4096;
constexpr size_t kMaxContents = 64;
// Over a long run, taking out a debugging line now and then is not a loop.
constexpr uint64_t kRevertMemory = 30 * 60 * kSecond;

// No model reverts a file this fast. It is a program's working file, and its reverts are no longer counted.
constexpr size_t kChurnReverts = 8;
constexpr uint64_t kChurnPeriod = 20 * kSecond;

// Some editors start a save by renaming the file to its backup.
bool makes_backup(const Action& action) {
  if (action.op != Op::kRename || !action.destination.path.starts_with(action.target.path)) return false;
  const std::string_view suffix = action.destination.path.substr(action.target.path.size());
  return suffix == "~" || suffix == ".bak" || suffix == ".orig" || suffix == ".old";
}

void forget_older(std::vector<uint64_t>& times, uint64_t now, uint64_t age) {
  times.erase(times.begin(),
              std::find_if(times.begin(), times.end(), [&](uint64_t at) { return now - at < age; }));
}

}  // namespace

bool FileLoops::History::continued_by(const Author& author, const Action& action) const {
  if (author.command != 0) {
    return author.command == editor.command && author.commands_started == editor.commands_started;
  }
  // A save in place may end by cutting the file to its new length.
  return unread && author.pid == editor.pid && action.op == Op::kWrite && action.length > 0;
}

FileLoops::FileLoops(const Policy::Watchdog& limits, Fingerprint fingerprint, Trips& trips)
    : limits_(limits), fingerprint_(std::move(fingerprint)), trips_(trips) {}

// The end of an action whose content is replaced or taken away; null if a file only changes its name.
const Target* FileLoops::edited_file(const Action& action) const {
  if (!is_edit(action)) return nullptr;
  if (!has_destination(action.op) || makes_backup(action)) return &action.target;
  const Target& file = action.destination;
  const bool saves =
      file.exists() || files_.contains(file.path) || action.op == Op::kLink || !is_guarded(action.target);
  return saves && is_guarded(file) ? &file : nullptr;
}

std::optional<Refusal> FileLoops::review(const Action& action, const Author& author,
                                         const std::function<bool()>& by_git, uint64_t now) {
  const Target* file = enabled() ? edited_file(action) : nullptr;
  if (file == nullptr) return std::nullopt;
  const auto known = files_.find(file->path);
  if (known == files_.end()) {
    if (!file->exists() || action.op == Op::kDelete || by_git()) return std::nullopt;
  } else {
    // An older file may not be deleted either: the save that would make it again would be refused.
    if (known->second.continued_by(author, action) || (action.op == Op::kDelete && known->second.made)) {
      return std::nullopt;
    }
    if (by_git()) {
      if (known->second.unread) read_content(known->second, *file);
      return std::nullopt;
    }
  }
  History& history = history_of(file->path, now);
  if (now >= history.blocked_until) {
    read_content(history, *file);
    history.trip = find_loop(history, now);
    if (!history.trip) return std::nullopt;
    history.trip->path = file->path;
    history.blocked_until = later(now, limits_.cooldown_ns);
    history.reverts.clear();
    history.edits.clear();
    trips_.push_back(*history.trip);
  }
  return history.trip->refusal("It can be edited again in " + wait_text(history.blocked_until - now) +
                               ". Read the error afresh and look for its cause in another file, or tell the "
                               "user what you have tried.");
}

void FileLoops::changed(const Action& action, const Author& author, bool by_git, uint64_t now) {
  if (!enabled() || makes_backup(action)) return;
  if (action.op == Op::kRename && action.target.kind == FileKind::kDirectory) {
    move_directory(action.target.path, action.destination.path);
    return;
  }
  const Target* file = edited_file(action);
  const auto source = files_.find(action.target.path);
  if (action.op == Op::kDelete) {
    if (source == files_.end() || !source->second.made) return;
    source->second.contents.clear();
    if (source->second.edit_count <= 1) files_.erase(source);  // a lock file comes and goes unedited
    return;
  }
  if (action.op == Op::kRename && source != files_.end()) {
    auto moved = files_.extract(source);
    moved.key() = action.destination.path;
    if (file == nullptr) files_.insert(std::move(moved));
  }
  if (file == nullptr || by_git) return;
  const bool is_new = !file->exists() && !files_.contains(file->path);
  History& history = history_of(file->path, now);
  history.made |= is_new;
  if (!history.continued_by(author, action)) {
    if (limits_.edits_per_file.limited()) history.edits.push_back(now);
    ++history.edit_count;
  }
  history.editor = author;
  history.edited_at = now;
  history.unread = true;
}

void FileLoops::forgive_reverts() {
  for (auto& [path, history] : files_) {
    history.reverts.clear();
    history.contents.clear();
  }
}

FileLoops::History& FileLoops::history_of(std::string_view path, uint64_t now) {
  if (const auto known = files_.find(path); known != files_.end()) return known->second;
  if (files_.size() >= kMaxFiles) {
    std::erase_if(files_, [](const auto& each) { return each.second.edit_count <= 1 && !each.second.trip; });
    if (files_.size() > kMaxFiles / 2) {
      std::erase_if(files_, [now](const auto& each) { return now >= each.second.blocked_until; });
    }
  }
  return files_[std::string(path)];
}

void FileLoops::read_content(History& history, const Target& file) {
  history.unread = false;
  if (limits_.reverts == kUnlimited || history.churned || file.kind != FileKind::kFile) return;
  const std::optional<uint64_t> content = fingerprint_(file);
  std::vector<uint64_t>& contents = history.contents;
  if (!content || (!contents.empty() && contents.back() == *content)) return;
  if (std::erase(contents, *content) != 0) history.reverts.push_back(history.edited_at);
  if (contents.size() >= kMaxContents) contents.erase(contents.begin());
  contents.push_back(*content);
  const std::vector<uint64_t>& reverts = history.reverts;
  history.churned =
      reverts.size() > kChurnReverts && reverts.back() - reverts.rbegin()[kChurnReverts] < kChurnPeriod;
}

std::optional<Trip> FileLoops::find_loop(History& history, uint64_t now) const {
  const Rate& edits = limits_.edits_per_file;
  forget_older(history.reverts, now, kRevertMemory);
  forget_older(history.edits, now, edits.period_ns);
  if (!history.churned && !history.reverts.empty() && history.reverts.size() >= limits_.reverts) {
    return Trip{RuleKey::kReverts,
                "this file has gone back to an earlier content " + counted(history.reverts.size(), "time")};
  }
  if (history.edits.size() >= edits.count) {
    return Trip{RuleKey::kEditsPerFile, "this file was edited " + counted(history.edits.size(), "time") +
                                            " within " + wait_text(edits.period_ns)};
  }
  return std::nullopt;
}

void FileLoops::move_directory(std::string_view from, std::string_view to) {
  const std::string prefix = join_path(from, "");
  for (auto at = files_.lower_bound(prefix); at != files_.end() && at->first.starts_with(prefix);) {
    auto moved = files_.extract(at++);
    moved.key() = join_path(to, moved.key().substr(prefix.size()));
    files_.erase(moved.key());
    files_.insert(std::move(moved));
  }
}

}  // namespace berm
