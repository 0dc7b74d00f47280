#include "launcher/supervisor/surroundings.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "policy/engine/shared.h"
#include "policy/environment/variable_rules.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr std::string_view kPreload = "LD_PRELOAD=";

std::vector<std::string> other_preloads(std::string list) {
  for (char& c : list) c = c == ' ' ? ':' : c;
  std::vector<std::string> libraries = split(list, ':');
  std::erase_if(libraries,
                [](const std::string& name) { return name.empty() || name_of(name) == "libberm.so"; });
  return libraries;
}

bool can_preload(const std::string& path) { return path.find_first_of(" :$") == std::string::npos; }

// /proc/PID/environ shows the strings that the supervisor started with. It keeps a copy for its own helpers.
void move_out_of_sight(char*& entry) {
  char* copy = strdup(entry);
  if (copy == nullptr) throw std::bad_alloc();
  explicit_bzero(entry, strlen(entry));
  entry = copy;
}

}  // namespace

PrivateTemp::PrivateTemp(const std::string& workspace) {
  for (const std::string& given :
       {environment_value("TMPDIR"), std::string("/tmp"), std::string("/var/tmp"), std::string("/dev/shm")}) {
    if (!given.starts_with('/')) continue;
    std::string path = join_path(real_path(given), "berm-XXXXXX");
    if (is_within(path, workspace) || mkdtemp(path.data()) == nullptr) continue;
    path_ = path;
    return;
  }
  throw Error("cannot make a temp directory outside the workspace; set TMPDIR to a writable one");
}

PrivateTemp::~PrivateTemp() { remove_tree(path_); }

PathRule PrivateTemp::rule() const {
  return {.path_class = PathClass::kScratch,
          .base = path_,
          .text = "$TMPDIR",
          .origin = {.file = "berm", .preset = true}};
}

std::vector<std::string> inherited_environment(const Policy::Env& rules) {
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, strcspn(*entry, "="));
    if (!rules.deny.empty() && hides_variable(rules, name)) {
      move_out_of_sight(*entry);
    } else if (name != kPolicyVariable) {
      environment.emplace_back(*entry);
    }
  }
  return environment;
}

void add_preload(std::vector<std::string>& environment, const std::string& library) {
  std::vector<std::string> libraries;
  for (const std::string& entry : environment) {
    if (entry.starts_with(kPreload)) libraries = other_preloads(entry.substr(kPreload.size()));
  }
  if (!library.empty()) libraries.push_back(library);
  set_variable(environment, "LD_PRELOAD", join(libraries, ":"));
}

std::string preloadable_name(const std::string& library, const std::vector<std::string>& directories) {
  if (access(library.c_str(), R_OK) != 0) throw_errno("cannot find berm's library at " + escaped(library));
  if (can_preload(library)) return library;
  for (const std::string& directory : directories) {
    std::string link = join_path(directory, "libberm.so");
    if (can_preload(link) && symlink(library.c_str(), link.c_str()) == 0) return link;
  }
  throw Error("LD_PRELOAD cannot name " + escaped(library) +
              "; install berm where the path has no space, colon or $");
}

std::string find_program(const std::string& name) {
  const auto absolute = [](const std::string& path) {
    return join_path(real_path(path.find('/') == std::string::npos ? "." : parent_of(path)), name_of(path));
  };
  struct stat status {};
  if (name.find('/') != std::string::npos)
    return stat(name.c_str(), &status) == 0 || errno == EACCES ? absolute(name) : "";
  const char* const variable = getenv("PATH");
  std::string unusable;
  for (const std::string& directory : split(variable != nullptr ? variable : "/bin:/usr/bin", ':')) {
    const std::string path = directory.empty() ? name : join_path(directory, name);
    if (stat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) continue;
    if (access(path.c_str(), X_OK) == 0) return absolute(path);
    if (unusable.empty()) unusable = absolute(path);
  }
  return unusable;
}

}  // namespace berm
