#include "launcher/base/runs/runs.h"

#include <dirent.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "launcher/base/processes/process.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr const char* kRecordName = "run.json";

struct TextField {
  const char* key;
  std::string RunRecord::*member;
};

constexpr TextField kTextFields[] = {{"workspace", &RunRecord::workspace}, {"agent", &RunRecord::agent},
                                     {"user", &RunRecord::user},           {"mode", &RunRecord::mode},
                                     {"policy", &RunRecord::policy},       {"undoes", &RunRecord::undoes}};

std::string runs_directory() { return join_path(state_directory(), "runs"); }

// A field of this user's entry in the password database, or "".
std::string account_field(char* passwd::*field) {
  passwd entry{};
  passwd* found = nullptr;
  char buffer[4096];
  getpwuid_r(geteuid(), &entry, buffer, sizeof buffer, &found);
  return found != nullptr ? entry.*field : "";
}

// The environment comes first because a look-up can load modules and ask a server.
std::string user_name() {
  std::string name = environment_value("USER");
  if (name.empty()) name = environment_value("LOGNAME");
  if (name.empty()) name = geteuid() == 0 ? "root" : account_field(&passwd::pw_name);
  return name.empty() ? std::to_string(geteuid()) : name;
}

// Random rather than in order, so that a short prefix is enough to name a run.
std::string new_id() {
  uint32_t bits = 0;
  if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) != sizeof bits)
    bits = static_cast<uint32_t>(monotonic_ns());
  char text[9];
  snprintf(text, sizeof text, "%08x", bits);
  return text;
}

struct statx directory_status(const std::string& path) {
  struct statx status {};
  const bool found = statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT,
                           STATX_BASIC_STATS | STATX_BTIME, &status) == 0;
  if (!found || !S_ISDIR(status.stx_mode)) status = {};
  return status;
}

uint64_t nanoseconds(const statx_timestamp& time) { return time.tv_sec * kSecond + time.tv_nsec; }

DirectoryIdentity identity_of(const std::string& path) {
  const struct statx status = directory_status(path);
  return {status.stx_ino, (status.stx_mask & STATX_BTIME) != 0 ? nanoseconds(status.stx_btime) : 0};
}

// The current directory and those above it, nearest first.
std::vector<std::pair<std::string, DirectoryIdentity>> directories_above() {
  std::vector<std::pair<std::string, DirectoryIdentity>> directories;
  for (std::string path = real_path("."); path.size() > 1; path = parent_of(path))
    directories.emplace_back(path, identity_of(path));
  return directories;
}

// An inode's number alone is soon used again, so without a time of birth no move is believed.
bool is_workspace_of(const RunRecord& record, const DirectoryIdentity& identity) {
  return identity.born_ns != 0 && identity == record.workspace_identity;
}

std::string serialised(const RunRecord& record) {
  nlohmann::json object = {{"version", kRunFormat},
                           {"id", record.id},
                           {"command", nlohmann::json::array()},
                           {"keep_ns", record.keep_ns},
                           {"undoable", record.undoable},
                           {"attended", record.attended},
                           {"supervisor", record.supervisor},
                           {"started_ns", record.started_ns},
                           {"workspace_inode", record.workspace_identity.inode},
                           {"workspace_born_ns", record.workspace_identity.born_ns}};
  if (!record.undoes.empty()) {
    const UndoScope& scope = record.scope;
    nlohmann::json& stored = object["scope"] = {{"to", scope.to}, {"all_paths", scope.all_paths}};
    if (scope.command) stored["command"] = *scope.command;
    if (scope.standstill)
      stored.update(
          {{"last_seq", scope.standstill->last_seq}, {"journal_size", scope.standstill->journal_size}});
  }
  for (const TextField& field : kTextFields) object[field.key] = escaped(record.*field.member);
  for (const std::string& word : record.command) object["command"].push_back(escaped(word));
  if (record.exit_code) {
    object["ended_ns"] = record.ended_ns;
    object["exit_code"] = *record.exit_code;
    object["journal_size"] = record.journal_size.value_or(0);
  }
  return object.dump() + "\n";
}

// Nothing for a run that is only just beginning, or that was killed before it had recorded anything.
std::optional<RunRecord> as_damaged(const std::string& directory) {
  RunRecord record{.id = std::string(name_of(directory)), .directory = directory, .damaged = true};
  const auto entries = list_directory(directory).value_or(std::vector<DirectoryEntry>());
  const bool holds_more = std::any_of(entries.begin(), entries.end(),
                                      [](const DirectoryEntry& entry) { return entry.name != kRecordName; });
  if (!holds_more || is_live(record)) return std::nullopt;
  // The latest that it can have started.
  record.started_ns = nanoseconds(directory_status(directory).stx_mtime) + 10 * kMillisecond;
  return record;
}

Error damage_to(const RunRecord& record) {
  return Error("the record of run " + escaped(record.id) + " is damaged (" +
               escaped(join_path(record.directory, kRecordName)) + "); `berm undo " + escaped(record.id) +
               " --force` restores what its journal holds, and `berm runs` lists the others");
}

