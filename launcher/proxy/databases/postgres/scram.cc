#include "launcher/proxy/databases/postgres/scram.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include "launcher/proxy/databases/side.h"
#include "policy/support/encodings.h"
#include "policy/support/text.h"

namespace berm::postgres {
namespace {

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
unsigned char* room_in(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

void insist(bool holds) {
  if (!holds) throw Hangup{"the server did not keep to SCRAM"};
}

std::string hmac(std::string_view key, std::string_view text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  insist(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(text), text.size(),
              room_in(digest), nullptr) != nullptr);
  return digest;
}

}  // namespace

Scram::Scram(std::string password) : password_(std::move(password)) {
  std::string random(18, '\0');
  insist(RAND_bytes(room_in(random), static_cast<int>(random.size())) == 1);
  nonce_ = base64(random);
  first_ = "n=,r=" + nonce_;
}

std::string Scram::final_message(std::string_view server_first) {
  constexpr int64_t kMostRounds = 10'000'000;
  const std::vector<std::string> parts = split(server_first, ',');
  insist(parts.size() >= 3 && parts[0].starts_with("r=" + nonce_) && parts[1].starts_with("s=") &&
         parts[2].starts_with("i="));
  const std::string salt = from_base64(parts[1].substr(2)).value_or("");
  const int64_t rounds = leading_number(parts[2].substr(2));
  std::string salted(SHA256_DIGEST_LENGTH, '\0');
  insist(rounds > 0 && rounds <= kMostRounds &&
         PKCS5_PBKDF2_HMAC(password_.data(), static_cast<int>(password_.size()), bytes_of(salt),
                           static_cast<int>(salt.size()), static_cast<int>(rounds), EVP_sha256(),
                           SHA256_DIGEST_LENGTH, room_in(salted)) == 1);

  const std::string unproved = "c=" + base64("n,,") + "," + parts[0];
  const std::string exchange = first_ + "," + std::string(server_first) + "," + unproved;
  server_signature_ = "v=" + base64(hmac(hmac(salted, "Server Key"), exchange));
  std::string proof = hmac(salted, "Client Key");
  std::string stored(SHA256_DIGEST_LENGTH, '\0');
  SHA256(bytes_of(proof), proof.size(), room_in(stored));
  const std::string signature = hmac(stored, exchange);
  for (size_t at = 0; at < proof.size(); ++at) proof[at] = static_cast<char>(proof[at] ^ signature[at]);
  return unproved + ",p=" + base64(proof);
}

void Scram::check(std::string_view server_final) const {
  insist(!server_signature_.empty() && server_final == server_signature_);
}

}  // namespace berm::postgres
