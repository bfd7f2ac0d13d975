// Keeps two jobs from going on from one file, where each would replace the other's later state.
#pragma once

#include <string>

namespace common {

/// Holds a lock on `PATH.lock`, since `path` itself is replaced whenever it is written. The kernel drops the
/// lock when the process ends, so the empty file that a killed job leaves stops nobody.
class Claim {
 public:
  /// Throws Error if another process has claimed `path`, by any spelling or symbolic link. An empty path
  /// claims nothing, and neither does one on a file system without locks.
  explicit Claim(const std::string& path);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

 private:
  std::string lock_path_;
  int descriptor_ = -1;
};

}  // namespace common
