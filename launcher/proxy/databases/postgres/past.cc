#include "launcher/proxy/databases/postgres/past.h"

#include <algorithm>

namespace berm::postgres {

int64_t OldDatabase::added_to(Oid table) {
  const std::lock_guard lock(mutex_);
  return added_[table];
}

void OldDatabase::add(Oid table, int64_t rows) {
  const std::lock_guard lock(mutex_);
  added_[table] = std::max<int64_t>(added_[table] + rows, 0);
}

void OldDatabase::keep_approval(const std::string& losses) {
  const std::lock_guard lock(mutex_);
  approvals_.insert(losses);
}

bool OldDatabase::take_approval(const std::string& losses) {
  const std::lock_guard lock(mutex_);
  return approvals_.erase(losses) != 0;
}

const Past::Databases& Past::databases_of(const std::string& server, const Databases& now) {
  const std::lock_guard lock(mutex_);
  return servers_.try_emplace(server, now).first->second;
}

OldDatabase& Past::remember(const std::string& server, Oid database, const std::string& name,
                            const OldDatabase::Tables& now) {
  const std::lock_guard lock(mutex_);
  return databases_.try_emplace({server, database}, name, now).first->second;
}

OldDatabase* Past::find(const std::string& server, Oid database) {
  const std::lock_guard lock(mutex_);
  const auto found = databases_.find({server, database});
  return found == databases_.end() ? nullptr : &found->second;
}

}  // namespace berm::postgres
