// pgbench through berm's relay, beside a direct connection and PgBouncer.

#include <cmath>

#include "bench/suite.h"

namespace berm {
namespace {

// PostgreSQL on a port of loopback, and PgBouncer in front of it on the next.
class Servers {
 public:
  static constexpr const char* kPort = "25432";
  static constexpr const char* kPoolerPort = "25433";

  Servers() : files_("/tmp") {
    Fixtures::shell(
        files_.path(),
        kWithTools +
            std::string(
                "initdb -N -U bench -A trust data && pg_ctl -w -D data -l log -o '-k \"\" -h 127.0.0.1 -p ") +
            kPort + "' start && pgbench -q -i -s 10 -h 127.0.0.1 -U bench -p " + kPort +
            " postgres && echo '\"bench\" \"\"' > users && printf '%s\\n' [databases] '* = host=127.0.0.1 "
            "port=" +
            kPort + "' [pgbouncer] listen_addr=127.0.0.1 listen_port=" + kPoolerPort +
            " unix_socket_dir= auth_type=trust auth_file=users logfile=pooler.log pidfile=pooler.pid > "
            "pooler.ini && "
            "pgbouncer -q -d pooler.ini");
  }
  Servers(const Servers&) = delete;
  Servers& operator=(const Servers&) = delete;
  ~Servers() {
    run_once(
        {"sh", "-c", kWithTools + std::string("kill $(cat pooler.pid); pg_ctl -D data -m immediate stop")},
        files_.path());
  }

 private:
  static constexpr const char* kWithTools =
      "PATH=$(ls -d /usr/lib/postgresql/*/bin | tail -n 1):/usr/sbin:$PATH; ";

  WorkDirectory files_;
};

Wrapper through(const char* port, Wrapper wrapper) {
  wrapper.prefix.insert(wrapper.prefix.begin(), {"env", "PGHOST=127.0.0.1", "PGUSER=bench",
                                                 "PGDATABASE=postgres", std::string("PGPORT=") + port});
  return wrapper;
}

}  // namespace

std::vector<Finding> measure_databases(Fixtures& fixtures) {
  const Servers servers;
  const Wrapper relayed = through(
      Servers::kPort,
      berm_wrapper(fixtures.berm, "sealed",
                   {"--set", std::string("databases.servers=postgres://localhost:") + Servers::kPort}));
  const auto pgbench = [&](const std::string& what, const std::string& options, double most) {
    const auto rates = measure_all(
        {through(Servers::kPort, {"direct"}), through(Servers::kPoolerPort, {"PgBouncer"}), relayed},
        {{"sh", "-c", "pgbench -n -c 4 -T 2 " + options + " | sed -n 's/^tps = \\([0-9]*\\).*/tps \\1/p'"},
         fixtures.small(),
         3});
    const auto rate = [&](size_t index) { return std::to_string(std::lround(rates[index].at("tps"))); };
    const double ratio = rates[1].at("tps") / rates[2].at("tps");
    return Finding{
        "pgbench, " + what + ": a transaction's time against PgBouncer's",
        ratio_text(ratio) + " (" + rate(2) + " a second; PgBouncer " + rate(1) + ", direct " + rate(0) + ")",
        ratio_text(most), ratio <= most};
  };
  const auto peak = [&](const std::string& rows) {
    const std::string script =
        "psql -Xc 'copy (select repeat(chr(65), 999) from generate_series(1, " + rows +
        ")) to stdout' | psql -Xqc 'create temp table t (line text)' -c 'copy t from stdin where false'; "
        "for p in $(pgrep -x berm-proxy -n); do sed -n 's/^VmHWM:\\s*\\([0-9]*\\).*/peak.kB \\1/p' "
        "/proc/$p/status; done";
    return measure_all({relayed}, {{"sh", "-c", script}, fixtures.small(), 1})[0].at("peak.kB");
  };
  const double little = peak("10000"), much = peak("1000000");
  return {pgbench("read-only", "-S", 1.0),
          pgbench("read-write", "", 1.3),
          {"the proxy's peak memory over 1 GB of COPY each way, against 10 MB",
           megabytes(much) + " against " + megabytes(little) + ": " + ratio_text(much / little),
           ratio_text(1.1), much / little <= 1.1}};
}

}  // namespace berm
