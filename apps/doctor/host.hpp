// What one process can find out without the others.
#pragma once

#include <string>
#include <vector>

#include "survey.hpp"

namespace doctor {

/// Fills in the cores, the GPUs in sight and the versions of a rank whose `ordinal` is set.
void inspect_host(Rank& rank);

/// NCCL tells only its log how it connected, so this sends the log to a file. Make it before NCCL starts.
class NcclLog {
 public:
  NcclLog();
  ~NcclLog();
  NcclLog(const NcclLog&) = delete;
  NcclLog& operator=(const NcclLog&) = delete;

  [[nodiscard]] std::vector<std::string> routes() const;

 private:
  std::string path_;
  bool user_wants_it_ = false;
};

/// The routes that a log of NCCL names, each once: P2P, SHM, NET/IB, NET/Socket.
std::vector<std::string> nccl_routes(const std::string& log);

}  // namespace doctor
