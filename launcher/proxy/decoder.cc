#include "launcher/proxy/decoder.h"

#define ZLIB_CONST
#include <brotli/decode.h>
#include <zlib.h>
#include <zstd.h>

#include <new>

#include "policy/support/encodings.h"

namespace berm {
namespace {

constexpr size_t kPiece = 32 * 1024;

class Identity : public Decoder {
 public:
  bool feed(std::string_view bytes, const Sink& sink) override { return sink(bytes); }
};

class Zlib : public Decoder {
 public:
  Zlib() {
    constexpr int kEitherWrapper = 32;  // zlib's own, or gzip's
    if (inflateInit2(&state_, MAX_WBITS + kEitherWrapper) != Z_OK) throw std::bad_alloc();
  }
  ~Zlib() override { inflateEnd(&state_); }

  bool feed(std::string_view bytes, const Sink& sink) override {
    state_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    state_.avail_in = static_cast<uInt>(bytes.size());
    char piece[kPiece];
    do {
      state_.next_out = reinterpret_cast<Bytef*>(piece);
      state_.avail_out = sizeof piece;
      const int result = inflate(&state_, Z_NO_FLUSH);
      if (result == Z_STREAM_END) inflateReset(&state_);  // gzip allows several members
      if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) return false;
      if (!sink({piece, sizeof piece - state_.avail_out})) return false;
    } while (state_.avail_in > 0 || state_.avail_out == 0);
    return true;
  }

 private:
  z_stream state_{};
};

class Brotli : public Decoder {
 public:
  ~Brotli() override { BrotliDecoderDestroyInstance(state_); }

  bool feed(std::string_view bytes, const Sink& sink) override {
    const auto* next = reinterpret_cast<const uint8_t*>(bytes.data());
    size_t left = bytes.size();
    char piece[kPiece];
    for (;;) {
      auto* out = reinterpret_cast<uint8_t*>(piece);
      size_t room = sizeof piece;
      const auto result = BrotliDecoderDecompressStream(state_, &left, &next, &room, &out, nullptr);
      if (result == BROTLI_DECODER_RESULT_ERROR || !sink({piece, sizeof piece - room})) return false;
      if (result != BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT && room > 0) return true;
    }
  }

 private:
  BrotliDecoderState* const state_ = BrotliDecoderCreateInstance(nullptr, nullptr, nullptr);
};

class Zstd : public Decoder {
 public:
  ~Zstd() override { ZSTD_freeDCtx(state_); }

  bool feed(std::string_view bytes, const Sink& sink) override {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    char piece[kPiece];
    for (;;) {
      ZSTD_outBuffer out{piece, sizeof piece, 0};
      if (ZSTD_isError(ZSTD_decompressStream(state_, &out, &in)) != 0 || !sink({piece, out.pos}))
        return false;
      if (in.pos == in.size && out.pos < out.size) return true;
    }
  }

 private:
  ZSTD_DCtx* const state_ = ZSTD_createDCtx();
};

}  // namespace

std::unique_ptr<Decoder> Decoder::make(const std::string& coding) {
  const std::string name = lower_case(coding);
  if (name.empty() || name == "identity") return std::make_unique<Identity>();
  if (name == "gzip" || name == "x-gzip" || name == "deflate") return std::make_unique<Zlib>();
  if (name == "br") return std::make_unique<Brotli>();
  if (name == "zstd") return std::make_unique<Zstd>();
  return nullptr;
}

}  // namespace berm
