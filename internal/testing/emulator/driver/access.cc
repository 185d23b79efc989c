// Kernels are compiled with GCC's address and undefined-behaviour sanitizers, but not linked with
// their libraries: the calls that the compiler inserts arrive here. They are hidden symbols, so a
// real sanitizer in the same process never sees them.
#include "access.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "emulator_calls.h"
#include "grid.h"

// The linker marks this library's start, its zero-initialised variables, and its end.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], __bss_start[], _end[];

namespace emulator {
namespace {

// A static variable of a kernel, as the compiler registers it (struct __asan_global).
struct Variable {
  uintptr_t start;
  size_t size, size_with_gap;
  const char* name;
  uintptr_t unused[4];
};

// What a kernel may do with one byte of this library.
enum Permission : uint8_t { kNone, kReadOnly, kReadWrite };

// Plain pointers, because variables are registered before any constructor runs.
Permission* permissions;
std::vector<Variable>* variables;

const Heap* device_heap;
const Heap* pinned_heap;

uintptr_t address_of(const void* p) { return reinterpret_cast<uintptr_t>(p); }
size_t library_size() { return address_of(_end) - address_of(__ehdr_start); }
size_t library_offset(uintptr_t address) { return address - address_of(__ehdr_start); }

// Only __shared__ variables have no initial value.
bool is_shared(const Variable& variable) { return variable.start >= address_of(__bss_start); }

void add_variable(const Variable& variable) {
  if (permissions == nullptr) {
    variables = new std::vector<Variable>;
    permissions = new Permission[library_size()]();
    // The compiler makes tables of constants that it does not register.
    std::fill_n(permissions, library_offset(address_of(__bss_start)), kReadOnly);
  }
  variables->push_back(variable);
  Permission* bytes = permissions + library_offset(variable.start);
  std::fill_n(bytes, variable.size_with_gap, kNone);
  std::fill_n(bytes, variable.size, is_shared(variable) ? kReadWrite : kReadOnly);
}

bool library_permits(uintptr_t address, size_t size, Access access) {
  size_t offset = library_offset(address);
  if (offset >= library_size() || size > library_size() - offset) return false;
  Permission needed = access == Access::kWrite ? kReadWrite : kReadOnly;
  for (size_t i = 0; i < size; i++) {
    if (permissions[offset + i] < needed) return false;
  }
  return true;
}

bool is_on_stack(uintptr_t address, size_t size) {
  return size <= kStackSize && address - running_stack <= kStackSize - size;
}

std::string describe(uintptr_t address) {
  if (device_heap->owns(address)) return device_heap->describe(address);
  if (pinned_heap->owns(address)) return pinned_heap->describe(address) + " (pinned)";
  for (const Variable& v : *variables) {
    if (address - v.start >= v.size_with_gap) continue;
    return "at offset " + std::to_string(address - v.start) + " of the variable " + v.name +
           " of " + std::to_string(v.size) + " bytes";
  }
  return "outside this device's memory";
}

[[gnu::noinline]] void check_slowly(uintptr_t address, size_t size, Access access) {
  if (size == 0 || device_heap->contains(address, size) || pinned_heap->contains(address, size)) {
    return;
  }
  char place[256] = {};  // fault does not return, so no string may be left to destroy
  describe(address).copy(place, sizeof place - 1);
  fault(kIllegalAddress, "illegal %s of %zu bytes %s (address %#lx)",
        access == Access::kWrite ? "write" : "read", size, place, address);
}

[[gnu::always_inline]] inline void check(uintptr_t address, size_t size, Access access) {
  if (size <= UINT32_MAX && device_heap->surely_contains(address, size)) return;
  if (is_on_stack(address, size) || library_permits(address, size, access)) return;
  check_slowly(address, size, access);
}

// What every report of undefined behaviour starts with.
struct SourceLocation {
  const char* file;
  uint32_t line, column;
};

}  // namespace

void expose_heaps(const Heap& device, const Heap& pinned) {
  device_heap = &device;
  pinned_heap = &pinned;
}

void check_access(const void* p, size_t size, Access access) { check(address_of(p), size, access); }

bool is_shared(const void* p) { return library_permits(address_of(p), 1, Access::kWrite); }

bool is_in_library(const void* p) { return library_offset(address_of(p)) < library_size(); }

void poison_shared_memory() {
  for (const Variable& v : *variables) {
    if (is_shared(v)) memset(reinterpret_cast<void*>(v.start), kPoison, v.size);
  }
}

void* checked_memcpy(void* dst, const void* src, size_t size) {
  check_access(src, size, Access::kRead);
  check_access(dst, size, Access::kWrite);
  return memcpy(dst, src, size);
}

void* checked_memset(void* dst, int value, size_t size) {
  check_access(dst, size, Access::kWrite);
  return memset(dst, value, size);
}

extern "C" {

void __asan_register_globals(const Variable* first, size_t count) {
  std::for_each(first, first + count, add_variable);
}
void __asan_unregister_globals(const Variable*, size_t) {}
void __asan_handle_no_return() {}

#define ACCESS_HOOKS(n)                                                      \
  void __asan_load##n##_noabort(uintptr_t p) { check(p, n, Access::kRead); } \
  void __asan_store##n##_noabort(uintptr_t p) { check(p, n, Access::kWrite); }
ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)
void __asan_loadN_noabort(uintptr_t p, size_t size) { check(p, size, Access::kRead); }
void __asan_storeN_noabort(uintptr_t p, size_t size) { check(p, size, Access::kWrite); }

void __ubsan_handle_type_mismatch_v1_abort(const SourceLocation* at, uintptr_t address) {
  char place[256] = {};
  describe(address).copy(place, sizeof place - 1);
  fault(kMisalignedAddress, "%s:%u: misaligned access %s (address %#lx)", at->file, at->line, place,
        address);
}

// A GPU and the host may give different results for these, so a test here would prove nothing.
#define UNDEFINED_HOOK(name, result, what)                       \
  void __ubsan_handle_##name##_abort(const SourceLocation* at) { \
    fault(result, "%s:%u: " what, at->file, at->line);           \
  }
UNDEFINED_HOOK(out_of_bounds, kIllegalAddress, "index outside its array")
UNDEFINED_HOOK(shift_out_of_bounds, kLaunchFailed, "shift by the type's width or more")
UNDEFINED_HOOK(divrem_overflow, kLaunchFailed, "division by zero, or one that overflows")
UNDEFINED_HOOK(add_overflow, kLaunchFailed, "signed addition overflows")
UNDEFINED_HOOK(sub_overflow, kLaunchFailed, "signed subtraction overflows")
UNDEFINED_HOOK(mul_overflow, kLaunchFailed, "signed multiplication overflows")
UNDEFINED_HOOK(negate_overflow, kLaunchFailed, "negation overflows")

}  // extern "C"

}  // namespace emulator
