#include "launcher/guards/network/resolver.h"

#include <netdb.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <memory>
#include <mutex>
#include <thread>

#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {
namespace {

Resolution ask_libc(const Query& query) {
  const addrinfo hints{.ai_flags = (query.flags & (AI_ADDRCONFIG | AI_V4MAPPED | AI_ALL | AI_PASSIVE)) |
                                   (query.name.empty() ? 0 : AI_CANONNAME),
                       .ai_family = query.family,
                       .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  const int failure = getaddrinfo(query.name.empty() ? nullptr : query.name.c_str(), "0", &hints, &list);
  if (failure != 0) return {.failure = failure == EAI_SYSTEM ? EAI_AGAIN : failure};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(list, freeaddrinfo);

  Resolution lookup{.canonical = list->ai_canonname != nullptr ? list->ai_canonname : query.name};
  for (const addrinfo* each = list; each != nullptr; each = each->ai_next) {
    const auto endpoint = Endpoint::from_socket_address(each->ai_addr, each->ai_addrlen);
    char text[NI_MAXHOST];
    if (endpoint &&
        getnameinfo(each->ai_addr, each->ai_addrlen, text, sizeof text, nullptr, 0, NI_NUMERICHOST) == 0) {
      lookup.answers.push_back({endpoint->address, text});
    }
  }
  if (lookup.answers.empty()) lookup.failure = EAI_NONAME;
  return lookup;
}

// The words of each line that has at least two, without comments.
std::vector<std::vector<std::string>> read_table(const char* path) {
  std::vector<std::vector<std::string>> table;
  for (std::string& line : split(read_file(path).value_or(""), '\n')) {
    std::replace(line.begin(), line.end(), '\t', ' ');
    std::vector<std::string> words = split(line.substr(0, line.find('#')), ' ');
    std::erase(words, "");
    if (words.size() >= 2) table.push_back(std::move(words));
  }
  return table;
}

}  // namespace

// getaddrinfo cannot be interrupted, and a dead name server must not hold up the end of a run. So it runs on
// a thread that can be left behind.
Resolution look_up(const Query& query, Caller& caller) {
  struct Shared {
    std::mutex mutex;
    std::condition_variable answered;
    std::optional<Resolution> lookup;
  };
  const auto shared = std::make_shared<Shared>();
  std::thread([shared, query] {
    Resolution lookup = ask_libc(query);
    const std::lock_guard lock(shared->mutex);
    shared->lookup = std::move(lookup);
    shared->answered.notify_one();
  }).detach();

  std::unique_lock lock(shared->mutex);
  while (!shared->lookup) {
    if (caller.gave_up()) return {.failure = EAI_AGAIN};
    shared->answered.wait_for(lock, std::chrono::milliseconds(20));
  }
  return std::move(*shared->lookup);
}

std::vector<IpAddress> addresses_in_hosts_file(const std::string& name) {
  std::vector<IpAddress> addresses;
  for (const auto& row : read_table("/etc/hosts")) {
    const auto address = IpAddress::parse(row[0]);
    const auto is_name = [&](const std::string& word) { return canonical_name(word) == name; };
    if (address && std::any_of(row.begin() + 1, row.end(), is_name)) addresses.push_back(*address);
  }
  return addresses;
}

bool is_name_server(const IpAddress& address) {
  const auto table = read_table("/etc/resolv.conf");
  return std::any_of(table.begin(), table.end(), [&](const std::vector<std::string>& row) {
    return row[0] == "nameserver" && IpAddress::parse(row[1].substr(0, row[1].find('%'))) == address;
  });
}

bool is_own_host_name(const std::string& name) {
  char own[256] = {};
  return name == "localhost" || (gethostname(own, sizeof own - 1) == 0 && canonical_name(own) == name);
}

}  // namespace berm
