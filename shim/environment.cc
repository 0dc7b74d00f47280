#include "shim/environment.h"

#include <cstring>

namespace berm::shim {
namespace {

constexpr std::string_view kPreloadPrefix = "LD_PRELOAD=";
constexpr std::string_view kRunPrefix = "BERM_RUN=";
constexpr std::string_view kSeparators = ": ";
static_assert(kRunPrefix.starts_with(kRunVariable));

bool has_prefix(const char* entry, std::string_view prefix) {
  return entry[0] == prefix[0] && strncmp(entry, prefix.data(), prefix.size()) == 0;
}

bool lists(std::string_view preloads, std::string_view library) {
  while (!preloads.empty()) {
    if (take_until(preloads, kSeparators) == library) return true;
  }
  return false;
}

}  // namespace

ChildEnvironment::ChildEnvironment(const Context& run, char* const* given, Linkage linkage)
    : run_(run), given_(given), wants_shim_(linkage != Linkage::kForeign) {
  if (run.header == nullptr) return;
  int preload_entries = 0;
  int right_run_entries = 0;
  for (; given != nullptr && given[count_] != nullptr; ++count_) {
    const char* const entry = given[count_];
    if (has_prefix(entry, kPreloadPrefix)) {
      ++preload_entries;
      preloads_ = entry + kPreloadPrefix.size();
    } else if (has_prefix(entry, kRunPrefix)) {
      ++right_run_entries;
      intact_ = intact_ && strcmp(entry, run.run_variable) == 0;
    }
  }
  intact_ = intact_ && right_run_entries > 0 && preload_entries <= 1 &&
            lists(preloads_, run.library) == wants_shim_;
}

size_t ChildEnvironment::size() const {
  if (intact_) return 0;
  return (count_ + 3) * sizeof(char*) + kPreloadPrefix.size() + preloads_.size() + run_.library.size() + 3;
}

void ChildEnvironment::write_preloads(Text& text) const {
  // The shim makes its calls itself, so it goes last: the others then reach it as their next definition.
  for (std::string_view rest = preloads_; !rest.empty();) {
    const std::string_view library = take_until(rest, kSeparators);
    if (!library.empty() && library != run_.library) text << library << ":";
  }
  if (wants_shim_) text << run_.library;
}

char* const* ChildEnvironment::build(void* memory) const {
  if (intact_) return given_;
  auto** const entries = static_cast<char**>(memory);
  char** next = entries;
  for (size_t i = 0; i < count_; ++i) {
    if (!has_prefix(given_[i], kPreloadPrefix) && !has_prefix(given_[i], kRunPrefix)) *next++ = given_[i];
  }
  const size_t pointers = (count_ + 3) * sizeof(char*);
  Text preloads(static_cast<char*>(memory) + pointers, size() - pointers);
  write_preloads(preloads << kPreloadPrefix);
  if (preloads.size() > kPreloadPrefix.size()) *next++ = preloads.data();
  *next++ = const_cast<char*>(run_.run_variable);
  *next = nullptr;
  return entries;
}

void* memory_for_exec(size_t size) {
  static constinit thread_local void* pages = nullptr;
  static constinit thread_local size_t mapped = 0;
  if (size > mapped) {
    if (pages != nullptr) unmap_pages(pages, mapped);
    pages = map_pages(size);
    mapped = pages != nullptr ? size : 0;
  }
  return pages;
}

}  // namespace berm::shim
