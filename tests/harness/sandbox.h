#pragma once

// A throwaway world for one test, removed afterwards (BERM_TEST_KEEP=1 keeps it and prints where):
//
//   ROOT/work    the workspace, where programs start
//   ROOT/home    $HOME
//   ROOT/state   $BERM_STATE_DIR
//
// ROOT is made in $BERM_TEST_ROOT, else /tmp. The `standard` preset makes /tmp scratch, so a test that wants
// a place which may not be changed uses the home directory or a rule of its own.
//
// Programs get a fixed environment with a git identity. Its PATH has `berm`, the test programs and the
// system's directories. A path given to any member starts at the workspace, unless it begins "/" or "~/".

#include <map>
#include <string>
#include <string_view>

#include "tests/harness/child.h"
#include "tests/harness/variant.h"

namespace berm::test {

class Sandbox {
 public:
  explicit Sandbox(const Variant& variant = {});
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  virtual ~Sandbox();

  const Variant& variant() const { return variant_; }
  bool sealed() const { return variant_.mode == Mode::kSealed; }
  uid_t uid() const;

  // Places, as absolute real paths.
  const std::string& root() const { return root_; }
  std::string workspace() const { return root_ + "/work"; }
  std::string home() const { return root_ + "/home"; }
  std::string state() const { return root_ + "/state"; }
  std::string path(std::string_view name) const;
  std::string berm_path() const { return prefix_ + "/bin/berm"; }
  std::string shim_path() const { return prefix_ + "/lib/libberm.so"; }
  std::string test_program(std::string_view name) const;  // one built from tests/programs
  std::string driver() const;                             // static or dynamic, by the variant

  // The path of a program on the sandbox's PATH, or "".
  std::string find_program(std::string_view name) const;

  // Files. What is made belongs to the variant's user, and missing parents are made too.
  void write(std::string_view name, std::string_view content = "original\n", mode_t mode = 0644) const;
  void write_files(std::string_view prefix, int count) const;  // PREFIX1 to PREFIXcount
  void make_directory(std::string_view name) const;
  void make_symlink(std::string_view target, std::string_view name) const;
  void remove(std::string_view name) const;
  std::string read(std::string_view name) const;  // "<ENOENT>" and the like if it cannot be read
  bool exists(std::string_view name) const;       // a dangling symlink does
  mode_t mode_of(std::string_view name) const;    // the permission bits
  Words list(std::string_view name = ".") const;  // sorted

  // Everything beneath a directory: relative path to "file 644 CONTENT", "directory 755", "symlink TARGET".
  std::map<std::string, std::string> tree(std::string_view name = ".") const;

  // Makes the workspace a git repository on branch main, with all that it holds committed.
  void commit_workspace() const;

  // Settings for what is started afterwards.
  void policy(std::string_view yaml);  // passed with -p; "version: 1" is added unless there is a version
  std::string policy_path() const { return root_ + "/policy.yaml"; }
  void set_env(const std::string& name, const std::string& value) { environment_[name] = value; }
  void unset_env(const std::string& name) { environment_.erase(name); }
  void change_directory(std::string_view name) { directory_ = path(name); }

  // Switches to copies of berm and the test programs inside ROOT, for a test that might damage them.
  void use_private_copy();

  // Under `berm run`, in the variant's mode and with the policy. `options` come before the "--".
  Result run(const Words& command, const Words& options = {}) const;
  Result run_shell(const std::string& script, const Words& options = {}) const;  // sh -c
  Result drive(const Words& calls, const Words& options = {}) const;             // see tests/programs/driver

  // `berm ARGUMENTS`, exactly as given.
  Result berm(const Words& arguments) const;

  // Without berm.
  Result plain(const Words& command, std::string_view input = "") const;
  Result plain_shell(const std::string& script) const;

  // In the background, as in `Child agent = start(wrapped({"sh"}));`.
  Words wrapped(const Words& command, const Words& options = {}) const;  // the command line of run()
  Child start(const Words& command) const;
  Child start_on_terminal(const Words& command) const;

 private:
  Child::Launch launch(const Words& command, bool terminal) const;
  void give_to_user(const std::string& absolute) const;

  Variant variant_;
  std::string root_;
  std::string prefix_;  // holds bin/, lib/ and tests/programs/bin/
  std::string directory_;
  std::map<std::string, std::string> environment_;
  bool has_policy_ = false;
};

// `first` followed by `rest`.
Words operator+(Words first, const Words& rest);

}  // namespace berm::test
