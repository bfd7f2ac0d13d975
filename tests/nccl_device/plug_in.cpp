// Gives NCCL the card of card.hpp, as version 14 of its interface for RMA plug-ins. NCCL installs no header
// for that interface, so its two structures are described here. README.md has the variables.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <string>

#include "card.hpp"

namespace card {

enum Status : int { ok = 0, system_error = 2, invalid_usage = 5 };
constexpr int host_memory = 1;
constexpr int gpu_memory = 2;
constexpr std::uint32_t increment = 1;

struct Properties {
  const char* name = "software-card";
  const char* pci_path = nullptr;
  std::uint64_t guid = 0;
  int kinds_of_memory = host_memory | gpu_memory;
  std::array<int, 2> needs_neither_global_regions_nor_flushes{};
  int megabits = 100'000;
  int port = 0;
  float latency = 0;
  int most_communicators = 1 << 16;
  int most_receives = 8;
  int device_type = 2;  // NCCL's own thread takes the kernels' requests
  int device_version = 0;
  std::array<int, 9> count_and_list_of_parts{1};
  std::array<std::size_t, 2> most_bytes{1 << 30, 1 << 30};
  int most_joined_requests = 1;
  std::array<std::int16_t, 2> rail_and_plane{-1, -1};
};

std::shared_ptr<Port> open_port(const char* name, int flags) {
  const int file = shm_open(name, O_RDWR | flags, S_IRUSR | S_IWUSR);
  if (file < 0) return nullptr;
  void* const memory = ftruncate(file, sizeof(Port)) == 0
                           ? mmap(nullptr, sizeof(Port), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                           : MAP_FAILED;
  close(file);
  if (memory == MAP_FAILED) return nullptr;
  return {static_cast<Port*>(memory), [](Port* port) { munmap(port, sizeof(Port)); }};
}

long variable(const char* name) {
  const char* const text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets it
  return text != nullptr ? std::strtol(text, nullptr, 10) : 0;
}

Status start(void** state, std::uint64_t /*communicator*/, void* /*logger*/) {
  *state = state;
  return ok;
}

Status listen(void* /*state*/, int /*device*/, char* handle, void** listener) {
  static std::atomic<int> ports_made;
  const std::string name = "/halocline-card-" + std::to_string(getpid()) + "-" + std::to_string(++ports_made);
  std::memcpy(handle, name.c_str(), name.size() + 1);
  *listener = &ports_made;
  return open_port(handle, O_CREAT | O_TRUNC) ? ok : system_error;
}

Status connect(void* /*state*/, const char* const* handles, int ranks, int rank, void* /*listener*/,
               Card** made) {
  if (static_cast<std::size_t>(ranks) > most_ranks) return invalid_usage;
  std::vector<std::shared_ptr<Port>> ports;
  for (int each = 0; each < ranks; ++each) {
    if (!ports.emplace_back(open_port(handles[each], 0))) return system_error;
    if (++ports.back()->connected == static_cast<std::size_t>(ranks)) shm_unlink(handles[each]);
  }
  *made = new Card(
      std::move(ports), static_cast<std::size_t>(rank),
      {variable("CARD_DELAY_US"), variable("CARD_LOSES_ALL") != 0, variable("CARD_WEAK_SIGNALS") != 0});
  return ok;
}

Status put_and_signal(Card* card, int /*context*/, std::uint64_t from, const Region* source,
                      std::size_t bytes, std::uint64_t to, const Region* target, std::uint32_t peer,
                      std::uint64_t signal_at, const Region* signals, std::uint64_t addend,
                      std::uint32_t operation, bool is_strong, Request** request) {
  const auto place = [](const Region* region, std::uint64_t offset) {
    return Place{region != nullptr ? region->number : 0, offset};
  };
  *request = new Request{peer,     place(source, from),       place(target, to),
                         bytes,    place(signals, signal_at), operation == increment ? 1 : addend,
                         is_strong};
  card->post(**request);
  return ok;
}

Status put(Card* card, int context, std::uint64_t from, const Region* source, std::size_t bytes,
           std::uint64_t to, const Region* target, std::uint32_t peer, Request** request) {
  return put_and_signal(card, context, from, source, bytes, to, target, peer, 0, nullptr, 0, 0, false,
                        request);
}

Status test(const Card* card, const Request* request, int* is_done) {
  *is_done = request->is_done ? 1 : 0;
  if (*is_done != 0) delete request;
  return card->has_failed() ? system_error : ok;
}

Status do_nothing(void* /*state*/) { return ok; }

struct Interface {
  const char* name = "software-card";
  decltype(&start) init = start;
  Status (*devices)(int*) = [](int* count) { return *count = 1, ok; };
  Status (*properties)(int, Properties*) = [](int, Properties* of) { return *of = {}, ok; };
  decltype(&card::listen) listen = card::listen;
  decltype(&card::connect) connect = card::connect;
  Status (*make_context)(Card*, void*, Card**) = [](Card* card, void*, Card** same) {
    return *same = card, ok;
  };
  Status (*add_region)(Card*, void*, std::size_t, int, std::uint64_t, Region**) =
      [](Card* card, void* memory, std::size_t bytes, int kind, std::uint64_t, Region** region) {
        return *region = card->add_region(memory, bytes, kind == gpu_memory), ok;
      };
  void* add_dma_buffer = nullptr;
  Status (*remove_region)(Card*, Region*) = [](Card* card, Region* region) {
    if (region != nullptr) card->remove_region(region->number);
    return ok;
  };
  decltype(&do_nothing) end_context = do_nothing;
  Status (*close)(Card*) = [](Card* card) { return delete card, ok; };
  decltype(&do_nothing) stop_listening = do_nothing;
  decltype(&card::put) put = card::put;
  decltype(&card::put_and_signal) put_and_signal = card::put_and_signal;
  void* get = nullptr;
  void* flush_gets = nullptr;
  decltype(&card::test) test = card::test;
  decltype(&do_nothing) progress = do_nothing;
  Status (*has_failed)(Card*, bool*) = [](Card* card, bool* answer) {
    return *answer = card->has_failed(), ok;
  };
  decltype(&do_nothing) finalize = do_nothing;
};

}  // namespace card

extern "C" {
// NOLINTNEXTLINE(readability-identifier-naming): NCCL looks for this name
[[gnu::visibility("default")]] card::Interface ncclRmaPlugin_v14;
}
