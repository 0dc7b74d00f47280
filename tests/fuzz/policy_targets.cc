#include <fnmatch.h>

#include <algorithm>

#include "policy/commands/command_rules.h"
#include "policy/compile/listing.h"
#include "policy/compile/load.h"
#include "policy/engine/matcher.h"
#include "policy/git/wildmatch.h"
#include "policy/image/compiled_image.h"
#include "policy/network/host_rules.h"
#include "policy/support/error.h"
#include "policy/support/text.h"
#include "tests/fuzz/target.h"

namespace berm::fuzz {
namespace {

using Words = std::vector<std::string>;

bool is_safe_to_print(std::string_view text) {
  return std::none_of(text.begin(), text.end(),
                      [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7f; });
}

// The input is a policy file.
bool compile_policy(std::string_view input) {
  static const TempDirectory directory;
  const PolicyRequest request{.workspace = directory.path(),
                              .file = directory.write("policy.yaml", input),
                              .state_directory = directory.path() + "/state"};
  Policy policy;
  try {
    policy = load_policy(request);
  } catch (const Error& error) {
    require(is_safe_to_print(error.what()), "an error holds no control character");
    return false;
  }
  const CompiledImage image(policy);
  require(match_path(image.get(), request.state_directory + "/runs").path_class == PathClass::kDeny,
          "no policy opens berm's state");
  require(match_path(image.get(), request.file).path_class <= PathClass::kReadOnly,
          "no policy lets its own file change");
  const HostRules hosts(policy.network);
  const Words argv = {"git", "push", "--force"};
  CommandJudge(policy).judge({argv[0], "", argv});
  require(is_safe_to_print(policy_text(policy, true)), "a listing holds no control character");
  return true;
}

// With every character but `*` and `?` quoted, fnmatch reads a pattern as berm does.
bool libc_matches(std::string_view pattern, const std::string& name) {
  std::string quoted;
  for (const char c : pattern) {
    if (c != '*' && c != '?') quoted += '\\';
    quoted += c;
  }
  return fnmatch(quoted.c_str(), name.c_str(), 0) == 0;
}

Words names_in(std::string_view path) {
  Words names = split(path, '/');
  std::erase_if(names, [](const std::string& name) { return name.empty() || name == "." || name == ".."; });
  return names;
}

// Whether the pattern matches the path or one of its parents.
bool covers(const Words& pattern, const Words& path) {
  std::vector<bool> reached(path.size() + 1);
  reached[0] = true;
  for (const std::string& part : pattern) {
    std::vector<bool> next(reached.size());
    for (size_t i = 0; i < next.size(); ++i) {
      next[i] = part == "**" ? reached[i] || (i > 0 && next[i - 1])
                             : i > 0 && reached[i - 1] && libc_matches(part, path[i - 1]);
    }
    reached = next;
  }
  return std::find(reached.begin(), reached.end(), true) != reached.end();
}

// A line with a path, then a line for each pattern to deny. Few and short patterns cannot overflow a Cursor.
bool match_globs(std::string_view input) {
  const Words lines = split(input, '\n');
  if (lines.size() < 2 || lines.size() > 4 || input.find('\0') != std::string_view::npos) return false;
  const Words path = names_in(lines[0]);
  Policy policy{.workspace = "/w"};
  policy.filesystem.rules.push_back({.path_class = PathClass::kGuarded, .base = "/w"});
  bool denied = false;
  for (size_t i = 1; i < lines.size(); ++i) {
    if (lines[i].size() > 255) return false;
    require(glob_matches(lines[i], lines[0]) == libc_matches(lines[i], lines[0]),
            "a glob agrees with fnmatch");
    wildmatch(lines[i], lines[0], i % 2 == 0);
    const Words pattern = names_in(lines[i]);
    if (pattern.size() > 8) return false;
    policy.filesystem.rules.push_back(
        {.path_class = PathClass::kDeny, .base = "/w", .glob = join(pattern, "/")});
    denied = denied || covers(pattern, path);
  }
  const Match match = match_path(CompiledImage(policy).get(), path.empty() ? "/w" : "/w/" + join(path, "/"));
  require((match.path_class == PathClass::kDeny) == denied, "the image denies just what its patterns cover");
  return true;
}

// A line with a rule, then a line for each word of a command.
bool match_command(std::string_view input) {
  using Kind = CommandVerdict::Kind;
  const Words lines = split(input, '\n');
  if (lines.size() < 2 || input.find('\0') != std::string_view::npos) return false;
  const std::string problem = command_rule_problem(lines[0]);
  require(is_safe_to_print(problem), "a complaint holds no control character");
  if (!problem.empty()) return false;
  const Invocation invocation{lines[1], "", std::span(lines).subspan(1)};
  const Rule rule{.text = lines[0], .origin = {.layer = 1}};
  Policy denying, listing;
  denying.commands.deny = {rule};
  listing.commands.only = {{rule}};
  const bool denied = CommandJudge(denying).judge(invocation).kind == Kind::kDeny;
  const bool listed = CommandJudge(listing).judge(invocation).kind == Kind::kAllow;
  require(denied || !listed, "a rule denies at least what it would permit");
  command_allow_excepts(denying.commands, rule);
  return true;
}

}  // namespace

Target policy_target() {
  return {"policy",
          compile_policy,
          {"version: 1\nextends: [strict, ssh]\nmode: preload\nbudget: {max_files: 20, refill: 10min}\n",
           "extends: none\nfilesystem:\n  allow: [., ~/notes]\n  deny: &hidden [\"**/.env\", 'a/*.k?y']\n"
           "  read_only: *hidden\n  scratch: [out]\n  temp: [\"*.tmp\"]\n  max_file_size: 1.5GB\n",
           "extends: none\nnetwork:\n  only: [\"*.example.com:443\", 10.0.0.0/8, \"[::1]:80\"]\n"
           "  sockets: [\"@name\", run/*.sock]\nrate: {changes: 10/s}\nenv: {deny: [\"*_KEY\"]}\n",
           "extends: none\ncommands:\n  deny:\n    - {match: git push --force, message: \"No.\\n\"}\n"
           "  allow: [git push]\n  shell: false\napproval: {ask: [delete, ./src], timeout: 2min}\n"
           "audit: {file: log.jsonl}\n"}};
}

Target glob_target() {
  return {"glob",
          match_globs,
          {"a/b/.env\n**/.env\n*.pem", "src/x/y/key.pem\nsrc/**/k?y.*\n*/x\n**/y/**/z",
           "abcabd/[e]\n*ab?\na*b*d/[e]", "A/b9\n[a-c]/[![:digit:]]\\9"}};
}

Target command_target() {
  return {
      "command",
      match_command,
      {"git reset --hard\ngit\n-C\ndir\nreset\n-q\n--har", "rm -rf /\n/bin/rm\n-r\n--force\n--\n/",
       "npm publish\nnode\n--require\nx\n/usr/bin/npm\npublish", "git push --force\ngit-push\norigin\n+main",
       "pip install *\npython3.11\n-m\npip\ninstall\nx", "sh -c\nbusybox\nsh\n-ec\ntrue",
       "git clean -f\n/lib64/ld-linux-x86-64.so.2\n--library-path\n/x\ngit\n-c\na=b\nclean\n-xdf"}};
}

}  // namespace berm::fuzz
