#include "launcher/cli/listings/style.h"

#include <unistd.h>

#include "launcher/records/audit/reader.h"
#include "launcher/records/status/query.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {

RunRecord chosen_run(const std::string& id_or_prefix, Damaged damaged) {
  try {
    return find_run(id_or_prefix, damaged);
  } catch (const Error& error) {
    const bool is_path =
        id_or_prefix.find_first_of("/.") != std::string::npos || access(id_or_prefix.c_str(), F_OK) == 0;
    throw is_path ? Error(std::string(error.what()) + ". Paths go after --") : error;
  }
}

std::vector<std::string> chosen_paths(const std::vector<std::string>& words, const RunRecord& run) {
  std::vector<std::string> paths;
  for (const std::string& word : words) {
    if (word.empty()) throw Error("a path is empty");
    std::string path = word.starts_with('/') ? "/" : real_path(".");
    const std::vector<std::string> names = split(word, '/');
    for (size_t i = 0; i < names.size(); ++i) {
      if (names[i].empty() || names[i] == ".") continue;
      const bool follow = !is_within(path, run.workspace);
      path = names[i] == ".." ? std::string(parent_of(path)) : join_path(path, names[i]);
      if (follow && (i + 1 < names.size() || real_path(path) == run.workspace)) path = real_path(path);
    }
    paths.push_back(std::move(path));
  }
  return paths;
}

// After an undo, a number past the end would bring back all that the run did. A killed run's audit may lack
// its last events, so there any number is taken.
void require_event(const RunRecord& run, uint64_t seq) {
  if (!run.undoes.empty()) throw Error(escaped(run.id) + " is an undo, which has no events for --to");
  const bool is_past_the_end = is_live(run)
                                   ? seq > query_status(run, UINT64_MAX).events + 1
                                   : run.exit_code && seq > 1 && !AuditReader(run.directory, seq - 2).next();
  if (is_past_the_end)
    throw Error("run " + escaped(run.id) + " has no event " + std::to_string(seq) +
                "; `berm log` numbers them");
}

}  // namespace berm
