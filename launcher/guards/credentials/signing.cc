// git-sign: the user's keys sign git's objects, and nothing else.

#include <nlohmann/json.hpp>

#include "launcher/guards/commands/programs.h"
#include "launcher/guards/credentials/errand.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::string bytes_at(const nlohmann::json& request, const char* key) {
  return unescaped(request.value(key, ""));
}

std::string borrow_to_sign(const ErrandServices& services, const std::string& payload, Caller& caller) {
  const char* what = payload.starts_with("tree ")                  ? "sign a commit"
                     : payload.starts_with("object ")              ? "sign a tag"
                     : payload.starts_with("certificate version ") ? "sign a push"
                                                                   : nullptr;
  if (what == nullptr) throw Error("git-sign signs only commits, tags and pushes");
  return services.lender.borrow("git-sign", what, caller);
}

// For files that a program must be given by name.
class Scratch {
 public:
  explicit Scratch(const std::string& parent) : path_(join_path(parent, "errand-XXXXXX")) {
    if (mkdtemp(path_.data()) == nullptr) throw_errno("cannot make a directory in " + escaped(parent));
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { remove_tree(path_); }

  std::string file(const char* name, std::string_view content) const {
    replace_file(join_path(path_, name), content);
    return join_path(path_, name);
  }

 private:
  std::string path_;
};

}  // namespace

Errand run_gpg(const ErrandServices& services, const nlohmann::json& request, Caller& caller) {
  const Image& image = services.gate.rules().image;
  const GitConfig& settings = services.git.trusted(image);
  const std::string program =
      settings.get("gpg.openpgp.program").value_or(settings.get("gpg.program").value_or("gpg"));
  // A project's tests may have a keyring of their own.
  if (bytes_at(request, "home") != environment_value("GNUPGHOME") + ":" + environment_value("HOME"))
    return {.instead = program};
  const std::string payload = bytes_at(request, "payload");
  if (request.contains("signature")) {
    const Scratch scratch(services.directory);
    return OutsideProgram(image,
                          {program, "--keyid-format=long", "--status-fd=1", "--no-auto-key-retrieve",
                           "--no-auto-key-import", "--verify",
                           scratch.file("signature", bytes_at(request, "signature")), "-"},
                          {.input = payload})
        .finish(caller);
  }
  const std::string key = bytes_at(request, "key");
  if (key.empty() || key.starts_with('-') || key.find('\0') != std::string::npos)
    throw Error("that is no key's name");
  if (const std::string refusal = borrow_to_sign(services, payload, caller); !refusal.empty())
    return Errand::refused(refusal);
  return OutsideProgram(image, {program, "--status-fd=2", "-bsau", key}, {.input = payload}).finish(caller);
}

Errand run_ssh_keygen(const ErrandServices& services, const nlohmann::json& request, Caller& caller) {
  const Image& image = services.gate.rules().image;
  const std::string program = services.git.trusted(image).get("gpg.ssh.program").value_or("ssh-keygen");
  const std::string payload = bytes_at(request, "payload"), file = real_path(bytes_at(request, "key"));
  std::string configured = services.git.all().get("user.signingkey").value_or("");
  // git has written a key that is given as text to a file of its own. The agent holds its other half.
  const bool is_text = configured.starts_with("key::") || configured.starts_with("ssh-");
  if (configured.starts_with("key::")) configured.erase(0, 5);
  const bool is_users = is_text ? bytes_at(request, "key_text") == configured
                                : is_beyond_reach(image, file) &&
                                      (file == real_path(git_config_path(configured, "/")) ||
                                       parent_of(file) == real_path(git_config_path("~/.ssh", "/")));
  if (!is_users) return {.instead = program};
  if (const std::string refusal = borrow_to_sign(services, payload, caller); !refusal.empty())
    return Errand::refused(refusal);
  const Scratch scratch(services.directory);
  const std::string signed_file = scratch.file("payload", payload);
  Errand errand = OutsideProgram(image,
                                 {program, "-Y", "sign", "-n", "git", "-f",
                                  is_text ? scratch.file("key", configured) : file, signed_file},
                                 {})
                      .finish(caller);
  errand.output = read_file(signed_file + ".sig").value_or("");
  return errand;
}

}  // namespace berm
