#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace berm {

// Makes paths real, asking the kernel about each name once and about nothing beneath a missing directory.
class Resolver {
 public:
  struct Place {
    std::string real;
    std::string name;  // real but for its last name; differs from `real` if that is a symlink
    bool exists = true;
  };

  // `path` is absolute.
  Place resolve(std::string_view path);

  // Every symlink that a path has gone through so far.
  std::vector<std::string> links() const;

 private:
  struct Known {
    std::string real;
    bool exists;
  };
  std::unordered_map<std::string, Known> known_;
};

}  // namespace berm
