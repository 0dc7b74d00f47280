#include "tests/harness/sandbox.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm::test {
namespace {

constexpr uid_t kNobody = 65534;
constexpr const char* kPrograms = "/tests/programs/bin";

std::string search_path(const std::string& prefix) {
  return prefix + "/bin:" + prefix + kPrograms + ":/usr/bin:/bin:/usr/sbin:/sbin";
}

bool everyone_can_reach(std::string_view path) {
  struct stat status {};
  if (stat(std::string(path).c_str(), &status) != 0 || !(status.st_mode & S_IXOTH)) return false;
  return path == "/" || everyone_can_reach(parent_of(path));
}

std::string build_under_test() {
  const std::string chosen = environment_value("BERM_TEST_BUILD");
  return real_path(chosen.empty() ? BERM_BUILD_DIR : chosen);
}

std::string make_root() {
  const std::string parent = environment_value("BERM_TEST_ROOT");
  std::string root = (parent.empty() ? "/tmp" : parent) + "/berm-test-XXXXXX";
  if (!mkdtemp(root.data())) throw_errno(root);
  return real_path(root);
}

}  // namespace

Sandbox::Sandbox(const Variant& variant)
    : variant_(variant), root_(make_root()), prefix_(build_under_test()), directory_(workspace()) {
  give_to_user(root_);
  make_directory(workspace());
  make_directory(home());
  environment_ = {
      {"PATH", search_path(prefix_)},
      {"HOME", home()},
      {"BERM_STATE_DIR", state()},
      {"LANG", "C.UTF-8"},
      {"TERM", "dumb"},
      {"TZ", "UTC"},
      {"GIT_CONFIG_NOSYSTEM", "1"},
      {"GIT_AUTHOR_NAME", "test"},
      {"GIT_AUTHOR_EMAIL", "test@example.com"},
      {"GIT_COMMITTER_NAME", "test"},
      {"GIT_COMMITTER_EMAIL", "test@example.com"},
  };
  if (variant.user == User::kNobody && !everyone_can_reach(berm_path())) use_private_copy();
}

Sandbox::~Sandbox() {
  if (environment_value("BERM_TEST_KEEP").empty()) {
    remove_tree(root_);
  } else {
    fprintf(stderr, "kept %s\n", root_.c_str());
  }
}

uid_t Sandbox::uid() const { return variant_.user == User::kNobody ? kNobody : geteuid(); }

std::string Sandbox::path(std::string_view name) const {
  if (name.starts_with('/')) return std::string(name);
  if (name == "~" || name.starts_with("~/")) return home().append(name.substr(1));
  return name == "." ? workspace() : join_path(workspace(), name);
}

std::string Sandbox::test_program(std::string_view name) const {
  return join_path(prefix_ + kPrograms, name);
}

std::string Sandbox::driver() const {
  return test_program(variant_.driver == Linkage::kStatic ? "driver-static" : "driver");
}

