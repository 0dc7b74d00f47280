#include "workbench.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <set>

#include "policy/support/clock.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm::test {
namespace {

// Acts as the sandbox's user, while the test itself stays able to see everything.
class AsUser {
 public:
  explicit AsUser(uid_t user) : switched_(user != geteuid()) {
    if (switched_) {
      EXPECT_TRUE(setegid(user) == 0 && seteuid(user) == 0);
    }
  }
  ~AsUser() {
    if (switched_) {
      EXPECT_TRUE(seteuid(0) == 0 && setegid(0) == 0);
    }
  }

 private:
  bool switched_;
};

void describe(const std::string& path, std::string_view root, bool directory_times,
              std::map<Identity, std::string>& first_names, Snapshot& snapshot) {
  const FileState state = observe({.name = path}).value_or(FileState());
  const std::string name(relative_to(path, root));
  char mode[16];
  snprintf(mode, sizeof mode, "%o", state.mode);
  std::string& text = snapshot[name] = mode + (" " + std::to_string(state.owner)) + " " + state.link_text;
  if (directory_times || !state.is_directory()) text += " at " + std::to_string(state.modified_ns);
  if (state.is_file()) {
    const std::string content = read_file(path).value_or("unreadable");
    text += " " + escaped(content.substr(0, 30)) + " #" +
            std::to_string(std::hash<std::string>()(content) % 100000);
  }
  for (const auto& [key, value] : read_attributes({.name = path}).value_or(Attributes())) {
    text.append(" ").append(key).append("=").append(escaped(value));
  }
  text += " is " + first_names.try_emplace(state.identity, name).first->second;
  std::set<std::string> names;
  for (const auto& entry : list_directory(path).value_or(std::vector<DirectoryEntry>()))
    names.insert(entry.name);
  for (const std::string& each : names)
    describe(join_path(path, each), root, directory_times, first_names, snapshot);
}

}  // namespace

std::string differences(const Snapshot& expected, const Snapshot& actual) {
  Snapshot all = expected;
  all.insert(actual.begin(), actual.end());
  std::string text;
  for (const auto& [name, unused] : all) {
    const std::string wanted = expected.contains(name) ? expected.at(name) : "absent";
    const std::string found = actual.contains(name) ? actual.at(name) : "absent";
    if (wanted != found)
      text.append(name).append(": expected ").append(wanted).append(", found ").append(found) += '\n';
  }
  return text;
}

std::string skipped(const UndoReport& report) {
  std::string text;
  for (const UndoItem& item : report.items) {
    if (item.result != UndoItem::Result::kSkipped) continue;
    text.append(item.path.substr(item.path.find("/work/") + 6)).append(": ").append(item.reason) += '\n';
  }
  return text;
}

Workbench::Workbench(const Variant& variant) : Sandbox(variant) {
  setenv("BERM_STATE_DIR", state().c_str(), 1);
}

Workbench::~Workbench() { kill(); }

void Workbench::begin(StoreOptions options) {
  const AsUser user(uid());
  run = {.workspace = workspace(), .command = {"test"}};
  lock_ = begin_run(run);
  recorder_ = std::make_unique<Recorder>(run.directory, options);
  seq = 0;
}

void Workbench::end() {
  const AsUser user(uid());
  recorder_->close();
  end_run(run, 0);
  kill();
}

void Workbench::switch_runs() {
  auto present = std::tuple(run, seq, std::move(lock_), std::move(recorder_));
  std::tie(run, seq, lock_, recorder_) = std::exchange(aside_, std::move(present));
}

void Workbench::kill() {
  recorder_.reset();
  lock_.reset();
}

int Workbench::change(Op op, const std::string& target, const std::string& destination,
                      const std::function<int()>& call) {
  const AsUser user(uid());
  const std::string from = path(target);
  const std::string to = destination.empty() ? "" : path(destination);
  const bool lost = std::exchange(loses_outcome, false);
  const bool never = std::exchange(never_happens, false);
  const auto failure =
      recorder_->record({.id = ++seq,
                         .op = op,
                         .target = {.path = from, .recorded = !target.starts_with("~/")},
                         .destination = {.path = to, .recorded = !destination.starts_with("~/")},
                         .command = command});
  if (failure) return failure->error;
  if (never) return EINTR;
  const int error = call() == 0 ? 0 : errno;
  if (!lost) recorder_->finish(seq, seq, error);
  return error;
}

