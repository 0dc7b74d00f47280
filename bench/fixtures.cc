#include <fcntl.h>

#include <cstdlib>

#include "bench/suite.h"
#include "policy/support/error.h"
#include "policy/support/fd.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {

Fixtures::Fixtures(const std::string& top, const std::string& build, const std::string& parent)
    : checkout(top),
      berm(build + "/bin/berm"),
      workload(build + "/libexec/berm/berm-workload"),
      static_workload(build + "/bench/berm-workload-static"),
      decisions(build + "/bench/berm-decisions"),
      floor(build + "/bench/berm-floor"),
      terminal(build + "/bench/berm-terminal"),
      web(build + "/bench/berm-web"),
      empty_library(build + "/bench/berm-empty.so"),
      packages(build + "/bench/npm"),
      agents(build + "/agents/node_modules"),
      turn(checkout + "/tests/agents/turn.js"),
      root_(parent) {
  clearenv();
  setenv("LANG", "C.UTF-8", 1);  // of the usual locales, the one for which libc opens most files
  setenv("PATH", ("/usr/bin:/bin:" + packages + "/node_modules/.bin").c_str(), 1);
  for (const auto& [variable, name] : {std::pair("HOME", "home"), std::pair("TMPDIR", "tmp")}) {
    make_directories(join_path(root_.path(), name));
    setenv(variable, join_path(root_.path(), name).c_str(), 1);
  }
  shell(root_.path(),
        "git config --global user.name bench && git config --global user.email bench@example.com && git "
        "config --global gc.auto 0");
}

void Fixtures::shell(const std::string& directory, const std::string& command) {
  if (!run_once({"sh", "-c", command}, directory)) throw Error("failed: " + command);
}

void Fixtures::write_tree(const std::string& directory, int count) {
  for (int index = 0; index < count; ++index) {
    const std::string folder =
        directory + "/part" + std::to_string(index / 2000) + "/unit" + std::to_string(index / 100);
    if (index % 100 == 0) make_directories(folder, 0755);
    const std::string path = folder + "/file" + std::to_string(index) + ".txt";
    const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
    // A few distinct contents keep git's own store small.
    if (!file || !write_all(file.get(), std::string(1000 + index % 7, 'x') + "\n"))
      throw_errno("cannot write " + path);
  }
}

bool Fixtures::repository(const std::string& name, std::string& path) {
  path = root_.path() + "/home/" + name;
  if (!made_.insert(name).second) return false;
  make_directories(path, 0755);
  shell(
      path,
      "git init -q && printf 'build/\\nnode_modules/\\n' > .gitignore && git add . && git commit -qm start");
  return true;
}

std::string Fixtures::named(const std::string& name) {
  std::string path;
  repository(name, path);
  return path;
}

std::string Fixtures::large() {
  std::string path;
  if (!repository("large", path)) return path;
  write_tree(path, 100'000);
  // Files as new as the index would be read again by every `git status`.
  shell(path, "sleep 1 && git add . && git commit -qm files && git status && sync");
  return path;
}

std::string Fixtures::project() {
  std::string path;
  if (!repository("project", path)) return path;
  constexpr int kUnits = 8;
  for (int unit = 0; unit < kUnits; ++unit) {
    const std::string name = unit == 0 ? "main" : "unit" + std::to_string(unit);
    replace_file(join_path(path, name + ".cc"),
                 "#include <map>\n#include <string>\nint " + name +
                     "() { return std::map<std::string, int>{{\"a\", 0}}[\"a\"]; }\n");
  }
  replace_file(path + "/Makefile",
               "build/program: $(patsubst %.cc,build/%.o,$(wildcard *.cc))\n\tg++ $^ -o $@\n"
               "build/%.o: %.cc\n\tmkdir -p build && g++ -O1 -c $< -o $@\n");
  return path;
}

std::string Fixtures::archive() {
  if (made_.insert("archive").second) {
    write_tree(root_.path() + "/packed", 20'000);
    shell(root_.path(), "tar cf archive.tar packed && rm -r packed && sync");
  }
  return root_.path() + "/archive.tar";
}

}  // namespace berm
