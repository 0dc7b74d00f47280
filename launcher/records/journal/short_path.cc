#include "launcher/records/journal/short_path.h"

#include <algorithm>
#include <utility>

namespace berm {

std::strong_ordering ShortPath::compare(std::string_view start, std::string_view rest) const {
  std::string_view own = directory();
  std::string_view own_rest = name();
  for (;;) {
    if (own.empty()) own = std::exchange(own_rest, {});
    if (start.empty()) start = std::exchange(rest, {});
    const size_t common = std::min(own.size(), start.size());
    if (common == 0) return own.size() <=> start.size();
    if (const int order = own.compare(0, common, start, 0, common)) return order <=> 0;
    own.remove_prefix(common);
    start.remove_prefix(common);
  }
}

ShortPath PathPool::add(std::string_view path) {
  const size_t start = path.rfind('/') + 1;
  std::pmr::polymorphic_allocator<> allocator(&memory_);
  char* name = allocator.allocate_object<char>(path.size() - start + 1);
  name[path.copy(name, path.size(), start)] = '\0';
  const std::string& directory = *directories_.insert(std::string(path.substr(0, start))).first;
  return ShortPath(allocator.new_object<ShortPath::Parts>(ShortPath::Parts{&directory, name}));
}

}  // namespace berm
