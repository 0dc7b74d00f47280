#include "launcher/base/events/details.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "policy/support/display.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Json = nlohmann::ordered_json;

Json object_in(const std::string& details) {
  const Json object = Json::parse(details, nullptr, false);
  return object.is_object() ? object : Json::object();
}

}  // namespace

std::string joined_details(const std::string& first, const std::string& second) {
  if (first.empty() || second.empty()) return first + second;
  Json object = object_in(first);
  object.update(object_in(second));
  return object.dump();
}

std::string request_line(const Event& event) {
  return escaped(unescaped(object_in(event.details).value("method", "")) + " " + event.target + event.path);
}

void Spent::add(const Event& event) {
  if (event.action != Act::kModel) return;
  const Json details = object_in(event.details);
  tokens += details.value("tokens", uint64_t{0});
  cost = std::round((cost + details.value("cost", 0.0)) * 1e9) / 1e9;
}

std::string Spent::text() const { return dollars_text(cost) + " for " + counted(tokens, "token"); }

}  // namespace berm
