#include "policy/compile/resolver.h"

#include <unistd.h>

#include <cerrno>

#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {

Resolver::Place Resolver::resolve(std::string_view path) {
  Place place{"/", "/"};
  while (!path.empty()) {
    const std::string_view name = take_until(path, '/');
    if (name.empty() || name == ".") continue;
    if (name == "..") {
      const std::string parent(parent_of(place.real));
      place = {parent, parent, access(parent.c_str(), F_OK) == 0};
      continue;
    }
    if (place.real.size() > 1) place.real += '/';
    place.name = place.real += name;
    if (!place.exists) continue;
    const auto [entry, added] = known_.try_emplace(place.name);
    if (added && read_link(place.name)) {
      entry->second = {real_path(place.name), access(place.name.c_str(), F_OK) == 0};
    } else if (added) {
      const bool exists = errno == EINVAL;
      entry->second = {place.name, exists};
    }
    place.real = entry->second.real;
    place.exists = entry->second.exists;
  }
  return place;
}

std::vector<std::string> Resolver::links() const {
  std::vector<std::string> names;
  for (const auto& [name, known] : known_) {
    if (name != known.real) names.push_back(name);
  }
  return names;
}

}  // namespace berm
