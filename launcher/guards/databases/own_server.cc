#include "launcher/guards/databases/own_server.h"

#include <algorithm>

#include "launcher/base/processes/process.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

bool is_born_since(const std::string& path, uint64_t since_ns) { return birth_time_ns(path) >= since_ns; }

}  // namespace

bool serves_new_data(DatabaseKind kind, pid_t pid, uint64_t since_ns) {
  const std::string directory = proc_path(pid, "cwd/.");
  if (kind == DatabaseKind::kPostgres) return is_born_since(join_path(directory, "PG_VERSION"), since_ns);
  if (kind == DatabaseKind::kMysql) return is_born_since(join_path(directory, "mysql"), since_ns);
  // Redis needs no file, so a tunnel that the run has opened would look the same but for its name.
  const auto process = process_info(pid);
  const auto entries = list_directory(directory);
  if (!process || !entries || !(process->name.starts_with("redis-") || process->name.starts_with("valkey-")))
    return false;
  return std::ranges::all_of(*entries, [&](const DirectoryEntry& entry) {
    const bool is_data =
        entry.name.ends_with(".rdb") || entry.name.ends_with(".aof") || entry.name == "appendonlydir";
    return !is_data || is_born_since(join_path(directory, entry.name), since_ns);
  });
}

}  // namespace berm
