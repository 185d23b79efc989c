#include <errno.h>
#include <unistd.h>

#include "fork.h"

const char kForkedMessage[] =
    "this process was forked from one that had loaded libpqgpu, which does not survive a fork: "
    "start it afresh, as Python does with multiprocessing's \"spawn\" and PyTorch with "
    "DataLoader(multiprocessing_context=\"spawn\")";

static pid_t loader;

__attribute__((constructor)) static void note_loader(void) { loader = getpid(); }

bool is_forked(void) { return getpid() != loader; }

static struct callbacks go;

// A child frees nothing: what it has is a copy of its parent's.

static void release_schema(struct ArrowSchema* schema) {
  if (!is_forked()) go.release_schema(schema);
  schema->release = NULL;
}

static void release_array(struct ArrowArray* array) {
  if (!is_forked()) go.release_array(array);
  array->release = NULL;
}

static void delete_tensor(struct DLManagedTensorVersioned* tensor) {
  if (!is_forked()) go.delete_tensor(tensor);
}

static void release_stream(struct ArrowDeviceArrayStream* stream) {
  if (!is_forked()) go.release_stream(stream);
  stream->release = NULL;
}

static int get_schema(struct ArrowDeviceArrayStream* stream, struct ArrowSchema* out) {
  return is_forked() ? EPERM : go.get_schema(stream, out);
}

static int get_next(struct ArrowDeviceArrayStream* stream, struct ArrowDeviceArray* out) {
  return is_forked() ? EPERM : go.get_next(stream, out);
}

static const char* get_last_error(struct ArrowDeviceArrayStream* stream) {
  return is_forked() ? kForkedMessage : go.get_last_error(stream);
}

void guard_callbacks(struct callbacks* callbacks) {
  go = *callbacks;
  *callbacks = (struct callbacks){release_schema, release_array,  delete_tensor, get_schema,
                                  get_next,       get_last_error, release_stream};
}
