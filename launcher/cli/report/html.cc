#include "launcher/cli/report/html.h"

namespace berm {

Html::Html(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  constexpr const char* kEntities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  for (const char c : text) {
    if (const size_t special = kSpecial.find(c); special != std::string_view::npos) {
      markup_ += kEntities[special];
    } else {
      markup_ += c;
    }
  }
}

Html Html::literal(const char* markup) {
  Html html;
  html.markup_ = markup;
  return html;
}

Html Html::element(const char* name, Attributes attributes, const Html& content) {
  Html html;
  std::string& markup = html.markup_.append("<").append(name);
  for (const auto& [key, value] : attributes)
    markup.append(" ").append(key).append("=\"").append(Html(value).markup_) += '"';
  markup.append(">").append(content.markup_).append("</").append(name) += '>';
  return html;
}

Html& Html::operator+=(const Html& more) {
  markup_ += more.markup_;
  return *this;
}

}  // namespace berm
