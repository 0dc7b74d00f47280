// What `everyday` holds for the sake of databases, volumes and buckets. No command is run.

#include "policy/commands/command_rules.h"
#include "policy/support/text.h"
#include "tests/unit/policy/loading.h"

namespace berm::test {
namespace {

class DataLoss : public Loading {
 protected:
  DataLoss() { load("extends: everyday"); }

  // The text of the rule that stops the command, or "". Variables may come first, as in a shell.
  std::string rule_for(const std::string& line) const {
    Words argv = split(line, ' ');
    Words environment;
    for (; argv[0].find('=') != std::string::npos; argv.erase(argv.begin())) environment.push_back(argv[0]);
    const Variables variables(environment);
    const CommandVerdict verdict = CommandJudge(loaded).judge({argv[0], "", argv, &variables});
    if (verdict.kind == CommandVerdict::Kind::kAllow) return "";
    return verdict.rule != nullptr ? verdict.rule->text : "no rule";
  }

  void expect(const std::string& rule, const Words& lines) const {
    for (const std::string& line : lines) EXPECT_EQ(rule_for(line), rule) << line;
  }
};

TEST_F(DataLoss, ACommandIsSeenBehindItsRunner) {
  for (const std::string runner : {"",
                                   "npx ",
                                   "npx -y -p prisma@5 ",
                                   "node /usr/lib/npm/bin/npx-cli.js ",
                                   "npm exec -- ",
                                   "npm -w a x ",
                                   "pnpm ",
                                   "pnpm --filter db exec ",
                                   "pnpm dlx ",
                                   "corepack pnpm ",
                                   "yarn ",
                                   "yarn run ",
                                   "yarn workspace db ",
                                   "bunx ",
                                   "bun x ",
                                   "bun ",
                                   "docker exec -it -e A=b web npx ",
                                   "docker compose -f a.yml run --rm web ",
                                   "kubectl -n a exec pod -c web -- ",
                                   "heroku run -a app "}) {
    expect("prisma migrate reset", {runner + "prisma migrate reset --force"});
    expect("", {runner + "prisma migrate deploy"});
  }
  expect("prisma migrate reset", {"npx prisma@latest migrate reset", "deno run -A npm:prisma migrate reset",
                                  "node node_modules/.bin/../prisma/build/index.js migrate reset"});
  expect("typeorm schema:drop", {"npx ts-node ./node_modules/typeorm/cli.js -d a.ts schema:drop"});
  expect("rails db:drop*",
         {"bin/rails db:drop", "ruby /usr/bin/bundle exec rails db:drop", "spring rails db:drop"});
  expect("manage.py flush",
         {"./manage.py flush", "python3 manage.py flush --noinput", "uv run manage.py flush",
          "poetry run python src/manage.py flush", "docker-compose exec web python manage.py flush"});
  expect("artisan migrate:fresh",
         {"php artisan migrate:fresh --seed", "vendor/bin/sail artisan migrate:fresh",
          "php8.2 artisan --env=testing migrate:fresh"});
  expect("alembic downgrade base",
         {"uvx --with a alembic==1.13 downgrade base", "python -m alembic downgrade base"});
  expect("dropdb", {"sudo -u postgres dropdb shop", "docker exec db dropdb -U shop_test shop"});
}

TEST_F(DataLoss, OtherSpellingsAreHeld) {
  expect("rake db:reset*",
         {"bundle exec rake db:migrate db:reset", "rake RAILS_ENV=production db:reset:primary"});
  expect("mix ecto.drop", {"mix do compile + ecto.drop"});
  expect("mix ecto.reset", {"mix ecto.reset --help"});
  expect("gradlew *flywayClean", {"./gradlew build :db:flywayClean"});
  expect("manage.py migrate * zero", {"python manage.py migrate shop zero"});
  expect("migrate drop", {"migrate -path db -database postgres://h/a drop -f"});
  expect("mysqladmin drop", {"mysqladmin -u root -psecret -f drop shop"});
  expect("pg_restore --clean --dbname=*",
         {"pg_restore -cd shop a.dump", "pg_restore --clean -d postgres://h/a a"});
  expect("docker volume rm", {"docker volume remove a", "docker --context b volume rm -f a"});
  expect("docker compose down --volumes",
         {"docker compose down -v", "docker compose -f a.yml down --volumes"});
  expect("docker-compose down --volumes", {"docker-compose -p a down -v --remove-orphans"});
  expect("docker system prune --volumes", {"docker system prune -af --volumes"});
  expect("aws rds delete-db-instance", {"aws --profile p rds delete-db-instance --db-instance-identifier a"});
  expect("gcloud sql instances delete", {"gcloud --project p beta sql instances delete a"});
  expect("gsutil rm -r", {"gsutil -m rm -R gs://a"});
  expect("az postgres *server delete", {"az postgres flexible-server delete -n a"});
  expect("fly volumes destroy", {"fly vol rm a"});
}

TEST_F(DataLoss, HarmlessNeighboursPass) {
  expect("", {"npx prisma migrate dev --name reset",
              "npx prisma db push",
              "pnpm add prisma",
              "yarn add dropdb",
              "supabase db diff -f reset",
              "supabase stop",
              "knex migrate:rollback",
              "rails db:migrate db:seed",
              "bundle exec rails db:test:prepare",
              "rake -T db:drop",
              "python manage.py sqlflush",
              "python manage.py migrate shop 0003",
              "python manage.py migrate shop zero --plan",
              "python manage.py help flush",
              "alembic downgrade -1",
              "php artisan migrate:status",
              "php artisan help db:wipe",
              "php artisan migrate:reset --pretend",
              "mix help ecto.drop",
              "mvn clean flyway:migrate",
              "gradle clean",
              "dotnet ef database update",
              "createdb shop",
              "dropdb --version",
              "pg_restore --clean -f a.sql a.dump",
              "docker exec db which dropdb",
              "docker compose down",
              "docker compose down -v --dry-run",
              "docker compose run -v a:/b web true",
              "docker volume ls",
              "docker system prune -f",
              "docker rm -f web",
              "aws rds describe-db-instances",
              "aws dynamodb delete-item",
              "aws rds delete-db-instance help",
              "gcloud storage rm gs://a/b",
              "gsutil rm gs://a/b",
              "az group list",
              "rclone purge build"});
}

TEST_F(DataLoss, ATestDatabaseIsFree) {
  expect("",
         {"dropdb --if-exists -h localhost shop_test", "dropdb test_shop", "docker exec db dropdb shop_test",
          "RAILS_ENV=test bundle exec rails db:drop db:create", "rake db:reset RAILS_ENV=test",
          "RAILS_ENV=test DATABASE_URL=postgres://h/shop_test?pool=5 rails db:drop",
          "MIX_ENV=test mix ecto.reset"});
  expect("dropdb", {"dropdb latest", "dropdb -h db_test shop"});
  expect("rails db:drop*",
         {"RAILS_ENV=test rails db:drop:all", "RAILS_ENV=test rails db:drop RAILS_ENV=production",
          "RAILS_ENV=test DATABASE_URL=postgres://test@h/shop rails db:drop",
          "RAILS_ENV=test docker exec web rails db:drop"});
}

TEST_F(DataLoss, EveryRuleHoldsItsOwnTextAndLetsHelpPass) {
  for (const Rule& rule : loaded.commands.ask) {
    EXPECT_NE(rule_for(rule.text), "") << rule.text;
    if (!rule.text.starts_with("mix ")) expect("", {rule.text + " --help"});
  }
}

TEST_F(DataLoss, YourOwnRulesLiftThemAndGainNoHoles) {
  load(
      "extends: everyday\ncommands: {allow: [prisma migrate reset, prettier], deny: [rm, rails console, "
      "bunx]}");
  expect("", {"npx prisma migrate reset", "pnpm rm a", "docker exec web rm a"});
  expect("rails console", {"bundle exec rails console"});
  expect("bunx", {"bunx prettier"});
  load("commands: {only: [prettier]}");
  expect("no rule", {"npx prettier"});
  load("commands: {allow: [yarn npm publish]}");
  expect("", {"yarn npm publish", "npx prisma migrate reset", "dropdb shop"});
}

}  // namespace
}  // namespace berm::test
