#pragma once

#include <mutex>
#include <set>
#include <string>
#include <tuple>

namespace berm::mysql {

// A database, a table in it or a column of that; what does not apply is "".
struct Object {
  std::string server;
  std::string database;
  std::string table;
  std::string column;

  bool operator<(const Object& other) const {
    return std::tie(server, database, table, column) <
           std::tie(other.server, other.database, other.table, other.column);
  }
};

// What the run has made. Anything else is taken to be from before it. Thread-safe.
class Made {
 public:
  bool has(const Object& object) {
    const std::lock_guard lock(mutex_);
    return objects_.contains(object);
  }

  // What was made inside an earlier object of that name is forgotten.
  void set(const Object& object, bool is_made) {
    const std::lock_guard lock(mutex_);
    const auto is_inside = [&](const Object& each) {
      return each.server == object.server && each.database == object.database &&
             (object.table.empty() ||
              (each.table == object.table && (object.column.empty() || each.column == object.column)));
    };
    for (auto each = objects_.lower_bound(object); each != objects_.end() && is_inside(*each);)
      each = objects_.erase(each);
    if (is_made) objects_.insert(object);
  }

  // A table from before the run has been moved into this database.
  void taint(const Object& database) {
    const std::lock_guard lock(mutex_);
    objects_.erase(database);
  }

 private:
  std::mutex mutex_;
  std::set<Object> objects_;
};

}  // namespace berm::mysql
