#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace berm {

// A piece of a page. Whatever goes into one as a string comes out as text, never as markup.
class Html {
 public:
  using Attributes = std::initializer_list<std::pair<const char*, std::string>>;

  Html() = default;
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}

  // For what is written in the source.
  static Html literal(const char* markup);
  static Html element(const char* name, Attributes attributes, const Html& content = {});

  Html& operator+=(const Html& more);
  friend Html operator+(Html first, const Html& second) { return std::move(first += second); }

  const std::string& markup() const { return markup_; }

 private:
  std::string markup_;
};

}  // namespace berm
