// libc's resolver. These functions allocate anyway, so their hooks may call libc.

#include <arpa/inet.h>
#include <netdb.h>
#include <resolv.h>

#include <cstdlib>
#include <memory>

#include "shim/context.h"
#include "shim/hook.h"
#include "shim/lookup.h"
#include "shim/sockets.h"

namespace berm::shim {
namespace {

constinit Next<int(const char*, const char*, const addrinfo*, addrinfo**)> libc_getaddrinfo("getaddrinfo");
constinit Next<int(const char*, int, hostent*, char*, size_t, hostent**, int*)> libc_gethostbyname2_r(
    "gethostbyname2_r");

// libc makes each entry, so that services, socket types and freeaddrinfo all work as usual.
int list_addresses(HostLookup& lookup, const char* service, addrinfo hints, addrinfo** result) {
  const bool wants_name = (hints.ai_flags & AI_CANONNAME) != 0;
  hints.ai_flags = (hints.ai_flags & ~(AI_ADDRCONFIG | AI_CANONNAME)) | AI_NUMERICHOST;
  addrinfo* list = nullptr;
  addrinfo** end = &list;
  int failure = EAI_NONAME;
  while (const char* address = lookup.next_address()) {
    failure = libc_getaddrinfo.get()(address, service, &hints, end);
    while (*end != nullptr) end = &(*end)->ai_next;
  }
  if (list == nullptr) return failure;
  if (wants_name) {
    list->ai_canonname = strdup(lookup.canonical_name());
    if (list->ai_canonname == nullptr) {
      freeaddrinfo(list);
      return EAI_MEMORY;
    }
  }
  *result = list;
  return 0;
}

// False if the buffer is too small.
bool fill_host_entry(HostLookup& lookup, int family, hostent& entry, void* buffer, size_t size) {
  constexpr size_t kMostAddresses = 16;
  struct Storage {
    char* list[kMostAddresses + 1];
    in6_addr addresses[kMostAddresses];
  };
  const size_t needed = sizeof(Storage) + strlen(lookup.canonical_name()) + 1;
  if (std::align(alignof(Storage), needed, buffer, size) == nullptr) return false;
  auto* storage = static_cast<Storage*>(buffer);
  size_t count = 0;
  while (const char* address = count < kMostAddresses ? lookup.next_address() : nullptr) {
    storage->list[count] = reinterpret_cast<char*>(&storage->addresses[count]);
    if (inet_pton(family, address, storage->list[count]) == 1) ++count;
  }
  storage->list[count] = nullptr;
  entry = {
      .h_name = static_cast<char*>(memcpy(storage + 1, lookup.canonical_name(), needed - sizeof(Storage))),
      .h_aliases = &storage->list[count],
      .h_addrtype = family,
      .h_length = static_cast<int>(family == AF_INET ? sizeof(in_addr) : sizeof(in6_addr)),
      .h_addr_list = storage->list};
  return true;
}

int find_host(const char* name, int family, hostent* entry, char* buffer, size_t size, hostent** result,
              int* host_error) {
  const auto by_libc = [&] {
    return libc_gethostbyname2_r.get()(name, family, entry, buffer, size, result, host_error);
  };
  in6_addr numeric{};
  if (name == nullptr || (family != AF_INET && family != AF_INET6) ||
      inet_pton(AF_INET6, name, &numeric) == 1 || name[strspn(name, "0123456789.")] == '\0') {
    return by_libc();
  }
  HostLookup lookup(name, family, 0);
  if (lookup.is_left_to_libc()) return by_libc();
  *result = nullptr;
  switch (lookup.failure()) {
    case 0:
      if (fill_host_entry(lookup, family, *entry, buffer, size)) {
        *result = entry;
        return 0;
      }
      *host_error = NETDB_INTERNAL;
      return errno = ERANGE;
    case EAI_SYSTEM:
      *host_error = NETDB_INTERNAL;
      return errno = EACCES;
    case EAI_AGAIN:
      *host_error = TRY_AGAIN;
      return errno = EAGAIN;
    default:
      *host_error = lookup.failure() == EAI_NODATA ? NO_DATA : HOST_NOT_FOUND;
      return 0;
  }
}

hostent* find_host(const char* name, int family) {
  static hostent entry;
  static char buffer[8192];
  hostent* result = nullptr;
  find_host(name, family, &entry, buffer, sizeof buffer, &result, &h_errno);
  return result;
}

// The res_ functions reach a name server from inside libc, where in preload mode nothing else would see it.
bool may_ask_name_server(res_state state) {
  if (!context().preload()) return true;
  if (state == nullptr) {
    state = &_res;
    if ((state->options & RES_INIT) == 0) res_init();
  }
  const sockaddr_in& v4 = state->nsaddr_list[0];
  const sockaddr_in6* v6 = state->_u._ext.nsaddrs[0];
  const long refusal = v4.sin_family != AF_INET && v6 != nullptr ? ask_to_reach(SOCK_DGRAM, v6, sizeof *v6)
                                                                 : ask_to_reach(SOCK_DGRAM, &v4, sizeof v4);
  if (refusal == 0) return true;
  h_errno = state->res_h_errno = NETDB_INTERNAL;
  errno = static_cast<int>(-refusal);
  return false;
}

}  // namespace

BERM_HOOK(int, getaddrinfo,
          (const char* name, const char* service, const addrinfo* given, addrinfo** result)) {
  const addrinfo hints = given != nullptr ? *given : addrinfo{.ai_flags = AI_V4MAPPED | AI_ADDRCONFIG};
  const auto by_libc = [&] { return libc_getaddrinfo.get()(name, service, given, result); };
  if (name == nullptr) {
    // libc orders the two families by connecting to each, which the broker might refuse.
    const Context& run = context();
    const bool probes =
        hints.ai_family == AF_UNSPEC && service != nullptr && (hints.ai_flags & AI_CANONNAME) == 0;
    if (!probes || run.mode != Context::Mode::kSealed || !run.header->reviews_datagrams) return by_libc();
    HostLookup lookup("", AF_UNSPEC, hints.ai_flags);
    return lookup.failure() != 0 ? by_libc() : list_addresses(lookup, service, hints, result);
  }
  if (name[0] == '\0' || (hints.ai_flags & AI_NUMERICHOST) != 0) return by_libc();
  // An address needs no lookup, and neither does a mistake in the other arguments.
  addrinfo numeric = hints;
  numeric.ai_flags |= AI_NUMERICHOST;
  if (const int status = libc_getaddrinfo.get()(name, service, &numeric, result); status != EAI_NONAME)
    return status;

  HostLookup lookup(name, hints.ai_family, hints.ai_flags);
  if (lookup.is_left_to_libc()) return by_libc();
  if (lookup.failure() == EAI_SYSTEM) errno = EACCES;
  return lookup.failure() != 0 ? lookup.failure() : list_addresses(lookup, service, hints, result);
}

BERM_HOOK(hostent*, gethostbyname, (const char* name)) { return find_host(name, AF_INET); }

BERM_HOOK(hostent*, gethostbyname2, (const char* name, int family)) { return find_host(name, family); }

BERM_HOOK(int, gethostbyname_r,
          (const char* name, hostent* entry, char* buffer, size_t size, hostent** result, int* host_error)) {
  return find_host(name, AF_INET, entry, buffer, size, result, host_error);
}

BERM_HOOK(int, gethostbyname2_r,
          (const char* name, int family, hostent* entry, char* buffer, size_t size, hostent** result,
           int* host_error)) {
  return find_host(name, family, entry, buffer, size, result, host_error);
}

// Each takes at most seven words and returns -1 on failure. Programs built before glibc 2.34 use the second
// name.
#define BERM_RESOLVER_HOOK(name, state)                                                    \
  BERM_HOOK(int, name, (res_state a, long b, long c, long d, long e, long f, long g)) {    \
    static constinit Next<int(res_state, long, long, long, long, long, long)> libc(#name); \
    return may_ask_name_server(state) ? libc.get()(a, b, c, d, e, f, g) : -1;              \
  }                                                                                        \
  BERM_ALIAS(__##name, name)

BERM_RESOLVER_HOOK(res_query, nullptr);
BERM_RESOLVER_HOOK(res_search, nullptr);
BERM_RESOLVER_HOOK(res_querydomain, nullptr);
BERM_RESOLVER_HOOK(res_send, nullptr);
BERM_RESOLVER_HOOK(res_nquery, a);
BERM_RESOLVER_HOOK(res_nsearch, a);
BERM_RESOLVER_HOOK(res_nquerydomain, a);
BERM_RESOLVER_HOOK(res_nsend, a);

}  // namespace berm::shim
