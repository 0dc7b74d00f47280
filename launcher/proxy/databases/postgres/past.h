#pragma once

// What PostgreSQL's servers held before the run: what was there when the run first connected, which is before
// it could change anything. Tables and databases go by their OIDs, so a new name changes nothing.

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

namespace berm::postgres {

using Oid = int64_t;

// Thread-safe.
class OldDatabase {
 public:
  struct Table {
    std::string name;
    int64_t columns = 0;  // a later one has a higher number
  };
  using Tables = std::map<Oid, Table>;

  OldDatabase(std::string its_name, Tables its_tables)
      : name(std::move(its_name)), tables(std::move(its_tables)) {}

  // How many more rows the table has because of the run.
  int64_t added_to(Oid table);
  void add(Oid table, int64_t rows);

  // For a yes that could not be carried out, and is kept for the next attempt.
  void keep_approval(const std::string& losses);
  bool take_approval(const std::string& losses);

  const std::string name;
  const Tables tables;

 private:
  std::mutex mutex_;
  std::map<Oid, int64_t> added_;
  std::set<std::string> approvals_;
};

// Thread-safe.
class Past {
 public:
  using Databases = std::map<Oid, std::string>;

  // These two return what was given first.
  const Databases& databases_of(const std::string& server, const Databases& now);
  OldDatabase& remember(const std::string& server, Oid database, const std::string& name,
                        const OldDatabase::Tables& now);

  OldDatabase* find(const std::string& server, Oid database);

 private:
  std::mutex mutex_;
  std::map<std::string, Databases> servers_;
  std::map<std::pair<std::string, Oid>, OldDatabase> databases_;
};

}  // namespace berm::postgres
