#include "launcher/cli/authoring/starter.h"

#include <dirent.h>

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <set>

#include "policy/compile/listing.h"
#include "policy/compile/load.h"
#include "policy/engine/matcher.h"
#include "policy/git/ignore.h"
#include "policy/price/directories.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMaxEntries = 50'000;
constexpr size_t kMaxProjectDepth = 2;
constexpr size_t kMaxListed = 20;

// The lists are separated by spaces.
struct Toolchain {
  const char* name;
  const char* markers;
  const char* outputs;    // made by any build
  const char* sometimes;  // listed only if they are there
};
constexpr Toolchain kToolchains[] = {
    {"Rust", "Cargo.toml", "target", ""},
    {"JavaScript", "package.json", "",
     "dist build out coverage .next .nuxt .svelte-kit .turbo .parcel-cache"},
    {"Python", "pyproject.toml setup.py requirements.txt", ".pytest_cache",
     "build dist .mypy_cache .ruff_cache .tox .nox htmlcov"},
    {"Go", "go.mod", "", ""},
    {"CMake", "CMakeLists.txt", "build", "cmake-build-debug cmake-build-release"},
    {"Meson", "meson.build", "", "build builddir"},
    {"Maven", "pom.xml", "target", ""},
    {"Gradle", "build.gradle build.gradle.kts", "build .gradle", ""},
    {".NET", "*.csproj *.fsproj", "obj", "bin"},
    {"Ruby", "Gemfile", "", "coverage"},
    {"Elixir", "mix.exs", "_build deps", ""},
    {"Zig", "build.zig", ".zig-cache zig-out", ""},
    {"Terraform", "*.tf", ".terraform", ""},
};
constexpr const char* kSecretNames =
    ".env.* *.env *.pem *.key *.p12 *.pfx *.jks *.keystore id_rsa id_ecdsa id_ed25519 credentials.json "
    "service-account*.json secrets.json secrets.yaml secrets.yml *.tfvars *.tfstate .netrc .pypirc";
constexpr const char* kHarmlessNames = "*example* *sample* *template* *.dist";
constexpr const char* kUnsearched = ".git node_modules .venv venv __pycache__ vendor target";

bool matches_any(const char* patterns, std::string_view name) {
  const std::vector<std::string> all = split(patterns, ' ');
  return std::any_of(all.begin(), all.end(),
                     [&](const std::string& pattern) { return glob_matches(pattern, name); });
}

class Survey {
 public:
  explicit Survey(const Policy& policy)
      : policy_(policy), workspace_(policy.workspace), layout_(find_git_layout(workspace_)) {
    if (layout_) ignore_.emplace(*layout_, GitConfig(*layout_));
    // Breadth first, so that a huge tree loses only its depths.
    size_t seen = 0;
    for (queue_.emplace_back(workspace_, 0); !queue_.empty() && seen < kMaxEntries; queue_.pop_front()) {
      seen += visit(queue_.front().first, queue_.front().second);
    }
  }

  std::set<std::string> toolchains;
  std::set<std::string> scratch;
  std::set<std::string> uncounted;  // outputs that may hold something of a person's
  std::set<std::string> secrets;
  std::set<std::string> tracked_secrets;

 private:
  bool is_tracked(const std::string& path) { return ignore_ && ignore_->tracks(path); }
  bool is_ignored(const std::string& directory) { return ignore_ && ignore_->ignores(directory, true); }

  size_t visit(const std::string& directory, size_t depth) {
    std::map<std::string, unsigned char> types;
    for (const auto& entry : list_directory(directory).value_or(std::vector<DirectoryEntry>()))
      types[entry.name] = entry.type;
    for (const Toolchain& toolchain : kToolchains) {
      const auto is_marker = [&](const auto& entry) { return matches_any(toolchain.markers, entry.first); };
      if (depth > kMaxProjectDepth || std::none_of(types.begin(), types.end(), is_marker)) continue;
      // The members of a larger project are built at its top.
      note_outputs(directory, toolchain, types, toolchains.insert(toolchain.name).second);
    }
    for (const auto& [name, type] : types) {
      const std::string path = join_path(directory, name);
      const std::string rule = rule_for_path(path, workspace_);
      if (type == DT_DIR) {
        if (!matches_any(kUnsearched, name) && !scratch.contains(rule) && !uncounted.contains(rule)) {
          queue_.emplace_back(path, depth + 1);
        }
      } else if (name == ".env") {
        secrets.insert(type == DT_LNK ? rule : "**/.env");
      } else if (matches_any(kSecretNames, name) && !matches_any(kHarmlessNames, name)) {
        (is_tracked(path) ? tracked_secrets : secrets).insert(rule);
      }
    }
    return types.size();
  }