int Workbench::put(const std::string& name, const std::string& content, bool append) {
  return change(exists(name) ? Op::kWrite : Op::kCreate, name, "", [&] {
    const int flags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | (append ? O_APPEND : O_TRUNC);
    const Fd file(open(path(name).c_str(), flags, 0644));
    return file && write_all(file.get(), content) ? 0 : -1;
  });
}

int Workbench::erase(const std::string& name) {
  return change(Op::kDelete, name, "", [&] { return ::remove(path(name).c_str()); });
}

int Workbench::move(const std::string& from, const std::string& to, unsigned flags) {
  return change(flags == RENAME_EXCHANGE ? Op::kExchange : Op::kRename, from, to,
                [&] { return renameat2(AT_FDCWD, path(from).c_str(), AT_FDCWD, path(to).c_str(), flags); });
}

int Workbench::copy_in(const std::string& from, const std::string& to) {
  const FileState state = observe({.name = path(from)}).value_or(FileState());
  if (state.is_symlink()) return symlink(state.link_text, to);
  if (const int error = state.is_file() ? put(to, read(from)) : mkdir(to)) return error;
  for (const std::string& name : state.is_directory() ? list(from) : Words()) {
    if (const int error = copy_in(join_path(from, name), join_path(to, name))) return error;
  }
  return chmod(to, state.permissions());
}

int Workbench::move_by_copying(const std::string& from, const std::string& to) {
  if (!exists(from) || exists(to)) return EINVAL;
  recorder_->expect_copy(path(from), path(to), command);
  const int error = copy_in(from, to);
  if (error == 0) remove(from);
  return error;
}

int Workbench::link(const std::string& from, const std::string& to) {
  return change(Op::kLink, from, to, [&] { return ::link(path(from).c_str(), path(to).c_str()); });
}

int Workbench::mkdir(const std::string& name) {
  return exists(name) ? EEXIST
                      : change(Op::kCreate, name, "", [&] { return ::mkdir(path(name).c_str(), 0755); });
}

int Workbench::symlink(const std::string& text, const std::string& name) {
  if (exists(name)) return EEXIST;
  return change(Op::kCreate, name, "", [&] { return ::symlink(text.c_str(), path(name).c_str()); });
}

int Workbench::chmod(const std::string& name, mode_t mode) {
  return change(Op::kMetadata, name, "", [&] { return ::chmod(path(name).c_str(), mode); });
}

UndoReport Workbench::undo(const UndoOptions& options, const std::string& id) {
  const AsUser user(uid());
  return undo_run(find_run(id.empty() ? run.id : id), options);
}

uint64_t Workbench::checkpoint() {
  const AsUser user(uid());
  recorder_->checkpoint(++seq);
  return seq;
}

UndoReport Workbench::take_back(const UndoOptions& options, const std::string& id) {
  const AsUser user(uid());
  UndoReport report;
  recorder_->stand_aside([&](uint64_t journal_size) {
    report = undo_run(id.empty() ? run : find_run(id), options, Standstill{seq, journal_size});
  });
  return report;
}

void Workbench::let_settle(const std::string& name) const {
  const uint64_t changed_ns = observe({.name = path(name)}).value_or(FileState()).changed_ns;
  wait_until([&] { return unix_time_ns() > changed_ns + 20 * kMillisecond; });
}

Snapshot Workbench::snapshot(bool directory_times, const std::string& name) const {
  Snapshot snapshot;
  std::map<Identity, std::string> first_names;
  const std::string top = name.empty() ? workspace() : path(name);
  describe(top, top, directory_times, first_names, snapshot);
  return snapshot;
}

}  // namespace berm::test
