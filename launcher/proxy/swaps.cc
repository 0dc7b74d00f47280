#include "launcher/proxy/swaps.h"

#include <algorithm>
#include <utility>

#include "policy/support/encodings.h"

namespace berm {
namespace {

// Clients differ in the case of their hexadecimal digits, and in whether they leave a slash alone.
std::vector<std::string> spellings_of(const std::string& token) {
  const std::string in_url = percent_encoded(token);
  std::string in_lower = in_url;
  for (size_t at = 0; (at = in_lower.find('%', at)) != std::string::npos; ++at)
    in_lower.replace(at, 3, lower_case(in_lower.substr(at, 3)));
  return {in_url, in_lower, replaced(in_url, "%2F", "/"), replaced(token, "/", "\\/")};
}

}  // namespace

// A stand-in has its token's punctuation, so the two are also alike in length when written in a URL or, with
// their slashes escaped, in JSON.
Swaps::Swaps(std::vector<Secret> secrets) : secrets_(std::move(secrets)) {
  for (size_t index = secrets_.size(); index-- > 0;) {
    const std::vector<std::string> stand_ins = spellings_of(secrets_[index].stand_in);
    const std::vector<std::string> reals = spellings_of(secrets_[index].real);
    for (size_t i = 0; i < reals.size(); ++i) {
      if (std::ranges::count(secrets_, reals[i], &Secret::real) == 0)
        secrets_.push_back({stand_ins[i], reals[i], secrets_[index].goes_out});
    }
  }
}

std::string Swaps::swapped(std::string text, std::string Secret::*from, std::string Secret::*to) const {
  for (const Secret& secret : secrets_) {
    if (secret.goes_out || to != &Secret::real) text = replaced(std::move(text), secret.*from, secret.*to);
  }
  return text;
}

void Swaps::reveal(Head& request) {
  if (!any()) return;
  constexpr std::string_view kBasic = "basic ";
  request.target = swapped(request.target, &Secret::stand_in, &Secret::real);
  for (auto& [name, value] : request.fields) {
    if (lower_case(value.substr(0, kBasic.size())) == kBasic) {
      const std::string given = value.substr(kBasic.size());
      const std::string login = from_base64(given).value_or("");
      const std::string real = swapped(login, &Secret::stand_in, &Secret::real);
      // A server may echo the field as it got it.
      if (real != login) secrets_.push_back({base64(login), base64(real)});
      if (real != login) value.replace(kBasic.size(), given.size(), base64(login));
    }
    value = swapped(value, &Secret::stand_in, &Secret::real);
  }
}

void Swaps::conceal(Head& reply) const {
  if (!any()) return;
  reply.reason = swapped(reply.reason, &Secret::real, &Secret::stand_in);
  for (auto& [name, value] : reply.fields) {
    name = swapped(name, &Secret::real, &Secret::stand_in);
    value = swapped(value, &Secret::real, &Secret::stand_in);
  }
}

std::string Swaps::conceal(std::string_view bytes, bool is_last) {
  std::string text = swapped(std::exchange(kept_back_, {}).append(bytes), &Secret::real, &Secret::stand_in);
  if (is_last) return text;
  size_t doubtful = 0;
  for (const Secret& secret : secrets_) {
    for (size_t size = std::min(secret.real.size() - 1, text.size()); size > doubtful; --size) {
      if (text.ends_with(std::string_view(secret.real).substr(0, size))) doubtful = size;
    }
  }
  kept_back_ = text.substr(text.size() - doubtful);
  text.resize(text.size() - doubtful);
  return text;
}

}  // namespace berm
