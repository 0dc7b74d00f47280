#pragma once

#include <string>
#include <vector>

#include "launcher/guards/credentials/lender.h"
#include "launcher/guards/proxy/tokens.h"

namespace berm {

// The hidden config files of npm, yarn, pip, gh and netrc users, as copies with stand-ins. The shim opens a
// copy in place of its file; programs without the shim are led to it by a variable.
class ConfigCopies {
 public:
  // Reads the files, and hands their tokens to `tokens`.
  ConfigCopies(const Image& image, Lender& lender, Tokens& tokens);

  bool any() const { return !copies_.empty(); }
  // Writes each copy at its file's path beneath `directory`. Throws Error.
  void write(const std::string& directory, std::vector<std::string>& environment) const;

 private:
  struct Copy {
    std::string path;  // real
    std::string text;
    std::string variable;  // that names it, or its directory if it ends in _DIR
  };

  std::vector<Copy> copies_;
};

}  // namespace berm