std::optional<RunRecord> load(const std::string& directory) {
  const auto object =
      nlohmann::json::parse(read_file(join_path(directory, kRecordName)).value_or(""), nullptr, false);
  RunRecord record{.id = std::string(name_of(directory)), .directory = directory};
  try {
    record.format = object.at("version").get<int>();
    record.started_ns = object.at("started_ns").get<uint64_t>();
    for (const TextField& field : kTextFields) record.*field.member = unescaped(object.value(field.key, ""));
    for (const auto& word : object.at("command"))
      record.command.push_back(unescaped(word.get<std::string>()));
    record.supervisor = object.at("supervisor").get<pid_t>();
    record.keep_ns = object.value("keep_ns", record.keep_ns);
    record.undoable = object.value("undoable", true);
    record.attended = object.value("attended", false);
    record.ended_ns = object.value("ended_ns", uint64_t{0});
    if (object.contains("exit_code")) record.exit_code = object.at("exit_code").get<int>();
    if (object.contains("journal_size")) record.journal_size = object.at("journal_size").get<uint64_t>();
    record.workspace_identity = {object.value("workspace_inode", uint64_t{0}),
                                 object.value("workspace_born_ns", uint64_t{0})};
    if (const auto scope = object.find("scope"); scope != object.end()) {
      record.scope = {.to = scope->at("to").get<uint64_t>(), .all_paths = scope->at("all_paths").get<bool>()};
      if (scope->contains("command")) record.scope.command = scope->at("command").get<uint64_t>();
      if (scope->contains("last_seq"))
        record.scope.standstill = {scope->at("last_seq").get<uint64_t>(),
                                   scope->at("journal_size").get<uint64_t>()};
    }
  } catch (const nlohmann::json::exception&) {
    if (record.format <= kRunFormat) return as_damaged(directory);
  }
  return record;
}

// The runs whose id starts with `prefix`, newest first.
std::vector<RunRecord> load_all(const std::string& prefix) {
  const std::string directory = runs_directory();
  const auto entries = list_directory(directory + "/");
  if (!entries && errno == ENOENT) return {};
  if (!entries) throw_errno("cannot read " + escaped(directory));
  std::vector<RunRecord> records;
  for (const DirectoryEntry& entry : *entries) {
    if (!entry.name.starts_with(prefix)) continue;
    if (auto record = load(join_path(directory, entry.name))) records.push_back(std::move(*record));
  }
  std::sort(records.begin(), records.end(),
            [](const RunRecord& a, const RunRecord& b) { return a.started_ns > b.started_ns; });
  return records;
}

RunRecord newest_run_here() {
  const std::string here = real_path(".");
  const auto above = directories_above();
  // The length of the run's workspace's present path if that holds the current directory, else 0.
  const auto nearness = [&](const RunRecord& record) -> size_t {
    for (const auto& [path, identity] : above) {
      if (is_workspace_of(record, identity)) return path.size();
    }
    return !record.workspace.empty() && is_within(here, record.workspace) ? record.workspace.size() : 0;
  };
  const std::vector<RunRecord> records = load_all("");
  auto best = records.end();
  for (auto record = records.begin(); record != records.end(); ++record) {
    if (record->undoes.empty() && nearness(*record) > (best == records.end() ? 0 : nearness(*best)))
      best = record;
  }
  // Nobody can tell whose workspace a damaged run had.
  const auto damaged = std::find_if(records.begin(), best, [](const RunRecord& run) { return run.damaged; });
  if (damaged != best) throw damage_to(*damaged);
  if (best == records.end())
    throw Error("no run is recorded for " + escaped(here) + "; `berm runs` lists them all");
  return *best;
}

RunRecord run_with_prefix(const std::string& prefix) {
  const std::vector<RunRecord> records = load_all(prefix);
  if (records.empty()) throw Error("there is no run " + escaped(prefix) + "; `berm runs` lists them all");
  if (records.size() == 1) return records.front();
  throw Error(escaped(prefix) + " starts the ids of " + counted(records.size(), "run") + ", such as " +
              escaped(records[0].id) + " and " + escaped(records[1].id) + "; give more of it");
}

bool has_supervisor_above() {
  std::vector<ProcessInfo> ancestors;
  for (auto info = process_info(getppid()); info; info = process_info(info->parent))
    ancestors.push_back(*info);
  const auto any_ancestor = [&](auto test) { return std::any_of(ancestors.begin(), ancestors.end(), test); };

  // A run hides the records from what is inside it, which leaves only the supervisor's name to go by.
  if (!list_directory(runs_directory() + "/")) {
    return errno == EACCES && any_ancestor([](const ProcessInfo& info) { return info.name == "berm"; });
  }
  const std::vector<RunRecord> records = load_all("");
  return std::any_of(records.begin(), records.end(), [&](const RunRecord& record) {
    return any_ancestor([&](const ProcessInfo& info) { return info.pid == record.supervisor; }) &&
           is_live(record);
  });
}

}  // namespace

