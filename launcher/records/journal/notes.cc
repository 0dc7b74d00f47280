#include "launcher/records/journal/notes.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "policy/model/agent_settings.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// Files that run code, or choose what is run, without anyone asking for it by name. A pattern is matched
// against the end of the path, and `*` spans directories.
struct Kind {
  const char* name;
  const char* patterns;
};

constexpr const char* kToolSetting = "tool setting that can run commands";

constexpr Kind kKinds[] = {
    {"CI script",
     ".github/workflows/* .github/actions/* .gitlab-ci.yml .circleci/* .buildkite/* .ci/* .travis.yml "
     ".drone.yml "
     ".woodpecker* Jenkinsfile azure-pipelines.yml bitbucket-pipelines.yml cloudbuild.yaml"},
    {"git hook or setting",
     ".git/*hooks/* .git/*config .husky/* .pre-commit-config.yaml .gitmodules .gitattributes"},
    {"build script",
     "Makefile makefile GNUmakefile *.mk CMakeLists.txt *.cmake configure configure.ac meson.build build.rs "
     "Cargo.toml package.json setup.py setup.cfg pyproject.toml tox.ini noxfile.py go.mod Gemfile Rakefile "
     "pom.xml "
     "*.gradle *.gradle.kts BUILD BUILD.bazel *.bzl justfile Dockerfile Dockerfile.* docker-compose.yml "
     "compose.yaml"},
    {kToolSetting, ".envrc .vscode/tasks.json .vscode/settings.json .devcontainer/*"},
    {"berm policy", "berm.yaml"},
};

const char* kind_of(const std::string& path) {
  static const auto patterns = [] {
    std::vector<std::pair<std::string, const char*>> all;
    for (const Kind& kind : kKinds) {
      for (const std::string& pattern : split(kind.patterns, ' '))
        all.emplace_back("*/" + pattern, kind.name);
    }
    for (const std::string_view setting : kAgentSettings) {
      for (const char* beneath : {"", "/*"})
        all.emplace_back("*/" + std::string(setting) + beneath, kToolSetting);
    }
    return all;
  }();
  for (const auto& [pattern, name] : patterns) {
    if (fnmatch(pattern.c_str(), path.c_str(), 0) == 0) return name;
  }
  return nullptr;
}

bool is_executable(mode_t mode) { return S_ISREG(mode) && (mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0; }
bool is_set_id(mode_t mode) { return S_ISREG(mode) && (mode & (S_ISUID | S_ISGID)) != 0; }

}  // namespace

std::vector<std::string> notes_on(const ChangedFile& file) {
  std::vector<std::string> notes;
  if (S_ISREG(file.old_mode) && S_ISREG(file.new_mode) && file.old_size > 0 && file.new_size == 0) {
    notes.emplace_back("emptied");
  }
  if (is_executable(file.new_mode) && !is_executable(file.old_mode)) notes.emplace_back("new executable");
  if (is_set_id(file.new_mode) && !is_set_id(file.old_mode)) notes.emplace_back("now set-id");
  if (S_ISDIR(file.new_mode)) return notes;
  if (const char* kind = kind_of(file.path)) {
    notes.push_back((file.old_mode == 0   ? "new "
                     : file.new_mode == 0 ? "deleted "
                                          : "changed ") +
                    std::string(kind));
  }
  return notes;
}

}  // namespace berm
