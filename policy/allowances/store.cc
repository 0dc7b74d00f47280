#include "policy/allowances/store.h"

#include <fcntl.h>
#include <sodium/crypto_hash_sha256.h>
#include <sodium/utils.h>
#include <sys/file.h>
#include <unistd.h>

#include "policy/support/error.h"
#include "policy/support/fd.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr std::string_view kHeading = "berm-allow 1";

std::string digest_of(const std::string& bytes) {
  unsigned char hash[crypto_hash_sha256_BYTES];
  crypto_hash_sha256(hash, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  char hex[2 * sizeof hash + 1];
  return sodium_bin2hex(hex, sizeof hex, hash, sizeof hash);
}

// People keep their dotfiles in a repository at the top of their home, which makes no project of it.
std::string root_of(const std::string& workspace, const std::optional<GitLayout>& repository) {
  if (!repository || repository->work_tree == workspace || !is_within(workspace, repository->work_tree))
    return workspace;
  const std::string home = environment_value("HOME");
  return !home.empty() && is_within(real_path(home), repository->work_tree) ? workspace
                                                                            : repository->work_tree;
}

std::optional<Allowance> parse_line(std::string_view line) {
  const size_t space = line.find(' ');
  if (space == std::string_view::npos || space + 1 == line.size()) return std::nullopt;
  for (uint8_t index = 0; index <= static_cast<uint8_t>(Allowance::Kind::kChanges); ++index) {
    const auto kind = static_cast<Allowance::Kind>(index);
    if (line.substr(0, space) != name_for(kind)) continue;
    std::string value = unescaped(line.substr(space + 1));
    if ((kind == Allowance::Kind::kRead || kind == Allowance::Kind::kWrite) && !value.starts_with('/')) break;
    return Allowance{kind, std::move(value)};
  }
  return std::nullopt;
}

}  // namespace

AllowanceStore::AllowanceStore(const std::string& state_directory, const std::string& workspace,
                               const std::optional<GitLayout>& repository)
    : root_(root_of(workspace, repository)),
      path_(join_path(join_path(state_directory, "allow"), digest_of(root_))) {}

std::vector<Allowance> AllowanceStore::read() const {
  // Inside a run, an open would be a refusal.
  if (access(path_.c_str(), R_OK) != 0) return {};
  const auto text = read_file(path_);
  if (!text && errno == ENOENT) return {};
  if (!text) throw_errno("cannot read " + escaped(path_));
  const auto damaged = [&] {
    return Error(escaped(path_) + ", which holds what `berm allow` remembers for " + escaped(root_) +
                 ", is damaged or was written by a newer berm; `berm allow --forget --all` there removes it");
  };
  // A line that was cut short could name a wider path.
  const std::vector<std::string> lines = split(*text, '\n');
  if (lines.size() < 3 || lines[0] != kHeading || lines[1] != "workspace " + escaped(root_) ||
      !lines.back().empty()) {
    throw damaged();
  }
  std::vector<Allowance> allowances;
  for (size_t index = 2; index + 1 < lines.size(); ++index) {
    auto allowance = parse_line(lines[index]);
    if (!allowance) throw damaged();
    allowances.push_back(std::move(*allowance));
  }
  return allowances;
}

void AllowanceStore::edit(const std::function<void(std::vector<Allowance>&)>& change) const {
  const std::string directory(parent_of(path_));
  make_directories(directory);
  const Fd lock(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock || flock(lock.get(), LOCK_EX) != 0) throw_errno("cannot lock " + escaped(directory));
  if (access(path_.c_str(), R_OK) != 0 && errno != ENOENT) throw_errno("cannot read " + escaped(path_));
  std::vector<Allowance> allowances = read();
  change(allowances);
  if (allowances.empty()) return clear();
  std::string text = std::string(kHeading) + "\nworkspace " + escaped(root_) + "\n";
  for (const auto& [kind, value] : allowances) text += name_for(kind) + (" " + escaped(value)) + "\n";
  replace_file(path_, text);
}

void AllowanceStore::clear() const {
  if (unlink(path_.c_str()) != 0 && errno != ENOENT) throw_errno("cannot remove " + escaped(path_));
}

}  // namespace berm