  void note_outputs(const std::string& directory, const Toolchain& toolchain,
                    const std::map<std::string, unsigned char>& types, bool expect_outputs) {
    for (const std::string& name : split(std::string(toolchain.outputs) + " " + toolchain.sometimes, ' ')) {
      const std::string path = join_path(directory, name);
      const auto found = types.find(name);
      const bool expected = expect_outputs && !name.empty() && matches_any(toolchain.outputs, name);
      if ((found == types.end() ? !expected : found->second != DT_DIR) || is_tracked(path)) continue;
      (found == types.end() || (is_ignored(path) && tool_mark_in(policy_, path) == ToolMark::kFirst)
           ? scratch
           : uncounted)
          .insert(rule_for_path(path, workspace_));
    }
  }

  const Policy& policy_;
  const std::string& workspace_;
  std::optional<GitLayout> layout_;
  std::optional<GitIgnore> ignore_;
  std::deque<std::pair<std::string, size_t>> queue_;
};

std::string list_lines(const std::set<std::string>& rules, const char* start, size_t most = SIZE_MAX) {
  std::string text;
  for (auto rule = rules.begin(); rule != rules.end() && most > 0; ++rule, --most) {
    text.append(start).append(yaml_scalar(*rule)).append("\n");
  }
  return text;
}

}  // namespace

std::string starter_policy(const std::string& workspace) {
  const Policy everyday = load_policy({.workspace = workspace, .file = "everyday"});
  const Survey survey(everyday);
  std::string text =
      "# What a program wrapped by berm may do here. After an edit, run `berm trust`.\n"
      "# `berm policy show` prints the whole policy, and `berm policy explain` tries one action against "
      "it.\n";
  if (!survey.toolchains.empty()) {
    text += "# Written for " + join({survey.toolchains.begin(), survey.toolchains.end()}, ", ") + ".\n";
  }
  text +=
      "version: 1\nextends: everyday  # or standard, strict, privileged, draft, read-only\n\nfilesystem:\n";
  text += "  # Neither read nor changed, also by the project's own programs when they run under berm.\n";
  text += survey.secrets.empty() ? "  deny:\n    # - \"**/.env\"\n"
                                 : "  deny:\n" + list_lines(survey.secrets, "    - ");
  if (!survey.tracked_secrets.empty()) {
    text +=
        "    # These look secret too, but git tracks them, and cannot work on a file that it may not read.\n";
    text += list_lines(survey.tracked_secrets, "    # - ", kMaxListed);
  }
  if (!survey.scratch.empty()) {
    text += "  # Build output: it changes freely, with no count and no undo.\n  scratch:\n";
    text += list_lines(survey.scratch, "    - ");
  }
  if (!survey.uncounted.empty()) {
    text +=
        "  # Probably build output, but it may hold results of yours: not counted, yet undoable.\n  "
        "uncounted:\n";
    text += list_lines(survey.uncounted, "    - ");
  }
  const Limits& limits = everyday.limits;
  text +=
      "  # read_only: [migrations]\n\n# The preset's limits, for each prompt under `berm start` and for the "
      "whole of a `berm run`.\nbudget:\n";
  text += "  # max_files: " + std::to_string(limits.max_files) + "  # files made, changed or deleted\n";
  text += "  # max_at_risk: " + std::to_string(limits.max_at_risk) +
          "  # of those, overwritten or deleted with no copy in git\n";
  text += "  # max_deletes: " + std::to_string(limits.max_deletes) + "\n\n";
  return text +
         "# The network is open. To close it but for some hosts:\n"
         "# network:\n"
         "#   only: [\"*.example.com\"]\n";
}

}  // namespace berm
