#include "policy/commands/grammar.h"

#include <span>

#include "policy/support/text.h"

namespace berm {
namespace {

constexpr uint8_t kGit = Grammar::kAbbreviates | Grammar::kListsValues;
constexpr uint8_t kFileTool = kGit | Grammar::kTakesFiles;
constexpr uint8_t kTaskRunner = Grammar::kAbbreviates | Grammar::kTakesTasks;

constexpr Grammar kGitGrammars[] = {
    {"reset", kGit, "hard soft mixed merge keep quiet|q patch|p pathspec-from-file="},
    {"push", kGit,
     "force|f force-with-lease force-if-includes delete|d mirror prune dry-run|n all|branches tags "
     "follow-tags "
     "set-upstream|u quiet|q verbose|v verify repo= push-option|o= receive-pack|exec= recurse-submodules="},
    {"send-pack", kGit,
     "force|f force-with-lease mirror dry-run|n all quiet|q verbose|v helper-status receive-pack|exec= "
     "remote= "
     "push-option="},
    {"http-push", Grammar::kListsValues, "force dry-run delete|d|D helper-status"},
    {"clean", kGit, "force|f dry-run|n interactive|i quiet|q exclude|e="},
    {"commit", kGit,
     "amend all|a no-verify|n dry-run message|m= file|F= reuse-message|C= reedit-message|c= template|t= "
     "author= "
     "date= fixup= squash= trailer= cleanup= pathspec-from-file= gpg-sign|S? untracked-files|u? signoff|s"},
    {"branch", kGit,
     "delete|d force|f move|m copy|c all|a remotes|r list|l set-upstream-to|u= sort= format= points-at="},
    {"tag", kGit, "delete|d force|f annotate|a list|l sign|s message|m= file|F= local-user|u= sort= format="},
    {"checkout", kGit,
     "force|f patch|p merge|m quiet|q detach|d track|t? ours|2 theirs|3 b= B= orphan= conflict= overlay "
     "pathspec-from-file="},
    {"switch", kGit,
     "force|f discard-changes create|c= force-create|C= detach|d merge|m quiet|q track|t? orphan= conflict="},
    {"restore", kGit, "source|s= staged|S worktree|W patch|p conflict= pathspec-from-file="},
    {"stash", kGit, "message|m= include-untracked|u all|a keep-index|k patch|p quiet|q pathspec-from-file="},
    {"rebase", kGit,
     "interactive|i onto= exec|x= strategy|s= strategy-option|X= gpg-sign|S? C= abort continue skip quit "
     "edit-todo show-current-patch"},
    {"merge", kGit,
     "message|m= file|F= strategy|s= strategy-option|X= gpg-sign|S? into-name= abort continue"},
    {"pull", kGit, "rebase|r? force|f strategy|s= strategy-option|X= depth= gpg-sign|S?"},
    {"add", kGit, "all|A force|f update|u patch|p dry-run|n chmod= pathspec-from-file="},
    {"rm", kGit, "force|f cached dry-run|n quiet|q pathspec-from-file="},
    {"worktree", kGit, "force|f b= B= reason= expire="},
    {"update-ref", kGit, "m="},
    {"log|show", Grammar::kListsValues, "grep= author= committer= S= G= max-count|n= since= until="},
};

constexpr Grammar kPrograms[] = {
    {"rm", kFileTool, "recursive|r|R force|f dir|d verbose|v no-preserve-root"},
    {"chmod|chown|chgrp", kFileTool, "recursive|R verbose|v reference= from="},
    {"cp", kFileTool, "recursive|r|R force|f archive|a target-directory|t= suffix|S="},
    {"mv|ln", kFileTool, "force|f symbolic|s target-directory|t= suffix|S="},
    {"shred|truncate", kFileTool, "force|f size|s= iterations|n= reference|r="},
    {"sed", kFileTool, "in-place|i? expression|e= file|f= line-length|l="},
    {"cat|dd|rmdir|tee|unlink|kill", kFileTool, ""},
    {"rsync", Grammar::kTakesFiles, "dry-run|n recursive|r archive|a rsh|e= filter|f= exclude= include="},
    {"curl", Grammar::kAbbreviates | Grammar::kTakesFiles,
     "request|X= data|d= header|H= output|o= upload-file|T= form|F= user|u= insecure|k"},
    {"find", Grammar::kSingleDash | Grammar::kTakesFiles, "name= iname= path= ipath= regex= printf="},
    {"terraform|tofu|terragrunt", Grammar::kSingleDash,
     "var= var-file= target= out= auto-approve destroy help|h"},
    {"go|java", Grammar::kSingleDash, ""},
    {"pulumi", 0, "cwd|C= stack|s= message|m= target|t= yes|y preview-only help|h", {"preview-only"}},
    {"kubectl|oc",
     0,
     "namespace|n= context= cluster= user= kubeconfig= server|s= filename|f= selector|l= output|o= raw= "
     "all-namespaces|A all force prune dry-run help|h",
     {.ignored_with = "raw"}},
    {"helm", 0, "namespace|n= kube-context= kubeconfig= description= dry-run help|h"},
    {"docker|podman",
     0,
     "host|H= context= config= log-level= output|o= set= force|f all|a push dry-run help",
     {.commands = "compose,buildx imagetools"}},
    {"docker-compose|podman-compose", 0, "file|f= project-name|p= push dry-run help|h"},
    {"buildx|docker-buildx", 0, "builder= file|f= tag|t= output|o= set= push help|h"},
    {"gh", 0, "repo|R= title|t= body|b= method|X= yes|y help|h"},
    {"aws",
     Grammar::kAbbreviates | Grammar::kHelpOperand,
     "recursive delete force dryrun quiet profile= region= endpoint-url= output= exclude= include= acl= "
     "storage-class= cache-control= help",
     {"dryrun", "s3 rm|sync"}},
    {"npm", 0, "dry-run global|g force|f workspace|w= prefix|C= registry= tag= access= otp= help|h"},
    {"pnpm",
     0,
     "dry-run global|g force|f workspace-root|w recursive|r filter|F= dir|prefix|C= registry= tag= access= "
     "otp= "
     "publish-branch= help|h",
     {.commands = "publish,recursive|multi|m publish"}},
    // yarn 1 takes `publish --dry-run` and publishes. Only later versions have `npm publish`.
    {"yarn",
     0,
     "dry-run|n force|f cwd= registry= tag= access= otp= new-version= message= help|h",
     {.commands = "npm publish,workspace * npm publish,workspaces foreach npm publish"}},
    {"bun", 0, "dry-run cwd= registry= tag= access= otp= help|h", {.commands = "publish"}},
    {"cargo",
     0,
     "dry-run|n package|p= manifest-path= registry= token= config= color= Z= C= help|h",
     {.commands = "publish"}},
    {"poetry|uv", 0, "dry-run directory|C= help|h"},
    {"twine|flit|hatch", Grammar::kAbbreviates, "repository|r= username|u= password|p= comment|c= help|h"},
    {"gem", Grammar::kAbbreviates, "key|k= host= otp= help|h"},
    {"dotnet", 0, "source|s= api-key|k= help|h"},
    {"rails|rake", kTaskRunner, "tasks|T= describe|D= help|h", {}, "RAILS_ENV"},
    // An alias such as ecto.reset gives its options, --help too, to its last task alone.
    {"mix", kTaskRunner, "", {}, "MIX_ENV"},
    {"gradle|gradlew", kTaskRunner, "task= exclude-task|x= dry-run|m help|h"},
    {"mvn|mvnw|flyway|mysqladmin|mariadb-admin", kTaskRunner, "help"},
    {"prisma", Grammar::kAbbreviates, "name|n= help|h"},
    {"supabase", Grammar::kAbbreviates, "file|f= recursive|r help|h"},
    {"manage.py|django-admin|django", Grammar::kAbbreviates, "plan help|h", {"plan", "migrate"}},
    {"artisan", Grammar::kAbbreviates, "pretend help|h", {"pretend", "migrate:reset"}},
    {"console", Grammar::kAbbreviates, "force|f help|h"},
    {"mikro-orm", Grammar::kAbbreviates, "run|r help|h"},
    {"migrate", Grammar::kSingleDash, "help"},
    {"dropdb|pg_restore", Grammar::kAbbreviates,
     "host|h= port|p= username|U= maintenance-db= dbname|d= clean|c help|version|V"},
    {"gcloud|gsutil", Grammar::kAbbreviates, "recursive|r|R help"},
    {"rclone", Grammar::kAbbreviates, "dry-run|n help|h"},
    {"alembic|flask|az|diesel|sqlx|dotnet-ef|heroku|wrangler|firebase|doctl|neonctl|neon|pscale|turso",
     Grammar::kAbbreviates, "help|h"},
    {"drizzle-kit|knex|sequelize|sequelize-cli|typeorm|typeorm-ts-node-commonjs|typeorm-ts-node-esm|ace|wp|"
     "drush|sail|liquibase|dbmate|atlas|pg_dropcluster|mongorestore|bq|fly|flyctl",
     Grammar::kAbbreviates, "help"},
};

constexpr Grammar kConventional;

const Grammar& look_up(std::span<const Grammar> table, std::string_view name) {
  for (const Grammar& grammar : table) {
    if (is_among(name, grammar.programs)) return grammar;
  }
  return kConventional;
}

}  // namespace

bool is_among(std::string_view word, std::string_view list) {
  while (!list.empty()) {
    if (take_until(list, '|') == word) return true;
  }
  return false;
}

std::optional<Grammar::Option> Grammar::find(std::string_view spelling) const {
  std::optional<Option> abbreviated;
  for (std::string_view rest = options; !rest.empty();) {
    std::string_view spellings = take_until(rest, ' ');
    Option option{.takes_value = spellings.ends_with('='), .may_attach_value = spellings.ends_with('?')};
    if (option.takes_value || option.may_attach_value) spellings.remove_suffix(1);
    option.name = spellings.substr(0, spellings.find('|'));
    while (!spellings.empty()) {
      const std::string_view known = take_until(spellings, '|');
      const std::string_view name = spelling.substr(spelling.starts_with("--") ? 2 : 0);
      // One letter after two dashes is an abbreviation, never the short option.
      const bool is_long = name.size() != spelling.size();
      if (known == name && !(is_long && known.size() == 1)) return option;
      if (is_long && !abbreviated && has(kAbbreviates) && known.size() > 1 && known.starts_with(name)) {
        abbreviated = option;
      }
    }
  }
  return abbreviated;
}

const Grammar& grammar_of_program(std::string_view name) { return look_up(kPrograms, name); }
const Grammar& grammar_of_git(std::string_view subcommand) { return look_up(kGitGrammars, subcommand); }

}  // namespace berm
