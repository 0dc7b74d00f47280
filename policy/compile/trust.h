#pragma once

// Which versions of a workspace's berm.yaml a person has accepted. $STATE/trust/ has a file for each
// repository: the line "berm-trust 1", then one SHA-256 digest on each line.

#include <optional>
#include <string>
#include <vector>

#include "policy/git/layout.h"

namespace berm {

class TrustRecord {
 public:
  // The work trees of one repository share a record.
  TrustRecord(const std::string& state_directory, const std::string& workspace,
              const std::optional<GitLayout>& repository);

  enum class Standing : uint8_t { kTrusted, kNew, kChanged, kUnreadable };

  // `parts` is everything that was accepted together. All throw Error.
  Standing standing(const std::vector<std::string>& parts) const;
  void accept(const std::vector<std::string>& parts) const;
  // False if there was nothing to forget.
  bool forget() const;

  bool exists() const;

 private:
  std::optional<std::vector<std::string>> digests() const;

  std::string path_;
};

}  // namespace berm
