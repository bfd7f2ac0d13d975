// Bytes that one rank hands to another during set-up.
#pragma once

#include <halocline/detail/mpi/mpi.hpp>

#include <cstring>

namespace halocline::detail {

// Values are taken out in the order in which they were put in.
struct SetupMessage {
  int from = 0;
  int to = 0;
  Vector<char> bytes{};
  std::size_t taken = 0;

  template <class T>
  void put(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    append(&value, sizeof value);
  }

  template <class T>
  void put_all(const Vector<T>& values) {
    put(values.size());
    append(values.data(), values.size() * sizeof(T));
  }

  template <class T>
  T take() {
    T value{};
    extract(&value, sizeof value);
    return value;
  }

  template <class T>
  Vector<T> take_all() {
    Vector<T> values(take<std::size_t>());
    extract(values.data(), values.size() * sizeof(T));
    return values;
  }

 private:
  void append(const void* data, std::size_t size) {
    bytes.resize(bytes.size() + size);
    if (size > 0) std::memcpy(bytes.data() + bytes.size() - size, data, size);
  }

  void extract(void* data, std::size_t size) {
    if (size > bytes.size() - taken) {
      misuse("ranks ", from, " and ", to,
             " are in different set-up calls: every rank must make the same plans in the same order");
    }
    if (size > 0) std::memcpy(data, bytes.data() + taken, size);
    taken += size;
  }
};

// The bytes of the message that a probe has found.
inline Vector<char> receive_probed(MPI_Comm comm, const MPI_Status& status) {
  int size = 0;
  HALOCLINE_MPI(MPI_Get_count(&status, MPI_BYTE, &size));
  Vector<char> bytes(static_cast<std::size_t>(size));
  HALOCLINE_MPI(
      MPI_Recv(bytes.data(), size, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, comm, MPI_STATUS_IGNORE));
  return bytes;
}

}  // namespace halocline::detail
