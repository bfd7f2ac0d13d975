// The functions of the driver that the runtime hands out.
#include "calls.hpp"
#include "devices.hpp"
#include "memory.hpp"
#include "streams.hpp"

#include <cuda.h>

#include <cstring>
#include <map>

namespace stand_in {
namespace {

// A context is the address of its GPU's entry.
char contexts[most_gpus];

CUcontext context_of(int gpu) { return gpu < 0 ? nullptr : reinterpret_cast<CUcontext>(contexts + gpu); }

// The driver and the runtime have the same numbers for the errors that occur here.
CUresult driver_call(const char* call, const std::function<void()>& body) {
  return static_cast<CUresult>(status_of(call, body));
}

void read_attribute(void* value, CUpointer_attribute attribute, const Block& block) {
  const auto give = [&](auto answer) { std::memcpy(value, &answer, sizeof(decltype(answer))); };
  const auto give_pointer = [&](const void* answer) { give(reinterpret_cast<std::uintptr_t>(answer)); };
  const bool has_no_context = block.kind == Kind::vmm || block.kind == Kind::pool;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return give_pointer(has_no_context ? nullptr : context_of(block.context));
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return give(block.kind == Kind::pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
      return give(block.serial);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return give(block.kind == Kind::managed ? 1 : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return give(ordinal_of(block.context));
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
      return give(block.kind == Kind::plain ? 1 : 0);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return give_pointer(block.address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return give(block.bytes);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      return give_pointer(block.kind == Kind::pool ? context_of(block.gpu) : nullptr);
    default:
      fault("the stand-in lacks the pointer attribute ", attribute);
  }
}

CUresult pointer_attribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return driver_call("cuPointerGetAttribute", [&] {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes addresses as integers
    const Block* block = block_at(reinterpret_cast<const void*>(address));
    require(block != nullptr);
    read_attribute(value, attribute, *block);
  });
}

CUresult get_context(CUcontext* context) {
  return driver_call("cuCtxGetCurrent", [&] { *context = context_of(bound_gpu); });
}

CUresult set_context(CUcontext context) {
  return driver_call("cuCtxSetCurrent", [&] {
    bound_gpu = context == nullptr ? -1 : static_cast<int>(reinterpret_cast<char*>(context) - contexts);
  });
}

CUresult get_device(CUdevice* device, int ordinal) {
  return driver_call("cuDeviceGet", [&] { *device = ordinal_of(gpu_of(ordinal)); });
}

CUresult retain_context(CUcontext* context, CUdevice device) {
  return driver_call("cuDevicePrimaryCtxRetain", [&] {
    open_context(gpu_of(device));
    *context = context_of(gpu_of(device));
  });
}

CUresult context_state(CUdevice device, unsigned* flags, int* active) {
  return driver_call("cuDevicePrimaryCtxGetState", [&] {
    *flags = 0;
    *active = has_context(gpu_of(device)) ? 1 : 0;
  });
}

CUresult is_capturing(CUstream handle, cudaStreamCaptureStatus* status) {
  return driver_call("cuStreamIsCapturing", [&] {
    require(bound_gpu >= 0, cudaErrorDeviceUninitialized);
    *status = capture_status(stream_of(handle));
  });
}

CUresult stream_id(CUstream handle, unsigned long long* id) {
  return driver_call("cuStreamGetId", [&] {
    forbid_capture_of(stream_of(handle));
    *id = stream_of(handle).id;
  });
}

}  // namespace

extern "C" cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                                        unsigned /*version*/, unsigned long long /*flags*/,
                                                        cudaDriverEntryPointQueryResult* result) {
  return plain_call(__func__, [&] {
    const std::map<std::string, void*> functions{
        {"cuPointerGetAttribute", reinterpret_cast<void*>(pointer_attribute)},
        {"cuCtxGetCurrent", reinterpret_cast<void*>(get_context)},
        {"cuCtxSetCurrent", reinterpret_cast<void*>(set_context)},
        {"cuStreamIsCapturing", reinterpret_cast<void*>(is_capturing)},
        {"cuStreamGetId", reinterpret_cast<void*>(stream_id)},
        {"cuDeviceGet", reinterpret_cast<void*>(get_device)},
        {"cuDevicePrimaryCtxRetain", reinterpret_cast<void*>(retain_context)},
        {"cuDevicePrimaryCtxGetState", reinterpret_cast<void*>(context_state)}};
    if (!functions.contains(name)) fault("the stand-in lacks the driver's ", name);
    *function = functions.at(name);
    if (result != nullptr) *result = cudaDriverEntryPointSuccess;
  });
}

}  // namespace stand_in
