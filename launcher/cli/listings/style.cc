#include "launcher/cli/listings/style.h"

#include <unistd.h>

#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {

RunRecord chosen_run(const std::string& id_or_prefix) {
  try {
    return find_run(id_or_prefix);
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

}  // namespace berm
