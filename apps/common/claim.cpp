#include "common/claim.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <halocline/core/error.hpp>

#include <cerrno>
#include <cstring>

#include "common/file.hpp"
#include "common/text.hpp"

namespace common {
namespace {

// A lock file that another user's job has left may be open only for reading.
int open_lock(const std::string& lock_path, const std::string& name) {
  constexpr int flags = O_NONBLOCK | O_CLOEXEC;
  int descriptor = open(lock_path.c_str(), O_RDWR | O_CREAT | flags, 0666);
  const int cause = errno;
  if (descriptor < 0 && cause == EACCES) descriptor = open(lock_path.c_str(), O_RDONLY | flags);
  if (descriptor < 0) throw halocline::Error(cat("cannot write ", name, ": ", std::strerror(cause)));
  return descriptor;
}

bool is_at(int descriptor, const std::string& path) {
  struct stat opened = {};
  struct stat named = {};
  return fstat(descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

}  // namespace

Claim::Claim(const std::string& path) {
  if (path.empty()) return;
  lock_path_ = follow_links(path) + ".lock";
  for (;;) {
    descriptor_ = open_lock(lock_path_, path);
    const bool taken = flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    // A job that has just ended may have removed the file between the two calls.
    if (!taken && is_at(descriptor_, lock_path_)) return;
    close(descriptor_);
    if (taken)
      throw halocline::Error(
          cat(path, " is in use by another job: wait until that ends, or name another file"));
  }
}

Claim::~Claim() {
  if (descriptor_ < 0) return;
  // A file of that name with something in it is the user's.
  if (is_at(descriptor_, lock_path_) && lseek(descriptor_, 0, SEEK_END) == 0) unlink(lock_path_.c_str());
  close(descriptor_);
}

}  // namespace common
