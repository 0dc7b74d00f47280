#pragma once

// The stored form of the audit, which docs/audit.md describes.

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "launcher/records/audit/database.h"
#include "launcher/records/audit/reader.h"
#include "policy/support/error.h"

namespace berm {

inline constexpr const char* kAuditFile = "audit.db";

class NewerAudit : public Error {
 public:
  using Error::Error;
};

// Opens the database for writing, and makes it and its tables if need be.
std::unique_ptr<Database> create_audit(const std::string& run_directory);
// Null if the run has not stored anything yet. Throws NewerAudit, or another Error if it is damaged.
std::unique_ptr<Database> open_audit(const std::string& run_directory);

// The columns of the table `events` before `hash`, in order.
struct Row {
  static constexpr int kNumbers = 9;
  static constexpr int kTexts = 11;
  static constexpr int kHashColumn = kNumbers + kTexts;

  static Row of(const AuditEvent& event);
  // From `SELECT * FROM events`.
  static Row read(const Statement& select);

  void bind(Statement& insert) const;
  AuditEvent event() const;

  std::array<uint64_t, kNumbers> numbers{};
  std::array<std::string, kTexts> texts;
};

// Each hash covers the one before it, and so every event so far and the run's id.
class Chain {
 public:
  explicit Chain(std::string_view run_id);

  void add(const Row& row);
  // Follows the last event of a run that ended cleanly.
  void close();

  std::string_view head() const { return {head_.data(), head_.size()}; }
  std::string head_in_hex() const;

 private:
  void advance();

  std::array<char, 32> head_{};
  std::string input_;
};

}  // namespace berm
