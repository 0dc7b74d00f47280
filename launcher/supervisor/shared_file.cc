#include "launcher/supervisor/shared_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "launcher/base/processes/process.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

// Zeroed memory that is only paid for where it is touched: the end of `file`, or private if there is none.
void* map(const Fd& file, size_t offset, size_t size) {
  if (file && ftruncate(file.get(), static_cast<off_t>(offset + size)) != 0)
    throw_errno("cannot size the ledger");
  void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                            MAP_NORESERVE | (file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS), file.get(),
                            static_cast<off_t>(offset));
  if (memory == MAP_FAILED) throw_errno("cannot map the ledger");
  madvise(memory, size, MADV_NOHUGEPAGE);
  return memory;
}

}  // namespace

SharedFile::SharedFile(Mode mode) {
  if (mode == Mode::kPreload) {
    memory_.reset(memfd_create("berm", MFD_CLOEXEC));
    if (!memory_) throw_errno("cannot make the ledger");
  }
  ledger_ = map(memory_, 0, kLedgerSpan);
  uint64_t seed = 0;
  if (getrandom(&seed, sizeof seed, 0) != sizeof seed) throw_errno("cannot seed the ledger");
  ledger().start(seed);
}

SharedFile::~SharedFile() {
  if (!path_.empty()) unlink(path_.c_str());
  munmap(ledger_, kLedgerSpan);
  if (mailbox_ != nullptr) munmap(mailbox_, sizeof(Mailbox));
}

void SharedFile::publish(SharedHeader header, const Image& image, const std::string& library,
                         const std::string& path) {
  constexpr size_t kLargestPage = 65536;
  header.magic = kSharedMagic;
  header.library_offset = sizeof header;
  header.image_offset = round_up(sizeof header + library.size() + 1, 64);
  header.mailbox_offset = round_up(header.image_offset + image.size, kLargestPage);
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  bytes.append(library).resize(header.image_offset);
  bytes.append(reinterpret_cast<const char*>(&image), image.size);

  bool written = false;
  if (memory_) {
    mailbox_ = map(memory_, kLedgerSpan + header.mailbox_offset, sizeof(Mailbox));
    written = lseek(memory_.get(), kLedgerSpan, SEEK_SET) >= 0 && write_all(memory_.get(), bytes) &&
              symlink(proc_path(getpid(), "fd/" + std::to_string(memory_.get())).c_str(), path.c_str()) == 0;
  } else {
    const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400));
    written = file && write_all(file.get(), bytes);
  }
  path_ = path;
  if (!written) throw_errno("cannot write " + escaped(path));
}

}  // namespace berm
