#include "launcher/base/runs/runs.h"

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

std::string serialised(const RunRecord& record) {
  nlohmann::json object = {{"version", kRunFormat},
                           {"id", record.id},
                           {"command", nlohmann::json::array()},
                           {"keep_ns", record.keep_ns},
                           {"undoable", record.undoable},
                           {"supervisor", record.supervisor},
                           {"started_ns", record.started_ns}};
  for (const TextField& field : kTextFields) object[field.key] = escaped(record.*field.member);
  for (const std::string& word : record.command) object["command"].push_back(escaped(word));
  if (record.exit_code) {
    object["ended_ns"] = record.ended_ns;
    object["exit_code"] = *record.exit_code;
  }
  return object.dump() + "\n";
}

// Nothing for a directory whose record is missing, damaged or still being written.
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
    record.ended_ns = object.value("ended_ns", uint64_t{0});
    if (object.contains("exit_code")) record.exit_code = object.at("exit_code").get<int>();
  } catch (const nlohmann::json::exception&) {
    if (record.format <= kRunFormat) return std::nullopt;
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
  std::optional<RunRecord> best;
  for (RunRecord& record : load_all("")) {
    if (!record.undoes.empty() || record.workspace.empty() || !is_within(here, record.workspace)) continue;
    if (!best || record.workspace.size() > best->workspace.size()) best = std::move(record);
  }
  if (!best) throw Error("no run is recorded for " + escaped(here) + "; `berm runs` lists them all");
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

std::vector<RunRecord> list_runs() { return load_all(""); }

RunRecord find_run(const std::string& id_or_prefix) {
  const std::string enclosing = enclosing_run_directory();
  if (!enclosing.empty() && name_of(enclosing).starts_with(id_or_prefix)) {
    return {.id = std::string(name_of(enclosing)), .directory = enclosing};
  }
  RunRecord record = id_or_prefix.empty() ? newest_run_here() : run_with_prefix(id_or_prefix);
  if (record.format > kRunFormat) {
    throw Error("run " + escaped(record.id) + " was recorded by a newer berm (format " +
                std::to_string(record.format) + "; this one reads up to " + std::to_string(kRunFormat) + ")");
  }
  return record;
}

std::string enclosing_run_directory() { return environment_value("BERM_RUN"); }

void require_outside(const std::string& command) {
  if (enclosing_run_directory().empty() && !has_supervisor_above()) return;
  throw Error("`" + command + "` works only outside a run; ask the user to run it in another terminal");
}

}  // namespace berm
