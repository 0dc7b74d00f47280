#include "launcher/supervisor/shared_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "launcher/base/processes/process.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

}  // namespace

SharedFile::SharedFile(SharedHeader header, const Image& image, const std::string& library, std::string path)
    : path_(std::move(path)),
      file_(header.sealed ? open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400)
                          : memfd_create("berm", MFD_CLOEXEC)) {
  constexpr size_t kLargestPage = 65536;
  header.magic = kSharedMagic;
  header.library_offset = sizeof header;
  header.image_offset = round_up(sizeof header + library.size() + 1, 64);
  header.mailbox_offset = round_up(header.image_offset + image.size, kLargestPage);
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  bytes.append(library).resize(header.image_offset);
  bytes.append(reinterpret_cast<const char*>(&image), image.size);
  if (!file_ || !write_all(file_.get(), bytes)) throw_errno("cannot write " + escaped(path_));
  if (header.sealed) return;

  const auto offset = static_cast<off_t>(header.mailbox_offset);
  void* const memory =
      ftruncate(file_.get(), offset + off_t{sizeof(Mailbox)}) != 0
          ? MAP_FAILED
          : mmap(nullptr, sizeof(Mailbox), PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), offset);
  if (memory == MAP_FAILED ||
      symlink(proc_path(getpid(), "fd/" + std::to_string(file_.get())).c_str(), path_.c_str()) != 0) {
    throw_errno("cannot share " + escaped(path_));
  }
  // It is only paid for where it is touched.
  madvise(memory, sizeof(Mailbox), MADV_NOHUGEPAGE);
  mailbox_ = static_cast<Mailbox*>(memory);
}

SharedFile::~SharedFile() {
  unlink(path_.c_str());
  if (mailbox_ != nullptr) munmap(mailbox_, sizeof(Mailbox));
}

}  // namespace berm
