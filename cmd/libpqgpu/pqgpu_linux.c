// The header's functions. cgo cannot export one with const parameters, so each calls into Go.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "_cgo_export.h"
#include "fork.h"
#include "pqgpu.h"

static int fail(int code, const char* message, char* error, size_t error_size) {
  if (error != NULL) snprintf(error, error_size, "%s", message);
  return code;
}

int pqgpu_dlpack(const struct ArrowArray* column, struct DLManagedTensorVersioned** out,
                 char* error, size_t error_size) {
  return pqgpu_tensor(&column, 1, NULL, 0, out, error, error_size);
}

int pqgpu_tensor(const struct ArrowArray* const* columns, size_t column_count,
                 const struct pqgpu_option* options, size_t option_count,
                 struct DLManagedTensorVersioned** out, char* error, size_t error_size) {
  if (is_forked()) return fail(EPERM, kForkedMessage, error, error_size);
  return goTensor((struct ArrowArray**)columns, column_count, (struct pqgpu_option*)options,
                  option_count, (void**)out, error, error_size);
}

int pqgpu_to_host(const struct ArrowArray* column, struct ArrowArray* out,
                  struct ArrowSchema* schema, char* error, size_t error_size) {
  if (out != NULL) out->release = NULL;
  if (schema != NULL) schema->release = NULL;
  if (is_forked()) return fail(EPERM, kForkedMessage, error, error_size);
  return goToHost((struct ArrowArray*)column, out, schema, error, error_size);
}

int pqgpu_array_schema(const struct ArrowArray* column, struct ArrowSchema* out, char* error,
                       size_t error_size) {
  if (out != NULL) out->release = NULL;
  if (is_forked()) return fail(EPERM, kForkedMessage, error, error_size);
  return goSchema((struct ArrowArray*)column, out, error, error_size);
}

int pqgpu_count(const char* path, const struct pqgpu_option* options, size_t option_count,
                int64_t* out, char* error, size_t error_size) {
  if (is_forked()) return fail(EPERM, kForkedMessage, error, error_size);
  return goCount((char*)path, (struct pqgpu_option*)options, option_count, out, error, error_size);
}

int64_t pqgpu_monitor_new(void) { return is_forked() ? 0 : goNewMonitor(); }

void pqgpu_monitor_free(int64_t monitor) {
  if (!is_forked()) goFreeMonitor(monitor);
}

int pqgpu_monitor_stats(int64_t monitor, char* json, size_t json_size, char* error,
                        size_t error_size) {
  if (is_forked()) return fail(EPERM, kForkedMessage, error, error_size);
  return goStats(monitor, json, json_size, error, error_size);
}

int pqgpu_string_data_size(const struct ArrowArray* column, int64_t* out, char* error,
                           size_t error_size) {
  if (is_forked()) return fail(EPERM, kForkedMessage, error, error_size);
  return goDataSize((struct ArrowArray*)column, out, error, error_size);
}

int pqgpu_scan(const char* path, const char* const* columns, size_t column_count,
               const struct pqgpu_option* options, size_t option_count,
               struct ArrowDeviceArrayStream* out, char* error, size_t error_size) {
  if (out != NULL) out->release = NULL;
  if (is_forked()) return fail(EPERM, kForkedMessage, error, error_size);
  return goScan((char*)path, (char**)columns, column_count, (struct pqgpu_option*)options,
                option_count, /*host=*/0, out, error, error_size);
}

// A host stream's private data is a device stream whose type is CPU.

static int get_schema(struct ArrowArrayStream* stream, struct ArrowSchema* out) {
  struct ArrowDeviceArrayStream* inner = stream->private_data;
  return inner->get_schema(inner, out);
}

static int get_next(struct ArrowArrayStream* stream, struct ArrowArray* out) {
  struct ArrowDeviceArrayStream* inner = stream->private_data;
  struct ArrowDeviceArray next = {0};
  const int code = inner->get_next(inner, out != NULL ? &next : NULL);
  if (out != NULL) *out = next.array;
  return code;
}

static const char* get_last_error(struct ArrowArrayStream* stream) {
  struct ArrowDeviceArrayStream* inner = stream->private_data;
  return inner->get_last_error(inner);
}

static void release(struct ArrowArrayStream* stream) {
  struct ArrowDeviceArrayStream* inner = stream->private_data;
  inner->release(inner);
  free(inner);
  stream->release = NULL;
}

int pqgpu_scan_host(const char* path, const char* const* columns, size_t column_count,
                    const struct pqgpu_option* options, size_t option_count,
                    struct ArrowArrayStream* out, char* error, size_t error_size) {
  struct ArrowDeviceArrayStream* inner = NULL;  // which goScan refuses, if out is null
  if (out != NULL) {
    out->release = NULL;
    inner = malloc(sizeof *inner);
    if (inner == NULL) return fail(ENOMEM, "out of memory", error, error_size);
  }
  const int code = is_forked() ? fail(EPERM, kForkedMessage, error, error_size)
                               : goScan((char*)path, (char**)columns, column_count,
                                        (struct pqgpu_option*)options, option_count, /*host=*/1,
                                        inner, error, error_size);
  if (code != 0) {
    free(inner);
    return code;
  }
  *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, inner};
  return 0;
}
