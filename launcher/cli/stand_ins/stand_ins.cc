#include "launcher/cli/stand_ins/stand_ins.h"

#include <sys/mman.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "launcher/base/control/control.h"
#include "launcher/guards/credentials/errand.h"
#include "policy/engine/shared.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Arguments = std::vector<std::string>;

Errand send_on_errand(const char* op, nlohmann::json request) {
  request["op"] = op;
  request["pid"] = getpid();
  return Errand::from_wire(control_request(environment_value(kRunVariable), request));
}

// It can be read again by the program that this one may yet become.
std::string take_input() {
  std::string input = read_all(STDIN_FILENO).value_or("");
  const Fd copy(memfd_create("input", MFD_CLOEXEC));
  if (!copy || !write_all(copy.get(), input) || lseek(copy.get(), 0, SEEK_SET) != 0 ||
      dup2(copy.get(), STDIN_FILENO) < 0)
    throw_errno("cannot keep the input");
  return input;
}

std::string content_of(const std::string& path) {
  const auto content = read_file(path);
  if (!content) throw_errno("cannot read " + escaped(path));
  return escaped(*content);
}

Errand as_ssh(const Arguments& argv) {
  std::string port;
  size_t at = 1;
  for (; at + 1 < argv.size() && argv[at].starts_with('-'); ++at) {
    if (argv[at] == "-p") port = argv[at + 1];
    if (argv[at] == "-p" || argv[at] == "-o") ++at;
  }
  if (at + 1 >= argv.size() || !argv[at + 1].starts_with("git-")) return {.instead = "ssh"};
  return send_on_errand(
      kSshOp, {{"destination", escaped(argv[at])},
               {"port", escaped(port)},
               {"command", escaped(join({argv.begin() + static_cast<ptrdiff_t>(at) + 1, argv.end()}, " "))},
               {"protocol", escaped(environment_value("GIT_PROTOCOL"))}});
}

Errand as_gpg(const Arguments& argv) {
  const size_t count = argv.size();
  const bool signs = count == 4 && argv[2] == "-bsau";
  if (!signs && (count < 4 || argv[count - 3] != "--verify")) return {.instead = "gpg"};
  return send_on_errand(
      kGpgOp, {{"payload", escaped(take_input())},
               {"home", escaped(environment_value("GNUPGHOME") + ":" + environment_value("HOME"))},
               {signs ? "key" : "signature", signs ? escaped(argv[3]) : content_of(argv[count - 2])}});
}

Errand as_ssh_keygen(const Arguments& argv) {
  if (argv.size() < 8 || join({argv.begin() + 1, argv.begin() + 6}, " ") != "-Y sign -n git -f")
    return {.instead = "ssh-keygen"};
  // To try a hidden key would be a refusal.
  const bool is_gits_copy = name_of(argv[6]).starts_with(".git_signing_key_tmp");
  Errand errand = send_on_errand(kSshSignOp, {{"payload", content_of(argv.back())},
                                              {"key", escaped(real_path(argv[6]))},
                                              {"key_text", is_gits_copy ? content_of(argv[6]) : ""}});
  if (!errand.output.empty()) replace_file(argv.back() + ".sig", std::exchange(errand.output, {}));
  return errand;
}

// There is nothing to store or erase: git has only seen a stand-in.
Errand as_credential_helper(const Arguments& argv) {
  const std::string description = take_input();
  return argv.back() == "get" ? send_on_errand(kGitLoginOp, {{"description", escaped(description)}})
                              : Errand();
}

}  // namespace

std::optional<int> run_stand_in(const Arguments& argv) {
  if (argv.empty() || argv[0].find(kStandInDirectory) == std::string::npos) return std::nullopt;
  const std::string_view name = name_of(argv[0]);
  const Errand errand = name == "ssh"          ? as_ssh(argv)
                        : name == "gpg"        ? as_gpg(argv)
                        : name == "ssh-keygen" ? as_ssh_keygen(argv)
                                               : as_credential_helper(argv);
  if (!errand.instead.empty()) {
    Arguments real = argv;
    real[0] = errand.instead;
    execvp(real[0].c_str(), c_strings(real).data());
    throw_errno("cannot start " + escaped(real[0]));
  }
  write_all(STDOUT_FILENO, errand.output);
  write_all(STDERR_FILENO, errand.errors);
  return errand.exit_code;
}

}  // namespace berm
