#include "launcher/proxy/databases/judge.h"

#include <algorithm>

namespace berm {
namespace {

// A message on a Link is bounded, and DROP SCHEMA can take thousands of tables. The gravest go by name.
nlohmann::json about_losses(const std::string& database, Losses losses) {
  constexpr size_t kMostNamed = 100;
  std::ranges::stable_sort(losses, [](const Loss& a, const Loss& b) {
    return std::pair(a.kind, a.rows) > std::pair(b.kind, b.rows);
  });
  int64_t other_rows = 0;
  for (size_t at = kMostNamed; at < losses.size(); ++at) other_rows += std::max<int64_t>(losses[at].rows, 0);
  const size_t count = losses.size();
  losses.resize(std::min(count, kMostNamed));
  return {{"database", database}, {"losses", losses}, {"count", count}, {"other_rows", other_rows}};
}

}  // namespace

bool Judge::is_free(const std::string& database) {
  return supervisor_.ask(DatabaseQuestion::kIsFree, {{"database", database}}).at("free");
}

bool Judge::fits(const std::string& database, const Losses& losses, bool charges) {
  if (losses.empty()) return true;
  if (!std::ranges::all_of(losses, &Loss::is_priced)) return false;
  nlohmann::json question = about_losses(database, losses);
  question["charges"] = charges;
  return supervisor_.ask(DatabaseQuestion::kWeigh, std::move(question)).at("fits");
}

std::optional<std::string> Judge::hold(const std::string& database, const Losses& losses) {
  try {
    supervisor_.ask(DatabaseQuestion::kHold, about_losses(database, losses));
    return std::nullopt;
  } catch (const Refused& refused) {
    return refused.reason;
  }
}

std::optional<std::string> Judge::admit(const std::string& database, const Losses& losses) {
  return fits(database, losses, true) ? std::nullopt : hold(database, losses);
}

Fd Judge::dial() {
  std::vector<Fd> sockets;
  supervisor_.ask(DatabaseQuestion::kDial, nlohmann::json::object(), &sockets);
  return sockets.empty() ? Fd() : std::move(sockets[0]);
}

void Judge::unopened(bool surely) { supervisor_.tell(DatabaseQuestion::kUnopened, {{"surely", surely}}); }

}  // namespace berm
