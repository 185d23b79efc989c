// The driver's calls for modules and kernels. The kernels are those linked into this library, so a
// module's image is ignored.
#include <dlfcn.h>

#include <climits>
#include <cstring>

#include "access.h"
#include "grid.h"
#include "state.h"

namespace emulator {
namespace {

// Kernels' addresses by name. An entry's address is its CUfunction.
using Kernels = std::map<std::string, void*>;
Kernels& kernels = *new Kernels;

void* find_kernel(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  void* address = dlsym(library, name);
  return is_in_library(address) ? address : nullptr;
}

}  // namespace

EXPORT Result cuModuleLoadData(Handle* module, const void* /*image*/) {
  return call_in_context([&](Device& device) {
    *module = state().modules.add({&device});
    return kSuccess;
  });
}

EXPORT Result cuModuleUnload(Handle module) {
  return call_in_context([&](Device&) { return state().modules.remove(module); },
                         OnFailure::kRunAnyway);
}

EXPORT Result cuModuleGetFunction(const Kernels::value_type** kernel, Handle module,
                                  const char* name) {
  return call_in_context([&](Device& device) {
    if (!state().modules.belongs(module, device)) return kInvalidHandle;
    void* address = find_kernel(name);
    if (address == nullptr) return kNotFound;
    *kernel = &*kernels.emplace(name, address).first;
    return kSuccess;
  });
}

// Unlike on a GPU, a fault fails only its own launch, so that the tests after it can run.
EXPORT Result cuLaunchKernel(const Kernels::value_type* kernel, unsigned grid_x, unsigned grid_y,
                             unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                             unsigned dynamic_shared, Handle stream, void** params, void** extra) {
  return call_in_order(stream, [&](Device& device) {
    bool one_dimension = grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1;
    bool fits = grid_x >= 1 && grid_x <= INT_MAX && block_x >= 1 && block_x <= kMaxThreads;
    if (!one_dimension || !fits || dynamic_shared != 0 || extra != nullptr) return kInvalidValue;
    Launch launch = {};
    launch.name = kernel->first.c_str();
    launch.kernel = reinterpret_cast<decltype(launch.kernel)>(kernel->second);
    launch.blocks = grid_x;
    launch.threads = block_x;
    memcpy(&launch.jobs, params[0], sizeof launch.jobs);
    memcpy(&launch.count, params[1], sizeof launch.count);
    expose_heaps(device.heap, state().pinned);
    const Result result = run_grid(launch);
    state().faults += result != kSuccess;
    return result;
  });
}

}  // namespace emulator
