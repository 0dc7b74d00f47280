#pragma once

// Some programs take another command as their arguments: `npx prisma`, `bundle exec rails`, `docker exec db
// dropdb`. Bundler loads it with no exec, and a container's is out of sight, so it is read from the runner's
// command line.

#include <string>
#include <string_view>
#include <vector>

#include "policy/commands/reading.h"

namespace berm {

struct InnerCommand {
  std::vector<std::string> argv;  // never empty; a package is named without its version
  // False if it runs in a container or on a server, or if it may be the runner's own subcommand, as in
  // `pnpm rm`.
  bool is_local = true;

  Invocation invocation(const Variables* environment = nullptr, bool complete = true) const {
    return {argv[0], "", argv, environment, complete};
  }
};

bool is_runner(std::string_view name);

// What the invocation runs, then what that runs, and so on. git is left out: it is judged by the state of its
// repository, when it starts.
std::vector<InnerCommand> inner_commands(const Invocation& invocation);

}  // namespace berm
