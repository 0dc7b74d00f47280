#pragma once

// Times commands under several wrappers in turn, so that a machine's drift falls on all of them alike.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace berm {

struct Wrapper {
  std::string name;
  std::vector<std::string> prefix;  // put before the command; empty for native
};

// By name. "wall" is the whole command in nanoseconds; each line "NAME NUMBER" that it prints adds another.
using Figures = std::map<std::string, double>;

struct Trial {
  std::vector<std::string> command;
  std::string directory = ".";
  int rounds = 5;
  std::function<void()> before;  // each run, untimed
};

// Nothing if the command cannot start or exits with a failure.
std::optional<Figures> run_once(const std::vector<std::string>& command, const std::string& directory);

// For each wrapper, the median of each figure over the rounds, which follow one round of warming up. A
// wrapper that fails has no figures.
std::vector<Figures> run_interleaved(const std::vector<Wrapper>& wrappers, const Trial& trial);

// `berm run` in this mode with these further options.
Wrapper berm_wrapper(const std::string& berm, const std::string& mode,
                     const std::vector<std::string>& options = {});

// "840 ns", "12.3 µs", "1.20 s".
std::string duration_text(double nanoseconds);
// "1.15×".
std::string ratio_text(double ratio);

// A fresh directory that is removed with the object. Throws Error.
class WorkDirectory {
 public:
  explicit WorkDirectory(const std::string& parent);
  ~WorkDirectory();
  WorkDirectory(const WorkDirectory&) = delete;
  WorkDirectory& operator=(const WorkDirectory&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace berm
