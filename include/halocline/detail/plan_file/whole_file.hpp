// Replaces a file whole or not at all, and keeps what its owner has set up: its mode, and links to it.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <halocline/core/error.hpp>

#include <cerrno>
#include <climits>
#include <cstring>

namespace halocline::detail {

// A rename would replace a symbolic link, instead of the file that it leads to. That file need not exist.
inline std::string follow_links(std::string path) {
  constexpr int most_links = 40;  // Linux's limit, which also ends a circle of links
  for (int link = 0; link < most_links; ++link) {
    std::string target(PATH_MAX, '\0');
    const ssize_t size = readlink(path.c_str(), target.data(), target.size());
    if (size <= 0) break;
    target.resize(static_cast<std::size_t>(size));
    path.resize(target.front() == '/' ? 0 : path.rfind('/') + 1);
    path += target;
  }
  return path;
}

// Returns errno, or 0.
inline int write_and_flush(int file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
  // Some file systems have nothing to flush.
  return fsync(file) != 0 && errno != EINVAL ? errno : 0;
}

// Returns why it failed, or nothing.
inline std::string replace_file(const std::string& path, std::string_view text) {
  const auto text_of = [](int error) { return std::strerror(error); };  // NOLINT(concurrency-mt-unsafe)
  struct stat old = {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) return text_of(errno);
  if (exists && !S_ISREG(old.st_mode))
    return S_ISDIR(old.st_mode) ? "it is a directory" : "it is not a regular file";
  if (exists && access(path.c_str(), W_OK) != 0) return text_of(errno);

  const std::string target = follow_links(path);
  const mode_t mode = exists ? old.st_mode & 0777U : 0666U;
  std::string temporary;
  int file = -1;
  for (int attempt = 0; file < 0; ++attempt) {
    temporary = cat(target, ".", getpid(), "-", attempt, ".part");
    file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file < 0 && errno != EEXIST) return text_of(errno);
  }
  // The umask may have taken bits away. Some file systems have no permissions to set.
  if (exists) fchmod(file, mode);
  int error = write_and_flush(file, text);
  if (close(file) != 0 && error == 0) error = errno;
  if (error == 0 && std::rename(temporary.c_str(), target.c_str()) != 0) error = errno;
  if (error == 0) return {};
  unlink(temporary.c_str());
  return text_of(error);
}

}  // namespace halocline::detail
