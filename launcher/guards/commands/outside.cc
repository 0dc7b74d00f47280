#include "launcher/guards/commands/outside.h"

#include <unistd.h>

#include <algorithm>

#include "launcher/base/processes/environment.h"
#include "launcher/guards/commands/programs.h"
#include "policy/commands/grammar.h"
#include "policy/support/encodings.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {

std::vector<std::string> trusted_search_path(const Image& image) {
  std::vector<std::string> directories = split(environment_value("PATH") + ":/usr/bin:/bin", ':');
  std::erase_if(directories,
                [&](const std::string& directory) { return !is_beyond_reach(image, directory); });
  for (std::string& directory : directories) directory = real_path(directory);
  return directories;
}

void require_beyond_reach(const Image& image, const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    const size_t slash = word.find('/');
    // Also the value of an option, as in -F/path or --file=/path.
    const bool is_absolute = slash == 0 || (slash != std::string::npos &&
                                            (word[slash - 1] == '=' || (slash == 2 && word[0] == '-')));
    const std::string path = is_absolute ? word.substr(slash) : "/dev/null";
    if (path != "/dev/null" && !is_beyond_reach(image, path))
      throw Error("the run could change " + escaped(path) + "; put it under filesystem.read_only");
  }
}

std::vector<std::string> outside_command(const Image& image, std::vector<std::string> command) {
  for (const std::string& directory : trusted_search_path(image)) {
    const std::string file = join_path(directory, command.at(0));
    if (command[0].find('/') == std::string::npos && access(file.c_str(), X_OK) == 0) command[0] = file;
  }
  if (!command.at(0).starts_with('/'))
    throw Error(escaped(command[0]) + " is in no directory of PATH that the run cannot change");
  require_beyond_reach(image, command);
  return command;
}

std::vector<std::string> outside_environment(const Image& image) {
  // These make a program load code. Each is a list of paths, but for NODE_OPTIONS, which never passes.
  static constexpr const char* kLoaders =
      "LD_LIBRARY_PATH|LD_PRELOAD|LD_AUDIT|GCONV_PATH|OPENSSL_CONF|OPENSSL_MODULES|BASH_ENV|ENV|PYTHONPATH|"
      "PYTHONHOME|PERL5LIB|RUBYLIB|NODE_PATH|NODE_OPTIONS|SSH_ASKPASS|SSH_SK_PROVIDER";
  const auto is_within_reach = [&image](const std::string& path) {
    return !path.empty() && !is_beyond_reach(image, path);
  };
  std::vector<std::string> environment = own_environment();
  std::erase_if(environment, [&](const std::string& each) {
    const size_t equals = each.find('=');
    return is_among(each.substr(0, equals), kLoaders) &&
           std::ranges::any_of(split(replaced(each.substr(equals + 1), " ", ":"), ':'), is_within_reach);
  });
  set_variable(environment, "PATH", join(trusted_search_path(image), ":"));
  return environment;
}

}  // namespace berm
