#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "launcher/proxy/databases/redis/commands.h"

namespace berm::redis {

// Which of one server's keys are from before the run. Thread-safe.
class Keyspace {
 public:
  // `filled` are the databases that had keys when the run first came; nothing if the server would not say.
  explicit Keyspace(std::optional<std::set<int64_t>> filled) : filled_(std::move(filled)) {}

  bool has_old_keys();
  bool may_have_old_keys(int64_t database);
  void flushed(int64_t database);

  // Nothing if the server must be asked.
  std::optional<bool> is_old(int64_t database, std::string_view key);
  void set_old(int64_t database, std::string_view key, bool is_old);

  std::optional<Script> script(const std::string& digest);
  void remember(const std::string& digest, Script script);

 private:
  std::mutex mutex_;
  std::optional<std::set<int64_t>> filled_;
  std::unordered_map<size_t, bool> keys_;  // by a hash
  std::map<std::string, Script> scripts_;
};

// Thread-safe.
class Keyspaces {
 public:
  // From the server's answer to INFO, or "". What it said first counts.
  Keyspace& of(const std::string& info);

 private:
  std::mutex mutex_;
  std::map<std::string, Keyspace> servers_;
};

// Of an answer to INFO: how many keys each database has.
std::map<int64_t, int64_t> keys_by_database(const std::string& info);

}  // namespace berm::redis
