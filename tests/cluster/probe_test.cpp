// The probe's logic, with host memory standing in for the GPU's.
#include <halocline/detail/context/settings.hpp>
#include <halocline/detail/transport/mpi/probe.hpp>

#include <catch2/catch_test_macros.hpp>

#if __has_include(<ucp/api/ucp.h>)
#include <ucp/api/ucp.h>

namespace halocline::detail {
static_assert(offsetof(UcxParameters, features) == offsetof(ucp_params_t, features));
static_assert(offsetof(UcxAttributes, memory_types) == offsetof(ucp_context_attr_t, memory_types));
static_assert(sizeof(UcxParameters) >= sizeof(ucp_params_t) &&
              sizeof(UcxAttributes) >= sizeof(ucp_context_attr_t));
static_assert(UcxParameters::features_field == UCP_PARAM_FIELD_FEATURES);
static_assert(UcxParameters::tag_feature == UCP_FEATURE_TAG);
static_assert(UcxAttributes::memory_types_field == UCP_ATTR_FIELD_MEMORY_TYPES);
static_assert(UcxAttributes::cuda_memory == 1U << UCS_MEMORY_TYPE_CUDA);
static_assert(sizeof(ucs_status_t) == 1);
}  // namespace halocline::detail
#endif

namespace halocline::detail {
namespace {

// MPI reaches the real content of messages up to `aware_up_to` bytes, and only the shadow of larger ones.
// With `network_card` it also gets the shadow for large messages whenever the host may write to that.
struct PretendedBlock {
  static constexpr std::size_t bytes = ProbeBlock::bytes;
  std::size_t aware_up_to = bytes;
  bool network_card = false;
  bool readable = true;
  std::vector<unsigned char> shadow = std::vector<unsigned char>(bytes);
  std::vector<unsigned char> content = std::vector<unsigned char>(bytes);
  std::size_t size = 0;  // of the message at hand
  ShadowAccess access = ShadowAccess::none;
  bool filling = false;  // the probe is writing the decoy

  static bool has_shadow() { return true; }
  // The probe calls this twice for each message: to write the decoy, and then for MPI.
  void allow(ShadowAccess to) {
    access = to;
    filling = !filling;
  }
  unsigned char* address() {
    const bool misled = network_card && size > 8 && access == ShadowAccess::write;
    return filling || size > aware_up_to || misled ? shadow.data() : content.data();
  }
  bool write(std::size_t offset, const Vector<unsigned char>& data) {
    size = data.size();
    std::memcpy(&content[offset], data.data(), size);
    return true;
  }
  bool read(std::size_t offset, Vector<unsigned char>& data) {
    std::memcpy(data.data(), &content[offset], data.size());
    return readable;
  }
};

}  // namespace

TEST_CASE("the probe says yes only if every size arrives on every process") {
  const ProcessGroup all(MPI_COMM_WORLD, 0, "a test");
  const bool odd_one = all.process() == all.processes() - 1;
  for (const int node : {0, all.process() / 2}) {
    const ProcessGroup neighbours = all.split(node);
    const auto verdict = [&](PretendedBlock block, bool peer_memory = false) {
      return probe_transfers(all, neighbours, block, "", peer_memory).gpu_aware;
    };
    CHECK(verdict({}) == Answer::yes);
    CHECK(verdict({.aware_up_to = 0}) == Answer::no);
    CHECK(verdict({.aware_up_to = 64 << 10}) == Answer::no);
    CHECK(verdict({.aware_up_to = odd_one ? 8 : ProbeBlock::bytes}) == Answer::no);
    CHECK(verdict({.readable = !odd_one}) == Answer::unknown);
    CHECK(verdict({.network_card = true}, true) == Answer::yes);
    CHECK(verdict({.aware_up_to = 0, .network_card = true}, true) == Answer::no);
    // Where the module cannot be seen, MPI is not blamed.
    CHECK(verdict({.network_card = true}, false) == Answer::unknown);
  }
}

TEST_CASE("the probe crosses nodes only where there are several") {
  const ProcessGroup all(MPI_COMM_WORLD, 0, "a test");
  ProbeBlock block(Device::cpu());
  CHECK(probe_transfers(all, all.split(0), block, "", false).between_nodes == Answer::unknown);
  CHECK(probe_transfers(all, all.split(all.process() % 2), block, "", false).between_nodes == Answer::yes);
  const MpiProbe hidden = probe_transfers(all, all.split(all.process() % 2), block, "a GPU is hidden", false);
  CHECK((hidden.gpu_aware == Answer::unknown && hidden.between_nodes == Answer::yes));
  CHECK(hidden.evidence.find("because a GPU is hidden") != std::string::npos);
}

TEST_CASE("every process gets the same evidence") {
  const ProcessGroup all(MPI_COMM_WORLD, 0, "a test");
  const Device device = runtime_devices()->front();
  const MpiProbe probe = probe_mpi(all, {device}, 0);
  CHECK(probe.evidence.find(mpi_library_name()) != std::string::npos);
  CHECK(all.first(probe.evidence) == probe.evidence);
  CHECK((probe.gpu_aware == Answer::unknown) == !device.is_gpu());
}

TEST_CASE("only a reservation without access rights may become a shadow") {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  auto* const pages =
      static_cast<char*>(mmap(nullptr, 4 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(pages != MAP_FAILED);
  CHECK(reserved_without_access(pages, 4 * page));
  REQUIRE(mprotect(pages + (2 * page), page, PROT_READ) == 0);
  CHECK(reserved_without_access(pages, 2 * page));
  CHECK_FALSE(reserved_without_access(pages, 4 * page));
  munmap(pages, 4 * page);
}

TEST_CASE("UCX_TLS needs cuda_copy") {
  for (const char* list :
       {"", "all", "rc,sm,cuda", "tcp,cuda_copy,cuda_ipc", "^ud", "^cuda_ipc", "^gdr_copy"}) {
    CHECK(ucx_tls_allows_cuda(list));
  }
  for (const char* list : {"sm,self,tcp", "rc,cuda_ipc", "^cuda", "^ud,cuda_copy"}) {
    CHECK_FALSE(ucx_tls_allows_cuda(list));
  }
}

TEST_CASE("some libraries claim through a variable") {
  const Environment on({"MPICH_GPU_SUPPORT_ENABLED=1", "I_MPI_OFFLOAD=0", "MV2_USE_CUDA=1"});
  CHECK(claim_from_variables("MPI VERSION : CRAY MPICH version 8.1.28", on).answer == Answer::yes);
  CHECK(claim_from_variables("Intel(R) MPI Library 2021.12", on).answer == Answer::no);
  CHECK(claim_from_variables("MVAPICH2 Version : 2.3.7", on).answer == Answer::yes);
  CHECK(claim_from_variables("MVAPICH Version: 4.0", on).source == "MVP_ENABLE_GPU is not set");
  CHECK(claim_from_variables("MPICH Version: 4.0.2", on).answer == Answer::unknown);
}

}  // namespace halocline::detail
