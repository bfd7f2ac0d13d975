#include "common/file.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <halocline/core/error.hpp>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <exception>
#include <filesystem>

#include "common/text.hpp"

namespace common {
namespace {

[[noreturn]] void fail(const char* action, const std::string& name, const char* cause = nullptr) {
  throw halocline::Error(
      cat("cannot ", action, " ", name, ": ", cause != nullptr ? cause : std::strerror(errno)));
}

const char* why_irregular(const struct stat& status) {
  return S_ISDIR(status.st_mode) ? "it is a directory" : "it is not a regular file";
}

// A rename would replace a symbolic link, or a device, instead of writing to it.
std::string rename_target(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) {
    if (errno != ENOENT) fail("write", path);
    return follow_links(path);
  }
  if (!S_ISREG(status.st_mode)) fail("write", path, why_irregular(status));
  if (access(path.c_str(), W_OK) != 0) fail("write", path);
  return follow_links(path);
}

// Where the file system has no locks, they all stay.
void remove_abandoned(const std::filesystem::path& target) {
  const std::string name = target.filename();
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(target.parent_path(), unreadable)) {
    const std::string other = entry.path().filename();
    if (!other.starts_with(name) ||
        fnmatch(".+([0-9])-+([0-9]).part", other.c_str() + name.size(), FNM_EXTMATCH) != 0)
      continue;
    const int descriptor = open(entry.path().c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) continue;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) unlink(entry.path().c_str());
    close(descriptor);
  }
}

}  // namespace

File::File(const std::string& path, Mode mode, const std::string& name) : name_(name.empty() ? path : name) {
  const char* action = mode == Mode::read ? "read" : "write";
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) fail(action, name_);
  if (!S_ISREG(status.st_mode)) fail(action, name_, why_irregular(status));
  size_ = status.st_size;
  descriptor_ = open(path.c_str(), (mode == Mode::read ? O_RDONLY : O_WRONLY) | O_CLOEXEC);
  if (descriptor_ < 0) fail(action, name_);
  // Only opening makes a network file system bring the time up to date.
  if (fstat(descriptor_, &status) == 0) written_ = status.st_mtim;
}

File::~File() { close(descriptor_); }

void File::read(std::int64_t offset, void* data, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count =
        pread(descriptor_, static_cast<char*>(data) + done, bytes - done, offset + static_cast<off_t>(done));
    if (count == 0) fail("read", name_, "it ends too early");
    if (count < 0 && errno != EINTR) fail("read", name_);
    if (count > 0) done += static_cast<std::size_t>(count);
  }
}

void File::write(std::int64_t offset, const void* data, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count = pwrite(descriptor_, static_cast<const char*>(data) + done, bytes - done,
                                 offset + static_cast<off_t>(done));
    if (count < 0 && errno != EINTR) fail("write", name_);
    if (count > 0) done += static_cast<std::size_t>(count);
  }
}

void File::check_unchanged() const {
  struct stat status = {};
  if (fstat(descriptor_, &status) != 0) fail("read", name_);
  if (status.st_mtim.tv_sec != written_.tv_sec || status.st_mtim.tv_nsec != written_.tv_nsec)
    fail("read", name_, "it was changed during the run; give each run a file of its own");
}

void File::flush() const {
  if (fsync(descriptor_) != 0 && errno != EINVAL) fail("write", name_);
}

AtomicFile::AtomicFile(const std::string& path) : name_(path), target_(rename_target(path)) {
  // Not mkstemp, whose files ignore the umask.
  for (int attempt = 0;; ++attempt) {
    temporary_ = cat(target_, ".", getpid(), "-", attempt, ".part");
    lock_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (lock_ >= 0) {
      flock(lock_, LOCK_EX);
      // The writers still have to open it. Some file systems have no permissions to set.
      if (struct stat old = {}; stat(target_.c_str(), &old) == 0)
        fchmod(lock_, (old.st_mode & 0777) | S_IWUSR);
      return;
    }
    if (errno != EEXIST) fail("write", name_);
  }
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
  close(lock_);
}

void AtomicFile::commit() {
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail("write", name_);
  temporary_.clear();
}

std::string follow_links(const std::string& path) {
  constexpr int most_links = 40;  // Linux's limit, which also ends a circle of links
  std::filesystem::path place = path;
  for (int link = 0; link < most_links; ++link) {
    std::error_code not_a_link;
    const std::filesystem::path target = std::filesystem::read_symlink(place, not_a_link);
    if (not_a_link) break;
    place = place.parent_path() / target;
  }
  return place.string();
}

void check_writable(const std::string& path) {
  if (path.empty()) return;
  const AtomicFile trial(path);
  remove_abandoned(std::filesystem::absolute(follow_links(path)));
}

void write_file(const std::string& path, std::string_view contents) {
  AtomicFile output(path);
  const File file(output.temporary_path(), File::Mode::write, path);
  file.write(0, contents.data(), contents.size());
  file.flush();
  output.commit();
}

void write_each(std::initializer_list<std::function<void()>> writers) {
  std::exception_ptr first;
  for (const auto& writer : writers) {
    try {
      writer();
    } catch (const halocline::TimeoutError&) {
      throw;  // the processes are out of step, as after the next
    } catch (const halocline::MpiError&) {
      throw;
    } catch (const halocline::Error&) {
      if (!first) first = std::current_exception();
    }
  }
  if (first) std::rethrow_exception(first);
}

}  // namespace common
