#include "launcher/records/journal/chapter.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <unordered_map>

#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// A live recorder touches its journal every second.
constexpr uint64_t kLongestSilence = 3 * kSecond;
constexpr uint64_t kWindow = 128 << 10;
constexpr uint64_t kOffsetMask = (uint64_t{1} << 40) - 1;
constexpr uint64_t kFailed = 0;  // as an item's offset

}  // namespace

Chapter::Chapter(RunRecord record, std::string workspace)
    : run(std::move(record)),
      store(join_path(run.directory, kStoreName)),
      live(is_live(run)),
      workspace_(std::move(workspace)) {
  const std::string path = join_path(store, kJournalName);
  file_.reset(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file_ && errno != ENOENT) throw_errno("cannot read " + escaped(path));
  if (!file_) {
    const bool had_one =
        run.journal_size ? *run.journal_size > 0 : run.exit_code && access(store.c_str(), F_OK) == 0;
    if (had_one && access(join_path(run.directory, kDroppedName).c_str(), F_OK) != 0)
      note_damage("is missing");
    return;
  }
  if (run.journal_size == 0) return;  // not even its first line could be written
  const FileState state = observe({file_.get(), ""}).value_or(FileState());
  size_ = state.size;
  ended_ns = state.modified_ns + kLongestSilence;
  if (run.journal_size && size_ < *run.journal_size) {
    note_damage("is cut short, to " + std::to_string(size_) + " of its " +
                counted(*run.journal_size, "byte"));
  }
  read_entries(read_header());
  if (!closed && run.exit_code && !run.journal_size) note_damage("is cut short");
  if (!closed && run.exit_code) ended_ns = run.ended_ns;
  number_items();
  if (window_.size() == size_) file_.reset();
}

void Chapter::note_damage(const std::string& what) {
  if (damage.empty()) damage = "the journal of run " + escaped(run.id) + " " + what;
}

// The window lies around the offset, as a journal is read in both directions.
std::string_view Chapter::bytes_at(uint64_t offset, uint64_t size) const {
  size = std::min(size, size_ - std::min(offset, size_));
  if (size == 0) return {};
  if (offset < window_offset_ || offset + size > window_offset_ + window_.size()) {
    window_offset_ = offset - std::min(offset, kWindow);
    const uint64_t end = std::min(size_, offset + std::max(size, kWindow));
    auto bytes = read_extent({file_.get(), window_offset_, end - window_offset_});
    if (!bytes) throw_errno("cannot read the journal of run " + escaped(run.id));
    window_ = std::move(*bytes);
    window_.resize(end - window_offset_);
  }
  return std::string_view(window_).substr(offset - window_offset_, size);
}

// Moves `offset` past the entry.
std::optional<Entry> Chapter::read_at(uint64_t& offset) const {
  const size_t size = entry_size(bytes_at(offset, kFrameSize));
  std::string_view bytes = bytes_at(offset, size);
  auto entry = take_entry(bytes, format_);
  if (entry) offset += size;
  return entry;
}

Entry Chapter::entry_at(uint64_t offset) const {
  auto entry = read_at(offset);
  if (!entry) throw Error("the journal of run " + escaped(run.id) + " changed while it was being read");
  if (workspace_ == run.workspace || run.workspace.empty()) return std::move(*entry);
  for (std::string* path : {&entry->path, &entry->destination}) {
    if (is_within(*path, run.workspace)) path->replace(0, run.workspace.size(), workspace_);
  }
  return std::move(*entry);
}

// Returns where the entries start.
uint64_t Chapter::read_header() {
  const std::string header(bytes_at(0, journal_header().size()));
  if (header == journal_header(1)) format_ = 1;
  if (header == journal_header(format_)) return header.size();
  if (header.size() == journal_header().size() && header.starts_with(kJournalMagic) &&
      header[kJournalMagic.size()] > '0' + kJournalFormat && header[kJournalMagic.size()] <= '9') {
    throw Error(escaped(join_path(store, kJournalName)) + " was written by a newer berm");
  }
  // A kill may leave no more than part of it.
  if (run.exit_code || !journal_header().starts_with(header.c_str())) note_damage("is damaged at its start");
  return header.size();
}

void Chapter::read_entries(uint64_t offset) {
  std::unordered_map<uint64_t, std::vector<size_t>> open_changes;
  while (offset < size_) {
    const uint64_t start = offset;
    const auto entry = read_at(offset);
    if (!entry) {
      // The last write of a run that ended was not torn.
      if (damage.empty() && !run.journal_size && is_torn_tail(bytes_at(offset, size_))) break;
      note_damage("is damaged at byte " + std::to_string(offset));
      ++offset;
    } else if (entry->step == Step::kEnd) {
      closed = true;
      ended_ns = entry->time_ns;
    } else if (entry->step == Step::kGone) {
      gone.push_back(entry_at(start));
    } else if (entry->step == Step::kImprint || entry->step == Step::kStranger) {
      items.push_back({.offset = start & kOffsetMask, .is_imprint = true});
    } else if (entry->step == Step::kOutcome) {
      for (const size_t index : open_changes[entry->change]) {
        Item& item = items[index];
        if (entry->error != 0) item.offset = kFailed;
        item.certain = true;
        item.seq = entry->seq;
      }
      open_changes.erase(entry->change);
    } else {
      if (entry->change != 0) open_changes[entry->change].push_back(items.size());
      items.push_back({.offset = start & kOffsetMask});
      if (entry->state.is_leaf() && (entry->state.links > 1 || entry->step == Step::kLink))
        linked.push_back(entry->state.identity);
      changes_workspace |= (entry->step == Step::kDelete || entry->step == Step::kRename) &&
                           is_within(run.workspace, entry->path);
    }
  }
  std::erase_if(items, [](const Item& item) { return item.offset == kFailed; });
}

// Changes that were made side by side end in any order. An imprint can be judged only once every step after
// it has been rewound.
void Chapter::number_items() {
  uint64_t latest = 0;
  for (Item& item : items) {
    if (item.certain) latest = std::max(latest, item.seq);
    if (item.is_imprint) item.seq = latest;
  }
  uint64_t next = UINT64_MAX;
  uint64_t earliest = UINT64_MAX;
  for (auto item = items.rbegin(); item != items.rend(); ++item) {
    if (item->is_imprint) {
      item->seq = std::min(item->seq, earliest);
      continue;
    }
    if (!item->certain) item->seq = next;
    next = item->seq;
    earliest = std::min(earliest, next);
  }
  // Nothing follows the last imprints, so they can always be judged.
  for (auto item = items.rbegin(); item != items.rend() && item->is_imprint && closed; ++item)
    item->seq = UINT64_MAX;
}

}  // namespace berm