std::string Sandbox::find_program(std::string_view name) const {
  const auto chosen = environment_.find("PATH");
  for (const auto& folder :
       split(chosen == environment_.end() ? search_path(prefix_) : chosen->second, ':')) {
    std::string candidate = join_path(folder, name);
    if (access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return "";
}

void Sandbox::write(std::string_view name, std::string_view content, mode_t mode) const {
  const std::string file = path(name);
  make_directory(parent_of(file));
  const Fd fd(open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
  if (!fd || !write_all(fd.get(), content)) throw_errno(file);
  give_to_user(file);
  fchmod(fd.get(), mode);
}

void Sandbox::write_files(std::string_view prefix, int count) const {
  for (int i = 1; i <= count; ++i) write(std::string(prefix) + std::to_string(i));
}

void Sandbox::make_directory(std::string_view name) const {
  const std::string directory = path(name);
  if (exists(directory)) return;
  make_directory(parent_of(directory));
  if (mkdir(directory.c_str(), 0755) != 0 || chmod(directory.c_str(), 0755) != 0) throw_errno(directory);
  give_to_user(directory);
}

void Sandbox::make_symlink(std::string_view target, std::string_view name) const {
  const std::string link = path(name);
  make_directory(parent_of(link));
  if (symlink(std::string(target).c_str(), link.c_str()) != 0) throw_errno(link);
  give_to_user(link);
}

void Sandbox::remove(std::string_view name) const {
  if (!remove_tree(path(name))) throw_errno(path(name));
}

std::string Sandbox::read(std::string_view name) const {
  const std::optional<std::string> content = read_file(path(name));
  if (content) return *content;
  const char* error = strerrorname_np(errno);
  return std::string("<") + error + ">";
}

bool Sandbox::exists(std::string_view name) const {
  struct stat status {};
  return lstat(path(name).c_str(), &status) == 0;
}

mode_t Sandbox::mode_of(std::string_view name) const {
  struct stat status {};
  if (lstat(path(name).c_str(), &status) != 0) throw_errno(path(name));
  return status.st_mode & ALLPERMS;
}

Words Sandbox::list(std::string_view name) const {
  Words names;
  for (const DirectoryEntry& entry : list_directory(path(name)).value_or(std::vector<DirectoryEntry>())) {
    names.push_back(entry.name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::map<std::string, std::string> Sandbox::tree(std::string_view name) const {
  std::map<std::string, std::string> found;
  for (const std::string& entry : list(name)) {
    const std::string file = join_path(path(name), entry);
    struct stat status {};
    if (lstat(file.c_str(), &status) != 0) continue;
    char mode[8];
    snprintf(mode, sizeof mode, " %o", status.st_mode & ALLPERMS);
    if (S_ISLNK(status.st_mode)) {
      found[entry] = "symlink " + read_link(file).value_or("");
    } else if (S_ISREG(status.st_mode)) {
      found[entry] = std::string("file") + mode + " " + read(file);
    } else if (S_ISDIR(status.st_mode)) {
      found[entry] = std::string("directory") + mode;
      for (const auto& [inner, text] : tree(file)) found[join_path(entry, inner)] = text;
    } else {
      found[entry] = std::string(S_ISFIFO(status.st_mode) ? "fifo" : "special") + mode;
    }
  }
  return found;
}

void Sandbox::commit_workspace() const {
  const char* script =
      "cd \"$0\" && git init -q -b main && git add -A && git commit -q --allow-empty -m Start";
  const Result result = plain({"sh", "-c", script, workspace()});
  if (result.exit_code != 0) throw Error("cannot commit the workspace: " + result.err);
}

void Sandbox::policy(std::string_view yaml) {
  const bool has_version = yaml.starts_with("version:") || yaml.find("\nversion:") != std::string_view::npos;
  // At the end, so that line numbers in messages are those of the test's text.
  write(policy_path(), std::string(yaml) + (has_version ? "" : "\nversion: 1\n"));
  has_policy_ = true;
}

void Sandbox::use_private_copy() {
  const std::string copy = root_ + "/install";
  if (prefix_ == copy) return;
  for (const char* folder : {"/bin", "/lib", kPrograms}) {
    for (const std::string& name : list(prefix_ + folder)) {
      write(join_path(copy + folder, name), read(join_path(prefix_ + folder, name)), 0755);
    }
  }
  prefix_ = copy;
  set_env("PATH", search_path(prefix_));
}

Result Sandbox::run(const Words& command, const Words& options) const {
  return plain(wrapped(command, options));
}

Result Sandbox::run_shell(const std::string& script, const Words& options) const {
  return run({"sh", "-c", script}, options);
}

Result Sandbox::drive(const Words& calls, const Words& options) const {
  return run(Words{driver()} + calls, options);
}

Result Sandbox::berm(const Words& arguments) const { return plain(Words{berm_path()} + arguments); }

Result Sandbox::plain(const Words& command, std::string_view input) const {
  Child child = start(command);
  child.feed(input);
  return child.finish();
}

Result Sandbox::plain_shell(const std::string& script) const { return plain({"sh", "-c", script}); }

Words Sandbox::wrapped(const Words& command, const Words& options) const {
  Words line = {berm_path(), "run", "--mode", mode_name(variant_.mode)};
  if (has_policy_) line = line + Words{"-p", policy_path()};
  return line + options + Words{"--"} + command;
}

Child Sandbox::start(const Words& command) const { return Child(launch(command, false)); }
Child Sandbox::start_on_terminal(const Words& command) const { return Child(launch(command, true)); }

Child::Launch Sandbox::launch(const Words& command, bool terminal) const {
  const std::string& name = command.at(0);
  const std::string program = name.find('/') == std::string::npos ? find_program(name) : name;
  if (program.empty()) throw Error(name + " is not installed; cmake/packages lists what the tests need");
  Words environment;
  for (const auto& [key, value] : environment_) environment.push_back(join({key, value}, "="));
  return {program, command, environment, directory_, uid(), terminal};
}

void Sandbox::give_to_user(const std::string& absolute) const {
  if (uid() != geteuid() && lchown(absolute.c_str(), uid(), uid()) != 0) throw_errno(absolute);
}

Words operator+(Words first, const Words& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

}  // namespace berm::test
