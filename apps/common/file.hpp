// Reading and writing at an offset, and files that appear whole or not at all.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

namespace common {

/// An open regular file. Every failure throws Error with the file's name and the cause.
class File {
 public:
  enum class Mode : std::uint8_t { read, write };

  /// Opens a file that exists. Messages call it `name`, or by its path if that is empty.
  File(const std::string& path, Mode mode, const std::string& name = "");
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  void read(std::int64_t offset, void* data, std::size_t bytes) const;
  void write(std::int64_t offset, const void* data, std::size_t bytes) const;
  /// Throws if somebody has written to the file since it was opened.
  void check_unchanged() const;
  /// Network file systems report a full disk only here.
  void flush() const;

 private:
  std::string name_;
  int descriptor_ = -1;
  std::int64_t size_ = 0;
  std::timespec written_{};
};

/// An empty temporary file beside `path` that commit() renames to it. Otherwise it is removed.
/// It has the permissions of the file that it replaces.
class AtomicFile {
 public:
  explicit AtomicFile(const std::string& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  [[nodiscard]] const std::string& temporary_path() const { return temporary_; }
  void commit();

 private:
  std::string name_;
  std::string target_;
  std::string temporary_;
  int lock_ = -1;  // tells check_writable() that the writer is alive
};

/// The path that the symbolic link `path` leads to in the end, even if no file is there yet. Any other path
/// comes back as it is.
std::string follow_links(const std::string& path);

/// Throws now what writing `path` would throw after a long run, and removes the temporary files of earlier
/// writers that were killed. An empty path passes.
void check_writable(const std::string& path);

/// Replaces `path` with `contents`, whole or not at all.
void write_file(const std::string& path, std::string_view contents);

/// Calls all of `writers`, so that a file that fails costs no other, and then throws the first Error. Writers
/// that are collective must fail on all processes alike.
void write_each(std::initializer_list<std::function<void()>> writers);

}  // namespace common