std::string state_directory() {
  if (const std::string chosen = environment_value("BERM_STATE_DIR"); !chosen.empty())
    return real_path(chosen);
  // The XDG specification has a relative path ignored.
  if (const std::string base = environment_value("XDG_STATE_HOME"); base.starts_with('/')) {
    return real_path(base + "/berm");
  }
  std::string home = environment_value("HOME");
  if (home.empty()) home = account_field(&passwd::pw_dir);
  if (home.empty()) throw Error("cannot tell where to keep state: set HOME or BERM_STATE_DIR");
  return real_path(home + "/.local/state/berm");
}

Fd begin_run(RunRecord& record) {
  const std::string runs = runs_directory();
  for (bool made_parent = false;;) {
    record.id = new_id();
    record.directory = join_path(runs, record.id);
    if (mkdir(record.directory.c_str(), 0700) == 0) break;
    if (errno == EEXIST) continue;
    if (errno != ENOENT || made_parent) {
      throw Error("cannot keep state in " + escaped(runs) + ": " + error_text(errno) +
                  "; BERM_STATE_DIR chooses another place");
    }
    make_directories(runs);
    made_parent = true;
  }
  record.started_ns = unix_time_ns();
  if (record.supervisor == 0) record.supervisor = getpid();
  record.workspace_identity = identity_of(record.workspace);
  if (record.user.empty()) record.user = user_name();

  // Unlike flock(), this kind of lock can be tested without being taken.
  Fd lock(open(record.directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct flock whole = {.l_type = F_RDLCK};
  if (lock && fcntl(lock.get(), F_OFD_SETLK, &whole) == 0) {
    const Fd file(openat(lock.get(), kRecordName, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (file && write_all(file.get(), serialised(record))) return lock;
  }
  const int error = errno;
  remove_tree(record.directory);
  throw Error("cannot record the run in " + escaped(runs) + ": " + error_text(error));
}

// The record only ever grows, so it is overwritten in place: that needs no new block on a full disk, and
// ext4 flushes a file that is renamed over another.
void end_run(const RunRecord& record, int exit_code) {
  RunRecord ended = record;
  ended.ended_ns = unix_time_ns();
  ended.exit_code = exit_code;
  struct stat journal {};
  if (stat(join_path(join_path(record.directory, kStoreName), kJournalName).c_str(), &journal) == 0)
    ended.journal_size = journal.st_size;
  const Fd file(open(join_path(record.directory, kRecordName).c_str(), O_WRONLY | O_CLOEXEC));
  const std::string text = serialised(ended);
  const auto size = static_cast<off_t>(text.size());
  // Without room the record stays as it was, and the run reads as one that was killed.
  if (!file || (fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno != EOPNOTSUPP)) return;
  write_all(file.get(), text);
}

bool is_live(const RunRecord& record) {
  const Fd directory(open(record.directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct flock whole = {.l_type = F_WRLCK};
  return directory && fcntl(directory.get(), F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

std::vector<RunRecord> list_runs(Damaged damaged) {
  std::vector<RunRecord> records = load_all("");
  if (damaged == Damaged::kRefuse) std::erase_if(records, [](const RunRecord& run) { return run.damaged; });
  return records;
}

RunRecord find_run(const std::string& id_or_prefix, Damaged damaged) {
  const std::string enclosing = enclosing_run_directory();
  if (!enclosing.empty() && name_of(enclosing).starts_with(id_or_prefix)) {
    return {.id = std::string(name_of(enclosing)), .directory = enclosing};
  }
  RunRecord record = id_or_prefix.empty() ? newest_run_here() : run_with_prefix(id_or_prefix);
  if (record.damaged && damaged == Damaged::kRefuse) throw damage_to(record);
  if (record.format > kRunFormat) {
    throw Error("run " + escaped(record.id) + " was recorded by a newer berm (format " +
                std::to_string(record.format) + "; this one reads up to " + std::to_string(kRunFormat) + ")");
  }
  return record;
}

RunRecord original_run(RunRecord record) {
  while (!record.undoes.empty()) {
    auto undone = load(join_path(runs_directory(), record.undoes));
    if (!undone || undone->id == record.id) break;
    record = std::move(*undone);
  }
  return record;
}

std::string present_workspace(const RunRecord& record) {
  const DirectoryIdentity there = identity_of(record.workspace);
  if (there == record.workspace_identity && there.inode != 0) return record.workspace;
  for (const auto& [path, identity] : directories_above()) {
    if (is_workspace_of(record, identity)) return path;
  }
  const std::string parent(parent_of(record.workspace));
  for (const DirectoryEntry& entry : list_directory(parent).value_or(std::vector<DirectoryEntry>())) {
    std::string path = join_path(parent, entry.name);
    if (entry.type == DT_DIR && is_workspace_of(record, identity_of(path))) return path;
  }
  return there.inode != 0 ? record.workspace : "";
}

std::string enclosing_run_directory() { return environment_value("BERM_RUN"); }

void require_outside(const std::string& command) {
  if (enclosing_run_directory().empty() && !has_supervisor_above()) return;
  throw Error("`" + command + "` works only outside a run; ask the user to run it in another terminal");
}

}  // namespace berm
