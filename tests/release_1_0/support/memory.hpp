// Arrays on the device that the Runtime chose, for programs whose header offers none.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace release {

// The CUDA ordinal of the Runtime's device, or -1 for the CPU.
int device_ordinal();

template <class Device>
Device chosen_device() {
  return device_ordinal() < 0 ? Device::cpu() : Device::gpu(device_ordinal());
}

std::shared_ptr<void> allocate(std::size_t bytes);

// Either end may be on the host. The copy is complete on return.
void copy_bytes(const void* from, void* to, std::size_t bytes);

template <class T>
void upload(const std::vector<T>& values, T* to) {
  copy_bytes(values.data(), to, values.size() * sizeof(T));
}

template <class T>
std::vector<T> download(const T* from, std::size_t count) {
  std::vector<T> values(count);
  copy_bytes(from, values.data(), count * sizeof(T));
  return values;
}

// A container of the user's own, with data() and size().
template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values)
      : memory_(allocate(values.size() * sizeof(T))), size_(values.size()) {
    write(values);
  }

  T* data() { return static_cast<T*>(memory_.get()); }
  const T* data() const { return static_cast<const T*>(memory_.get()); }
  std::size_t size() const { return size_; }
  void write(const std::vector<T>& values) { upload(values, data()); }
  std::vector<T> read() const { return download(data(), size_); }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_;
};

// One for each rank of this process.
template <class T>
using DeviceArrays = std::vector<DeviceArray<T>>;

}  // namespace release
