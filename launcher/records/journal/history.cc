#include "launcher/records/journal/history.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// A live recorder touches its journal every second.
constexpr uint64_t kLongestSilence = 3 * kSecond;

}  // namespace

Chapter::Chapter(RunRecord record) : run(std::move(record)), store(join_path(run.directory, kStoreName)) {
  const std::string path = join_path(store, kJournalName);
  auto content = read_file(path);
  if (!content && errno != ENOENT) throw_errno("cannot read " + escaped(path));
  bytes = std::move(content).value_or("");
  if (kJournalHeader.starts_with(bytes.c_str())) return;  // nothing, or no more than a torn header
  if (!bytes.starts_with(kJournalHeader)) {
    throw Error(escaped(path) +
                (bytes.starts_with(kJournalMagic) ? " was written by a newer berm" : " is damaged"));
  }
  ended_ns = observe({.name = path}).value_or(FileState()).modified_ns + kLongestSilence;

  constexpr size_t kFailed = 0;
  std::unordered_map<uint64_t, std::vector<size_t>> open_changes;
  std::string_view rest = std::string_view(bytes).substr(kJournalHeader.size());
  for (;;) {
    const size_t offset = bytes.size() - rest.size();
    const auto entry = take_entry(rest);
    if (!entry && is_torn_tail(rest)) break;
    if (!entry) throw Error(escaped(path) + " is damaged at byte " + std::to_string(offset));
    if (entry->step == Step::kEnd) {
      closed = true;
      ended_ns = entry->time_ns;
    } else if (entry->step == Step::kSeal) {
      seals.push_back(offset);
    } else if (entry->step == Step::kOutcome) {
      for (const size_t index : open_changes[entry->change]) {
        Item& item = items[index];
        item = {entry->error == 0 ? item.offset : kFailed, item.command, entry->seq, true};
      }
      open_changes.erase(entry->change);
    } else {
      if (entry->change != 0) open_changes[entry->change].push_back(items.size());
      items.push_back({.offset = offset, .command = entry->command});
    }
  }
  std::erase_if(items, [](const Item& item) { return item.offset == kFailed; });
  uint64_t next = UINT64_MAX;
  for (auto item = items.rbegin(); item != items.rend(); ++item) {
    if (!item->certain) item->seq = next;
    next = item->seq;
  }
}

Entry Chapter::entry_at(size_t offset) const {
  std::string_view rest = std::string_view(bytes).substr(offset);
  return take_entry(rest).value_or(Entry());
}

History::History(const RunRecord& run, Purpose purpose) {
  if (!run.undoable) throw Error("run " + escaped(run.id) + " kept no old versions: undo.enabled was false");
  add(run, purpose);
  if (access(join_path(run.directory, kDroppedName).c_str(), F_OK) == 0) {
    throw Error("the old versions of run " + escaped(run.id) +
                " have been dropped, to stay within undo.max_size or undo.keep");
  }
  const std::vector<RunRecord> runs = list_runs();
  std::set<std::string> family{run.id};
  for (auto later = runs.rbegin(); later != runs.rend(); ++later) {
    if (!family.contains(later->undoes)) continue;
    family.insert(later->id);
    add(*later, purpose);
  }
}

void History::add(const RunRecord& run, Purpose purpose) {
  if (purpose == Purpose::kUndo) {
    Fd store(open(join_path(run.directory, kStoreName).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (store && flock(store.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw Error("another berm is undoing or dropping run " + escaped(run.id) + "; wait for it to end");
    }
    locks_.push_back(std::move(store));
  }
  chapters_.emplace_back(run);
}

void History::release_shared_files() const {
  for (const Chapter& chapter : chapters_) {
    if (chapter.closed) continue;
    // A version that a finished change needs stays, even if a backup of the store has linked it.
    std::set<std::string> needed{kJournalName};
    for (const Chapter::Item& item : chapter.items) {
      const Version version = chapter.entry_at(item.offset).version;
      if (item.certain || version.form != Version::Form::kLinked) needed.insert(std::to_string(version.file));
    }
    for (const auto& entry : list_directory(chapter.store).value_or(std::vector<DirectoryEntry>())) {
      if (needed.contains(entry.name)) continue;
      const std::string path = join_path(chapter.store, entry.name);
      if (observe({.name = path}).value_or(FileState()).links > 1) unlink(path.c_str());
    }
  }
}

}  // namespace berm
