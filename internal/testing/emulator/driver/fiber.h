// Fibers: stacks that one OS thread switches between. swapcontext would do, but it makes a system
// call each time, and a shuffle is 32 switches.
#pragma once

#include <cstdint>

namespace emulator {

// A suspended fiber: its stack pointer, with its callee-saved registers on top.
using Fiber = void*;

// Returns a fiber that will call entry, which must not return, on the stack that ends at stack_end,
// a multiple of 16.
Fiber make_fiber(uintptr_t stack_end, void (*entry)());

// Suspends the caller into *from and resumes to.
extern "C" void emulator_switch_fiber(Fiber* from, Fiber to);

}  // namespace emulator
