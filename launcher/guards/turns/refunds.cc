#include "launcher/guards/turns/refunds.h"

#include <dirent.h>

#include <algorithm>
#include <utility>

#include "launcher/base/processes/relay.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {

std::optional<Refusal> Refunds::review(Change& change) {
  const Action& action = change.action;
  if (!either_end(action, [](const Target& end) { return is_counted(end.match.path_class); }))
    return std::nullopt;
  const std::string from(action.target.path);
  const std::string to(action.destination.path);
  Accounts accounts{{from, account_of(ledger_, from)}};
  if (has_destination(action.op)) accounts.emplace_back(to, account_of(ledger_, to));
  if (moves_directory(action)) {
    Relay::about_to_block();
    if (action.target.kind == FileKind::kDirectory) look_beneath(from, to, accounts);
    if (action.destination.kind == FileKind::kDirectory) look_beneath(to, from, accounts);
  }
  const std::lock_guard lock(mutex_);
  pending_.emplace(change.id, std::move(accounts));
  return std::nullopt;
}

// What was paid for the files in a directory moves with it.
void Refunds::look_beneath(const std::string& from, const std::string& to, Accounts& accounts) const {
  for (const DirectoryEntry& entry : list_directory(from).value_or(std::vector<DirectoryEntry>())) {
    const std::string old_path = join_path(from, entry.name);
    const std::string new_path = join_path(to, entry.name);
    accounts.emplace_back(old_path, account_of(ledger_, old_path));
    accounts.emplace_back(new_path, account_of(ledger_, new_path));
    if (entry.type == DT_DIR && accounts.size() < kMostRemembered) look_beneath(old_path, new_path, accounts);
  }
}

void Refunds::finished(const Change& change, const Event& event) {
  const std::lock_guard lock(mutex_);
  auto pending = pending_.extract(change.id);
  if (!pending || event.error != 0) return;
  follow_the_ledger();
  // Among changes made at once this may credit the wrong one, but the sum is right.
  const uint64_t written = std::max(ledger_.writes.value(epoch_), writes_);
  uint64_t writes = written - std::exchange(writes_, written);
  for (auto& [path, account] : pending.mapped())
    remember(std::move(path), {event.seq, event.command, account, std::exchange(writes, 0)});
}

void Refunds::remember(std::string path, const Entry& entry) {
  if (remembered_ >= kMostRemembered) return;
  std::vector<Entry>& entries = entries_[std::move(path)];
  // The change before this one cost nothing, as most to a log file do, so there is nothing to return for it.
  if (!counts_writes_ && !entries.empty() && entries.back().before == entry.before) {
    entries.back() = entry;
  } else {
    entries.push_back(entry);
    ++remembered_;
  }
}

void Refunds::follow_the_ledger() {
  if (const uint16_t turn = ledger_.turn(); std::exchange(turn_, turn) != turn) {
    entries_.clear();
    remembered_ = 0;
  }
  if (const uint16_t epoch = ledger_.epoch(); std::exchange(epoch_, epoch) != epoch) {
    writes_ = 0;
    for (auto& [path, entries] : entries_) {
      for (Entry& entry : entries) entry.writes = 0;
    }
  }
}

void Refunds::give_back(const IsBack& is_back) {
  const std::lock_guard lock(mutex_);
  follow_the_ledger();
  // Newest first, since a renamed file's account also speaks of the path that it came from.
  std::vector<std::pair<const std::string*, Entry>> undone;
  for (auto& each : entries_) {
    const std::string& path = each.first;
    std::vector<Entry>& entries = each.second;
    for (; !entries.empty() && is_back(path, entries.back().seq, entries.back().command); entries.pop_back())
      undone.emplace_back(&path, entries.back());
  }
  std::sort(undone.begin(), undone.end(),
            [](const auto& a, const auto& b) { return a.second.seq > b.second.seq; });
  for (const auto& [path, entry] : undone) {
    put_back(ledger_, *path, entry.before);
    for (uint64_t i = 0; i < entry.writes; ++i) ledger_.writes.give_back(epoch_);
    writes_ -= entry.writes;
  }
  remembered_ -= undone.size();
  std::erase_if(entries_, [](const auto& each) { return each.second.empty(); });
}

}  // namespace berm
