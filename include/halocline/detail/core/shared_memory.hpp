// Memory that the processes of one host share.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <memory>

namespace halocline::detail {

// Maps the file `path`, which starts as zeros. Returns null if that fails.
inline std::shared_ptr<void> map_shared_file(const char* path, std::size_t bytes, bool create) {
  const int file = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | (create ? O_CREAT | O_EXCL : 0), 0600);
  if (file < 0) return nullptr;
  // Without the space reserved, a full file system would show as a signal at the first write.
  void* memory = posix_fallocate(file, 0, static_cast<off_t>(bytes)) == 0
                     ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                     : MAP_FAILED;
  close(file);
  if (memory == MAP_FAILED) return nullptr;
  return {memory, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

}  // namespace halocline::detail
