#pragma once

#include <climits>
#include <cstddef>
#include <cstring>
#include <string_view>

namespace berm::shim {

// Fresh zeroed pages, or null.
void* map_pages(size_t size);
void unmap_pages(void* pages, size_t size);

// Room for paths that is not on the stack. It must not be alive across an exec, which a vfork child would
// leave claimed in its parent.
class PathSpace {
 public:
  struct Buffers {
    char first[PATH_MAX];
    char second[PATH_MAX];
    char pending[2 * PATH_MAX];
  };

  PathSpace();
  ~PathSpace() { release(); }
  PathSpace(const PathSpace&) = delete;
  PathSpace& operator=(const PathSpace&) = delete;

  explicit operator bool() const { return buffers_ != nullptr; }
  Buffers* operator->() const { return buffers_; }
  void release();

 private:
  Buffers* buffers_ = nullptr;
  int index_ = -1;
};

// Appends to a fixed buffer, and keeps it terminated.
class Text {
 public:
  Text(char* buffer, size_t capacity) : buffer_(buffer), capacity_(capacity) { buffer_[0] = '\0'; }

  Text& operator<<(std::string_view more) {
    overflowed_ = overflowed_ || size_ + more.size() >= capacity_;
    if (!overflowed_) {
      memmove(buffer_ + size_, more.data(), more.size());
      resize(size_ + more.size());
    }
    return *this;
  }

  Text& operator<<(unsigned long number) {
    char digits[20];
    char* start = digits + sizeof digits;
    do {
      *--start = static_cast<char>('0' + number % 10);
    } while ((number /= 10) != 0);
    return *this << std::string_view(start, digits + sizeof digits - start);
  }

  void resize(size_t size) { buffer_[size_ = size] = '\0'; }
  char* data() const { return buffer_; }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  std::string_view view() const { return {buffer_, size_}; }
  bool overflowed() const { return overflowed_; }

 private:
  char* buffer_;
  size_t capacity_;
  size_t size_ = 0;
  bool overflowed_ = false;
};

// string_view::substr without its exception.
inline std::string_view head(std::string_view text, size_t size) {
  return {text.data(), size < text.size() ? size : text.size()};
}

inline std::string_view tail(std::string_view text, size_t start) {
  text.remove_prefix(start < text.size() ? start : text.size());
  return text;
}

// Takes the text up to the next separator off the front of `rest`. `separators` is one character, or several.
template <typename Separators>
std::string_view take_until(std::string_view& rest, Separators separators) {
  const std::string_view part = head(rest, rest.find_first_of(separators));
  rest = tail(rest, part.size() + 1);
  return part;
}

}  // namespace berm::shim
