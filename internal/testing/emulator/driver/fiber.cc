#include "fiber.h"

#include <algorithm>

namespace emulator {
namespace {

#if defined(__x86_64__)

// Six registers, the address to return to, and the slot where entry's own would be.
constexpr int kFrameWords = 8, kReturnWord = 6;

asm(R"(
  .pushsection .text
  .globl emulator_switch_fiber
  .hidden emulator_switch_fiber
  .type emulator_switch_fiber, @function
emulator_switch_fiber:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

#elif defined(__aarch64__)

// x19 to x29, the link register x30, and d8 to d15.
constexpr int kFrameWords = 20, kReturnWord = 11;

asm(R"(
  .pushsection .text
  .balign 4
  .globl emulator_switch_fiber
  .hidden emulator_switch_fiber
  .type emulator_switch_fiber, %function
emulator_switch_fiber:
  sub sp, sp, #160
  stp x19, x20, [sp, #0];  stp x21, x22, [sp, #16];  stp x23, x24, [sp, #32]
  stp x25, x26, [sp, #48]; stp x27, x28, [sp, #64];  stp x29, x30, [sp, #80]
  stp d8, d9, [sp, #96];   stp d10, d11, [sp, #112]; stp d12, d13, [sp, #128]
  stp d14, d15, [sp, #144]
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  ldp x19, x20, [sp, #0];  ldp x21, x22, [sp, #16];  ldp x23, x24, [sp, #32]
  ldp x25, x26, [sp, #48]; ldp x27, x28, [sp, #64];  ldp x29, x30, [sp, #80]
  ldp d8, d9, [sp, #96];   ldp d10, d11, [sp, #112]; ldp d12, d13, [sp, #128]
  ldp d14, d15, [sp, #144]
  add sp, sp, #160
  ret
  .popsection
)");

#else
#error "the emulator runs on x86-64 and AArch64"
#endif

}  // namespace

Fiber make_fiber(uintptr_t stack_end, void (*entry)()) {
  uintptr_t* frame = reinterpret_cast<uintptr_t*>(stack_end) - kFrameWords;
  std::fill_n(frame, kFrameWords, 0);
  frame[kReturnWord] = reinterpret_cast<uintptr_t>(entry);
  return frame;
}

}  // namespace emulator
