#include "launcher/records/journal/history.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {

History::History(const RunRecord& run, Purpose purpose, Damaged damaged)
    : workspace_(run.damaged ? "" : present_workspace(run)) {
  if (!run.undoable) throw Error("run " + escaped(run.id) + " kept no old versions: undo.enabled was false");
  add(run, purpose);
  if (access(join_path(run.directory, kDroppedName).c_str(), F_OK) == 0) {
    throw Error("the old versions of run " + escaped(run.id) +
                " have been dropped, to stay within undo.max_size or undo.keep");
  }
  if (workspace_ != run.workspace && first().changes_workspace) {
    workspace_ = run.workspace;
    chapters_.front() = Chapter(run, workspace_);
  }
  if (workspace_.empty() && !run.damaged) {
    throw Error("the workspace of run " + escaped(run.id) + " has moved from " + escaped(run.workspace) +
                ", or was removed; try again from inside it, or make that directory anew");
  }
  const std::vector<RunRecord> runs = list_runs();
  std::set<std::string> family{run.id};
  for (auto later = runs.rbegin(); later != runs.rend(); ++later) {
    if (!family.contains(later->undoes)) continue;
    family.insert(later->id);
    add(*later, purpose);
  }
  if (const auto sentences = damage(); !sentences.empty() && damaged == Damaged::kRefuse) {
    throw Error(sentences.front() + "; `berm undo " + escaped(run.id) + " --force` restores what is sound");
  }
  merge();
}

void History::add(const RunRecord& run, Purpose purpose) {
  // A long run may have had more undos than there are descriptors.
  constexpr size_t kMaxLocks = 64;
  if (purpose == Purpose::kUndo && locks_.size() < kMaxLocks) {
    Fd store(open(join_path(run.directory, kStoreName).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (store && flock(store.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw Error("another berm is undoing or dropping run " + escaped(run.id) + "; wait for it to end");
    }
    locks_.push_back(std::move(store));
  }
  chapters_.emplace_back(run, workspace_.empty() ? run.workspace : workspace_);
}

void History::merge() {
  Chapter& own = chapters_.front();
  const auto take_own = [&](uint64_t end) {
    for (; !own.items.empty() && own.items.front().offset < end; own.items.pop_front())
      items_.push_back(own.items.front());
  };
  for (size_t index = 1; index < chapters_.size(); ++index) {
    Chapter& undo = chapters_[index];
    const UndoScope& scope = undo.run.scope;
    const bool between = scope.standstill && own.run.undoes.empty();
    take_own(between ? scope.standstill->journal_size : UINT64_MAX);
    // What the run held open then, it went on writing.
    if (between) undo.ended_ns = std::max(undo.ended_ns, own.ended_ns);
    for (; !undo.items.empty(); undo.items.pop_front()) {
      Item& item = items_.emplace_back(undo.items.front());
      item.chapter = index & ((1 << 22) - 1);
      item.seq = between ? scope.standstill->last_seq : UINT64_MAX;
    }
  }
  take_own(UINT64_MAX);
  for (Chapter& chapter : chapters_) {
    for (const Identity& identity : std::exchange(chapter.linked, {})) linked_.insert(identity);
  }
}

size_t History::end_of_own(uint64_t until) const {
  size_t end = items_.size();
  for (; end > 0; --end) {
    const Item& item = items_[end - 1];
    if (is_own(item) && !item.is_imprint && (until == 0 || item.seq < until)) break;
  }
  while (end < items_.size() && items_[end].is_imprint && is_own(items_[end])) ++end;
  return end;
}

std::vector<LostPath> History::gone(const LossScope& scope) const {
  std::vector<LostPath> losses;
  for (const Entry& entry : first().gone) {
    const auto meets = [&](const std::string& path) {
      return is_within(entry.path, path) || is_within(path, entry.path);
    };
    if (entry.change <= scope.from || (scope.until != 0 && entry.change > scope.until) ||
        scope.command.value_or(entry.command) != entry.command ||
        (!scope.paths.empty() && std::ranges::none_of(scope.paths, meets))) {
      continue;
    }
    if (!entry.destination.empty() &&
        observe({.name = entry.path}).value_or(FileState()).identity == entry.state.identity)
      continue;
    losses.push_back({entry.path, entry.state.is_directory(), entry.command,
                      entry.destination.empty()
                          ? "gone for good, since scratch is not kept"
                          : "renamed to " + escaped(relative_to(entry.destination, workspace_)) +
                                " in scratch, which berm does not follow"});
  }
  std::ranges::sort(losses, {}, &LostPath::path);
  return losses;
}

std::vector<std::string> History::damage() const {
  std::vector<std::string> sentences;
  if (first().run.damaged)
    sentences.push_back("the record of run " + escaped(first().run.id) + " is damaged");
  for (const Chapter& chapter : chapters_) {
    if (!chapter.damage.empty()) sentences.push_back(chapter.damage);
  }
  return sentences;
}

void History::release_shared_files() const {
  for (size_t index = 0; index < chapters_.size(); ++index) {
    const Chapter& chapter = chapters_[index];
    if (chapter.closed || chapter.live || !chapter.damage.empty()) continue;
    // A version that a finished change needs stays, even if a backup of the store has linked it.
    std::set<std::string> needed{kJournalName};
    for (const Item& item : items_) {
      if (item.chapter != index || item.is_imprint) continue;
      const Version version = entry_of(item).version;
      if (item.certain || version.form != Version::Form::kLinked) needed.insert(version.file_name());
    }
    for (const auto& entry : list_directory(chapter.store).value_or(std::vector<DirectoryEntry>())) {
      if (needed.contains(entry.name)) continue;
      const std::string path = join_path(chapter.store, entry.name);
      if (observe({.name = path}).value_or(FileState()).links > 1) unlink(path.c_str());
    }
  }
}

}  // namespace berm
