#include "launcher/proxy/databases/redis/keyspaces.h"

#include "policy/support/text.h"

namespace berm::redis {
namespace {

// Past these, the server is asked each time, and a key of the run's own is taken for an old one.
constexpr size_t kMostKeys = 2'000'000;
constexpr size_t kMostScripts = 100'000;

size_t hash_of(int64_t database, std::string_view key) {
  return std::hash<std::string_view>()(key) + static_cast<size_t>(database);
}

}  // namespace

bool Keyspace::has_old_keys() {
  const std::lock_guard lock(mutex_);
  return !filled_ || !filled_->empty();
}

bool Keyspace::may_have_old_keys(int64_t database) {
  const std::lock_guard lock(mutex_);
  return !filled_ || filled_->contains(database);
}

void Keyspace::flushed(int64_t database) {
  const std::lock_guard lock(mutex_);
  if (filled_) filled_->erase(database);
}

std::optional<bool> Keyspace::is_old(int64_t database, std::string_view key) {
  const std::lock_guard lock(mutex_);
  const auto found = keys_.find(hash_of(database, key));
  return found == keys_.end() ? std::nullopt : std::optional(found->second);
}

void Keyspace::set_old(int64_t database, std::string_view key, bool is_old) {
  const std::lock_guard lock(mutex_);
  if (keys_.size() < kMostKeys) keys_[hash_of(database, key)] = is_old;
}

std::optional<Script> Keyspace::script(const std::string& digest) {
  const std::lock_guard lock(mutex_);
  const auto found = scripts_.find(digest);
  return found == scripts_.end() ? std::nullopt : std::optional(found->second);
}

void Keyspace::remember(const std::string& digest, Script script) {
  const std::lock_guard lock(mutex_);
  if (scripts_.size() >= kMostScripts) scripts_.clear();
  scripts_[digest] = script;
}

std::map<int64_t, int64_t> keys_by_database(const std::string& info) {
  std::map<int64_t, int64_t> counts;
  for (const std::string& line : split(info, '\n')) {
    if (const size_t at = line.find(":keys="); line.starts_with("db") && at != std::string::npos)
      counts[leading_number(line.substr(2))] = leading_number(line.substr(at + 6));
  }
  return counts;
}

Keyspace& Keyspaces::of(const std::string& info) {
  const size_t at = info.find("run_id:");
  std::optional<std::set<int64_t>> filled;
  if (at != std::string::npos) {
    filled.emplace();
    for (const auto& [database, keys] : keys_by_database(info)) filled->insert(database);
  }
  const std::lock_guard lock(mutex_);
  return servers_.try_emplace(filled ? info.substr(at, info.find('\n', at) - at) : "", filled).first->second;
}

}  // namespace berm::redis
