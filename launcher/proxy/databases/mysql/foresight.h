#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launcher/proxy/databases/judge.h"
#include "launcher/proxy/databases/mysql/effects.h"
#include "launcher/proxy/databases/mysql/line.h"
#include "launcher/proxy/databases/mysql/made.h"

namespace berm::mysql {

// Counts what statements would destroy, with queries on the client's own connection, before they are sent.
class Foresight {
 public:
  Foresight(Line& line, Judge& judge, Made& made) : line_(line), judge_(judge), made_(made) {}

  // Nothing if they may be sent; otherwise why not. It fills in the names of their databases.
  std::optional<std::string> admit(std::vector<Statement>& statements);
  // Takes note of what they made.
  void ran(const std::vector<Statement>& statements, const Line::Reply& reply);
  // The client has chosen another database, or has started its session over.
  void lose_bearings(bool is_reset);

 private:
  struct Cascade {
    std::string parent;
    Name child;
    std::vector<std::string> parent_columns;
    std::vector<std::string> child_columns;
  };
  using LossesByDatabase = std::map<std::string, Losses>;

  bool find_bearings();
  Object object(const Name& name, const std::string& column = "") const {
    return {server_, name.database, name.table, column};
  }
  bool is_free(const std::string& database);
  bool costs_nothing(const Name& name);
  std::optional<int64_t> count(const std::string& sql);
  void foresee(const Statement& statement, const Effect& effect, LossesByDatabase& losses);
  void foresee_drop(const Effect& effect, Losses& losses);
  void foresee_rows(const Statement& statement, const Effect& effect, int depth, LossesByDatabase& losses);
  const std::vector<Cascade>& cascades_in(const std::string& database);
  void note(const Effect& effect, bool has_warnings);

  Line& line_;
  Judge& judge_;
  Made& made_;
  std::string server_;
  std::optional<std::string> database_;  // the current one
  std::map<std::string, bool> free_;
  std::set<Object> temporary_;
  std::set<Object> about_to_be_made_;  // by an earlier statement of the same query
  bool may_be_renamed_ = false;        // likewise, so that a name may no longer be what it is now
  std::map<std::string, std::vector<Cascade>> cascades_;
  uint64_t error_ = 0;  // of the last count
};

}  // namespace berm::mysql
