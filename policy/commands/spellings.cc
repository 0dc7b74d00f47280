#include "policy/commands/spellings.h"

#include <strings.h>

#include <algorithm>
#include <string>

#include "policy/engine/matcher.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Operand = ParsedArguments::Operand;
using Option = ParsedArguments::Option;

bool is_on(const ParsedArguments& given, std::string_view name) {
  return std::any_of(given.options.begin(), given.options.end(), [&](const Option& option) {
    return option.name == name && (option.value_guessed || option.value != "false");
  });
}

bool pushes_image(const ParsedArguments& given) {
  const auto exports_to_registry = [](const Option& option) {
    const std::string_view value = option.value.value_or("");
    return is_among(option.name, "output|set") &&
           (glob_matches("*type=registry*", value) || glob_matches("*push=true*", value));
  };
  return is_on(given, "push") || std::any_of(given.options.begin(), given.options.end(), exports_to_registry);
}

bool prunes(const ParsedArguments& given) { return is_on(given, "prune"); }

// To most of docker's commands, -v is a mount.
bool takes_volumes(const ParsedArguments& given) { return is_on(given, "v"); }

// With a bucket as its source alone, a sync deletes local files, which the path rules judge.
bool empties_bucket(const ParsedArguments& given) {
  constexpr size_t kDestination = 3;
  return given.has("delete") && given.operands.size() > kDestination &&
         std::any_of(given.operands.begin() + kDestination, given.operands.end(),
                     [](const Operand& operand) { return operand.text.starts_with("s3://"); });
}

// Whether `gh api` deletes something whose address has the pattern's form and no further names.
bool deletes_through_api(const ParsedArguments& given, std::string_view pattern) {
  const Option* method = given.find("method");
  if (method == nullptr || strcasecmp(std::string(method->value.value_or("")).c_str(), "DELETE") != 0)
    return false;
  return std::any_of(given.operands.begin(), given.operands.end(), [&](const Operand& operand) {
    const std::string_view path =
        operand.text.substr(std::min(operand.text.find("repos/"), operand.text.size()));
    return glob_matches(pattern, path) &&
           std::count(path.begin(), path.end(), '/') == std::count(pattern.begin(), pattern.end(), '/');
  });
}

bool deletes_repository(const ParsedArguments& given) { return deletes_through_api(given, "repos/*/*"); }
bool deletes_release(const ParsedArguments& given) {
  return deletes_through_api(given, "repos/*/*/releases/*");
}

// Over HTTP, a `git push` that has been judged already does its work through one of these.
bool is_started_by_hand(const ParsedArguments& given) { return !given.has("helper-status"); }

struct Spelling {
  std::string_view programs;
  std::string_view words;  // the first operands, as words_taken() reads them
  std::string_view plain;  // what stands for them
  bool (*applies)(const ParsedArguments&) = nullptr;
  std::string_view option = {};  // one that the plain command has as well
};

constexpr Spelling kSpellings[] = {
    {"git", "send-pack|http-push", "push", is_started_by_hand},
    // npm and gem take any beginning of a subcommand that is unambiguous.
    {"npm", "pu|pub|publ|publi|publis", "publish"},
    {"npm", "unp|unpu|unpub|unpubl|unpubli|unpublis", "unpublish"},
    {"gem", "pu|pus", "push"},
    {"gem", "y|ya|yan", "yank"},
    {"pnpm", "recursive|multi|m", ""},
    {"yarn", "workspace *", ""},
    {"yarn", "workspaces foreach", ""},
    {"docker|podman", "image|manifest|plugin|compose push", "push"},
    {"docker|podman", "buildx|builder|image|compose build|b|bake|f", "push", pushes_image},
    {"docker|podman", "build|bake", "push", pushes_image},
    {"docker", "buildx imagetools create", "push"},
    {"docker-compose|podman-compose", "build", "push", pushes_image},
    {"buildx|docker-buildx", "build|b|bake|f", "build", pushes_image, "push"},
    {"docker|podman", "volume remove", "volume rm"},
    {"docker|podman", "compose down", "compose down", takes_volumes, "volumes"},
    {"docker-compose|podman-compose|sail", "down", "down", takes_volumes, "volumes"},
    {"gcloud", "alpha|beta", ""},
    {"fly|flyctl", "volumes|volume|vol|v destroy|delete|remove|rm", "volumes destroy"},
    {"fly|flyctl", "apps|app destroy|delete|remove|rm", "apps destroy"},
    {"fly|flyctl", "destroy", "apps destroy"},
    {"heroku", "destroy|apps:delete", "apps:destroy"},
    {"diesel|sqlx", "db", "database"},
    {"helm", "un|del|delete", "uninstall"},
    {"kubectl", "apply", "delete", prunes},
    {"pulumi", "down|dn", "destroy"},
    {"gh", "api", "repo delete", deletes_repository},
    {"gh", "api", "release delete", deletes_release},
    {"aws", "s3 sync", "s3 rm", empties_bucket, "recursive"},
    {"aws", "s3api delete-objects", "s3 rm", nullptr, "recursive"},
    {"aws", "s3api delete-bucket", "s3 rb"},
};

}  // namespace

std::optional<ParsedArguments> plain_spelling(std::string_view program, const ParsedArguments& given) {
  for (const Spelling& spelling : kSpellings) {
    if (!is_among(program, spelling.programs)) continue;
    const std::optional<size_t> taken = given.words_taken(spelling.words);
    if (!taken || (spelling.applies != nullptr && !spelling.applies(given))) continue;
    ParsedArguments plain{.grammar = given.grammar, .options = given.options};
    for (std::string_view rest = spelling.plain; !rest.empty();) {
      plain.operands.push_back({take_until(rest, ' '), {}});
    }
    plain.operands.insert(plain.operands.end(), given.operands.begin() + static_cast<ptrdiff_t>(*taken),
                          given.operands.end());
    if (!spelling.option.empty()) plain.imply(spelling.option);
    return plain;
  }
  return std::nullopt;
}

}  // namespace berm
