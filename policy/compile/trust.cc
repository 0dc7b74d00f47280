#include "policy/compile/trust.h"

#include <sodium/crypto_hash_sha256.h>
#include <sodium/utils.h>
#include <unistd.h>

#include <algorithm>

#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr const char* kHeading = "berm-trust 1";

std::string digest_of(const std::vector<std::string>& parts) {
  std::string bytes;
  for (const std::string& part : parts) bytes.append(std::to_string(part.size())).append(":").append(part);
  unsigned char hash[crypto_hash_sha256_BYTES];
  crypto_hash_sha256(hash, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  char hex[2 * sizeof hash + 1];
  return sodium_bin2hex(hex, sizeof hex, hash, sizeof hash);
}

}  // namespace

TrustRecord::TrustRecord(const std::string& state_directory, const std::string& workspace,
                         const std::optional<GitLayout>& repository) {
  // The form for a lone directory is the one that it has after `git init`.
  std::vector<std::string> identity = {join_path(workspace, ".git"), "."};
  if (repository && repository->confirmed) {
    identity = {repository->common_dir, std::string(relative_to(workspace, repository->work_tree))};
  }
  path_ = join_path(join_path(state_directory, "trust"), digest_of(identity));
}

std::optional<std::vector<std::string>> TrustRecord::digests() const {
  const auto text = read_file(path_);
  if (!text) return errno == ENOENT ? std::optional(std::vector<std::string>()) : std::nullopt;
  std::vector<std::string> lines = split(*text, '\n');
  if (lines[0] != kHeading) {
    throw Error(escaped(path_) +
                " is damaged or was written by a newer berm; `berm trust --forget` removes it");
  }
  lines.erase(lines.begin());
  std::erase(lines, "");
  return lines;
}

TrustRecord::Standing TrustRecord::standing(const std::vector<std::string>& parts) const {
  const auto known = digests();
  if (!known) return Standing::kUnreadable;
  if (known->empty()) return Standing::kNew;
  return std::count(known->begin(), known->end(), digest_of(parts)) > 0 ? Standing::kTrusted
                                                                        : Standing::kChanged;
}

void TrustRecord::accept(const std::vector<std::string>& parts) const {
  auto known = digests();
  if (!known) throw_errno("cannot read " + escaped(path_));
  std::erase(*known, digest_of(parts));
  known->push_back(digest_of(parts));
  make_directories(std::string(parent_of(path_)));
  replace_file(path_, kHeading + ("\n" + join(*known, "\n")) + "\n");
}

bool TrustRecord::forget() const {
  if (unlink(path_.c_str()) == 0) return true;
  if (errno != ENOENT) throw_errno("cannot remove " + escaped(path_));
  return false;
}

bool TrustRecord::exists() const { return access(path_.c_str(), F_OK) == 0; }

}  // namespace berm
