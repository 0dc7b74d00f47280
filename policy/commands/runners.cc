#include "policy/commands/runners.h"

#include <optional>
#include <unordered_set>
#include <utility>

#include "policy/commands/git_command.h"
#include "policy/commands/grammar.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

struct Runner {
  std::string_view programs;
  std::string_view words;       // the operands before the command: each is "*" or a list for is_among()
  std::string_view with_value;  // options that take the next word
  bool is_local = true;
};

constexpr std::string_view kNpmValues = "-p|--package|-c|--call|-w|--workspace|--prefix|--registry|--cache";
constexpr std::string_view kPnpmValues = "-F|--filter|-C|--dir|--package|--reporter";
constexpr std::string_view kYarnValues = "--cwd|-p|--package";
constexpr std::string_view kBunValues = "--cwd|-F|--filter|-p|--package|--env-file";
constexpr std::string_view kPythonValues =
    "-p|--python|-w|--with|--with-editable|--with-requirements|--from|--spec|--project|--package|-C|"
    "--directory|--env-file|--extra|--group|--index|-e|--env|-n|--name|--prefix";
constexpr std::string_view kContainerValues =
    "-H|--host|-c|--context|--config|-f|--file|-p|--publish|--project-name|--project-directory|--profile|-e|"
    "--env|--env-file|-u|--user|-w|--workdir|-v|--volume|--mount|--name|--network|--net|--platform|-l|"
    "--label|--index|--add-host|--pull|--entrypoint";
constexpr std::string_view kServerValues =
    "-n|--namespace|-c|--container|--context|--kubeconfig|-a|--app|-r|--remote|-e|--env|-s|--size";

// The first that fits is taken.
constexpr Runner kRunners[] = {
    {"npx|pnpx|bunx", "", kNpmValues},
    {"npm", "exec|x", kNpmValues},
    {"pnpm", "exec|dlx", kPnpmValues},
    {"pnpm", "run", kPnpmValues, false},
    {"pnpm", "", kPnpmValues, false},
    {"yarn", "exec|dlx", kYarnValues},
    {"yarn", "workspace * exec|run", kYarnValues, false},
    {"yarn", "workspace *", kYarnValues, false},
    {"yarn", "run", kYarnValues, false},
    {"yarn", "", kYarnValues, false},
    {"bun", "x", kBunValues},
    {"bun", "run", kBunValues, false},
    {"deno", "run|x", "-c|--config", false},
    {"ts-node|tsx", "", "-r|--require|-P|--project|--tsconfig", false},
    {"bundle|bundler", "exec|exe|ex|e", "--gemfile"},
    {"spring", "", "", false},
    {"composer", "exec", "-d|--working-dir"},
    {"uv", "tool run", kPythonValues},
    {"uv|poetry|pipenv|pdm|hatch|pipx|rye|pixi|conda|mamba|micromamba", "run", kPythonValues},
    {"uvx", "", kPythonValues},
    {"sudo|doas", "", "-u|--user|-g|--group|-D|--chdir", false},
    {"sail|symfony", "", "", false},
    {"docker|podman", "compose|container exec|run *", kContainerValues, false},
    {"docker|podman|docker-compose|podman-compose", "exec|run *", kContainerValues, false},
    {"kubectl|oc", "exec *", kServerValues, false},
    {"heroku", "run", kServerValues, false},
};

// "prisma" for prisma@5, npm:prisma and alembic==1.13.
std::string without_version(std::string_view word) {
  if (word.starts_with("npm:")) word.remove_prefix(4);
  if (word.find('/') == std::string_view::npos) word = word.substr(0, word.find_first_of("@=", 1));
  return std::string(word);
}

std::optional<InnerCommand> run_by(const Runner& runner, std::span<const std::string> argv) {
  std::string_view words = runner.words;
  for (size_t at = 1; at < argv.size(); ++at) {
    const std::string& word = argv[at];
    if (word.starts_with('-')) {
      if (is_among(word, runner.with_value)) ++at;
    } else if (words.empty()) {
      InnerCommand inner{{argv.begin() + static_cast<ptrdiff_t>(at), argv.end()}, runner.is_local};
      inner.argv[0] = without_version(word);
      return inner;
    } else if (const std::string_view wanted = take_until(words, ' ');
               wanted != "*" && !is_among(word, wanted)) {
      break;
    }
  }
  return std::nullopt;
}

// yarn's and pnpm's wrappers, and many scripts, start node_modules/prisma/build/index.js and not its link.
std::optional<InnerCommand> package_entered_by(const Reading& reading) {
  constexpr std::string_view kModules = "node_modules/";
  constexpr std::string_view kFromLinks = ".bin/../";
  const size_t modules = reading.path.rfind(kModules);
  if (modules == std::string_view::npos || reading.argv.empty() ||
      !is_among(plain_name(name_of(reading.path)), "index|cli|bin|main")) {
    return std::nullopt;
  }
  std::string_view rest = reading.path.substr(modules + kModules.size());
  if (rest.starts_with(kFromLinks)) rest.remove_prefix(kFromLinks.size());
  if (rest.starts_with('@')) rest.remove_prefix(1);
  InnerCommand inner{{reading.argv.begin(), reading.argv.end()}, false};
  inner.argv[0] = take_until(rest, '/');
  return inner;
}

std::optional<InnerCommand> inner_command(const Invocation& invocation) {
  for (const Reading& reading : readings_of(invocation)) {
    const std::string_view name = plain_name(name_of(reading.path));
    if (is_runner(name)) {
      for (const Runner& runner : kRunners) {
        auto inner = is_among(name, runner.programs) ? run_by(runner, reading.argv) : std::nullopt;
        // `yarn npm` is yarn's own.
        if (inner && (name != "yarn" || inner->argv[0] != "npm")) return inner;
      }
    } else if (auto inner = package_entered_by(reading)) {
      return inner;
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_runner(std::string_view name) {
  static const auto kNames = [] {
    std::unordered_set<std::string_view> names;
    for (const Runner& runner : kRunners) {
      for (std::string_view rest = runner.programs; !rest.empty();) names.insert(take_until(rest, '|'));
    }
    return names;
  }();
  return kNames.contains(plain_name(name));
}

std::vector<InnerCommand> inner_commands(const Invocation& invocation) {
  constexpr size_t kDeepest = 6;
  std::vector<InnerCommand> chain;
  while (chain.size() < kDeepest) {
    auto inner = inner_command(chain.empty() ? invocation : chain.back().invocation());
    if (!inner || is_git_name(name_of(inner->argv[0]))) break;
    inner->is_local &= chain.empty() || chain.back().is_local;
    chain.push_back(std::move(*inner));
  }
  return chain;
}

}  // namespace berm
