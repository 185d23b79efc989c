// The Go runtime's threads do not survive a fork, so a child that called into Go could hang. Every
// way in therefore goes through C, which first looks whether it is in a child.
#ifndef PQGPU_FORK_H
#define PQGPU_FORK_H

#include <stdbool.h>

#include "pqgpu.h"

extern const char kForkedMessage[];

bool is_forked(void);

// Is Callbacks in package cdevice.
struct callbacks {
  void (*release_schema)(struct ArrowSchema*);
  void (*release_array)(struct ArrowArray*);
  void (*delete_tensor)(struct DLManagedTensorVersioned*);
  int (*get_schema)(struct ArrowDeviceArrayStream*, struct ArrowSchema*);
  int (*get_next)(struct ArrowDeviceArrayStream*, struct ArrowDeviceArray*);
  const char* (*get_last_error)(struct ArrowDeviceArrayStream*);
  void (*release_stream)(struct ArrowDeviceArrayStream*);
};

// Replaces each callback with one that calls it, unless the process is a child.
void guard_callbacks(struct callbacks* callbacks);

#endif  // PQGPU_FORK_H
