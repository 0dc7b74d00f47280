// What the guardrails hold, by the presets as they are shipped. No command is run.

#include "policy/commands/command_rules.h"
#include "policy/support/text.h"
#include "tests/unit/policy/loading.h"

namespace berm::test {
namespace {

class Guardrails : public Loading {
 protected:
  Guardrails() { load(); }

  // The text of the rule that holds or refuses the command, or "".
  std::string rule_for(const std::string& line) const {
    const Words argv = split(line, ' ');
    const CommandVerdict verdict = CommandJudge(loaded).judge({argv[0], "", argv});
    if (verdict.kind == CommandVerdict::Kind::kAllow) return "";
    return verdict.rule != nullptr ? verdict.rule->text : "no rule";
  }

  void expect(const std::string& rule, const Words& lines) const {
    for (const std::string& line : lines) EXPECT_EQ(rule_for(line), rule) << line;
  }
};

TEST_F(Guardrails, AnotherSpellingIsHeldAsThePlainOne) {
  expect("docker push",
         {"docker image push a", "docker --context x image push a", "docker buildx build --push .",
          "docker build -t a --push .", "docker buildx --builder b build -f x --push .",
          "docker buildx bake --push", "docker buildx build -o type=registry .",
          "docker buildx b --output=type=image,push=true .", "docker compose -f a.yml push",
          "docker compose build --push", "docker manifest push a", "docker buildx imagetools create -t a b"});
  expect("podman push", {"podman image push a", "podman manifest push a"});
  expect("docker-compose push", {"docker-compose -f a.yml push", "docker-compose build --push"});
  expect("buildx build --push", {"buildx build --push .", "buildx bake --set *.output=type=registry"});
  expect("helm uninstall", {"helm un a", "helm -n b del a"});
  expect("pulumi destroy", {"pulumi down", "pulumi -C infra dn -y"});
  expect("kubectl delete", {"kubectl apply --prune -f a -l b"});
  expect("pnpm publish", {"pnpm -w publish", "pnpm -r publish", "pnpm -F a publish", "pnpm recursive publish",
                          "corepack pnpm@9 publish", "node /usr/bin/corepack pnpm publish"});
  expect("yarn publish", {"yarn workspace a publish", "yarn --cwd a publish"});
  expect("yarn npm publish",
         {"yarn workspace a npm publish", "yarn workspaces foreach -A --from a npm publish"});
  expect("npm publish", {"npm pub", "npm -w a publish"});
  expect("gem push", {"gem pu a.gem"});
  expect("aws s3 rm --recursive",
         {"aws s3 sync . s3://b --delete", "aws --profile p s3 sync --del s3://a s3://b",
          "aws s3api delete-objects --bucket b", "aws s3 rm s3://b --rec"});
  expect("aws s3 rb", {"aws s3api delete-bucket --bucket b"});
  expect("gh repo delete", {"gh api -X DELETE repos/a/b", "gh api /repos/a/b --method=delete"});
  expect("gh release delete", {"gh api -XDELETE repos/a/b/releases/1"});
  expect("git push --force",
         {"git send-pack --force url main", "git send-pack url +main", "git http-push --force u m"});
  expect("git push --delete", {"git send-pack url :main"});
}

TEST_F(Guardrails, HarmlessNeighboursPass) {
  expect("", {"docker image pull a",
              "docker build -t push .",
              "docker buildx build --load .",
              "docker buildx build --push=false .",
              "docker buildx build -o type=local,dest=out .",
              "docker run a build --push",
              "docker compose run a push",
              "docker compose down",
              "helm get un",
              "pulumi up",
              "kubectl apply -f a",
              "kubectl apply --prune=false -f a",
              "pnpm -w run publish",
              "pnpm --filter publish test",
              "yarn workspace publish test",
              "aws s3 sync . s3://b",
              "aws s3 sync --profile p s3://b here --delete",
              "gh api repos/a/b",
              "gh api -X DELETE repos/a/b/labels/c",
              "git send-pack url main",
              "corepack enable",
              "git send-pack --stateless-rpc --helper-status --force-with-lease=a:b url --stdin"});
}

TEST_F(Guardrails, HelpPassesForEveryOne) {
  for (const Rule& rule : loaded.commands.ask) {
    EXPECT_NE(rule_for(rule.text), "") << rule.text;
    EXPECT_EQ(rule_for(rule.text + " --help"), "") << rule.text;
  }
  expect("", {"twine upload -h", "aws s3 rb help", "helm un -h", "docker image push --help"});
  expect("aws s3 rb", {"aws s3 rb s3://b help"});
}

TEST_F(Guardrails, ADryRunPassesOnlyWhereTheToolHasOne) {
  expect("", {"npm publish --dry-run", "npm unpublish a --dry-run", "pnpm -w publish --dry-run",
              "pnpm recursive publish --dry-run", "bun publish --dry-run", "yarn npm publish --dry-run",
              "cargo publish -n", "poetry publish --dry-run", "uv publish --dry-run", "helm un a --dry-run",
              "pulumi down --preview-only", "aws s3 rm s3://b --recursive --dryrun",
              "aws s3 sync . s3://b --delete --dryrun", "docker compose --dry-run push",
              "kubectl apply --prune -f a --dry-run=server", "git send-pack -n --force url main"});
  for (const char* line :
       {"yarn publish --dry-run", "yarn publish -n", "yarn publish npm --dry-run",
        "yarn workspace a publish --dry-run", "twine upload --dry-run a", "hatch publish -n",
        "flit publish --dry-run", "gem push --dry-run a", "cargo yank --dry-run", "docker push --dry-run a",
        "docker buildx build --push --dry-run .", "pulumi destroy --dry-run", "terraform destroy -dry-run",
        "aws s3 rb s3://b --dryrun", "aws s3 rm s3://b --recursive --dry-run",
        "kubectl delete --raw /a --dry-run=client"}) {
    EXPECT_NE(rule_for(line), "") << line;
  }
}

TEST_F(Guardrails, TheAdviceNamesNoDryRunThatWouldBeHeld) {
  for (const Rule& rule : loaded.commands.ask) {
    for (const std::string& quoted : split(rule.message, '`')) {
      if (!quoted.starts_with("--")) continue;
      EXPECT_EQ(rule_for(rule.text + " " + quoted), "") << rule.text;
    }
  }
}

TEST_F(Guardrails, YourOwnRulesMeetEitherSpelling) {
  load("commands: {allow: [docker push], deny: [helm un]}");
  expect("", {"docker image push a"});
  expect("helm un", {"helm un a"});
}

}  // namespace
}  // namespace berm::test
