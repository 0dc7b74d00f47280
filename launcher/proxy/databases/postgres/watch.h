#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "launcher/proxy/databases/judge.h"
#include "launcher/proxy/databases/postgres/backend.h"
#include "launcher/proxy/databases/postgres/past.h"

namespace berm::postgres {

// Measures what a transaction has done to the tables from before the run, by asking the server from inside
// it. Rows come from the server's own counters, which see cascades, triggers and functions. Drops and
// truncations come from the exclusive locks that the transaction holds.
class Watch {
 public:
  struct Finding {
    Oid table = 0;
    int64_t column = 0;
    Loss loss;
  };
  using Findings = std::vector<Finding>;

  Watch(Backend& backend, Judge& judge, OldDatabase& database);

  // Before each statement that may write. The first one arms it.
  void prepare_for(const Statement& statement);
  bool is_armed() const { return state_.is_armed; }
  void disarm() { state_ = {}; }

  // The first before the statement is sent, and the others after it.
  void savepoint(const std::string& name);
  void release(const std::string& name);
  void roll_back_to(const std::string& name);

  // What needs a person, if anything; without that, a transaction that `commits` is charged. This settles
  // the backend, and gives nothing if the client's batch has failed.
  Findings look(bool commits);
  // After a rollback, adds what the transaction hid, and drops what turns out to lose nothing.
  void complete(Findings& findings);
  // After the transaction has been made again.
  void resume();
  void excuse(const Findings& findings);

 private:
  struct Counts {
    int64_t inserted = 0;
    int64_t updated = 0;
    int64_t deleted = 0;
    int64_t cleared = 0;  // of the deleted, those known not to have emptied the table
  };
  using CountsByTable = std::map<Oid, Counts>;

  struct State {
    bool is_armed = false;
    bool has_files = false;
    bool may_truncate = false;  // since the last look
    bool is_blind = false;      // the counters are off
    CountsByTable last;         // as the server has them, with those of earlier transactions
    CountsByTable counted;
    std::map<Oid, std::string> names;  // for a query; "" if its rows cannot all be read
    std::map<Oid, std::string> files;
    std::vector<std::pair<std::string, CountsByTable>> savepoints;
    std::set<std::pair<Oid, int64_t>> excused;  // by table and column
  };

  void probe(bool counts);
  void find_in_catalog(Findings& findings);
  void find_emptied(Findings& findings);
  Findings priced_rows() const;
  void size_up(Findings& priced);
  // How many rows it has, if they are no more than the transaction has inserted and none is older than it.
  std::optional<int64_t> rows_if_all_new(Oid table, const std::string& name);
  int64_t count_rows(Backend::Reader reader, const std::string& name);
  Finding finding(Oid table, Loss::Kind kind, int64_t rows = Loss::kUnknown) const;

  Backend& backend_;
  Judge& judge_;
  OldDatabase& database_;
  std::string oids_;
  std::string probe_;
  State state_;
};

Losses losses_in(const Watch::Findings& findings);

}  // namespace berm::postgres
