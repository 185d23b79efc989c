// libpqgpu reads Parquet files into a stream of Arrow arrays, on an NVIDIA GPU or on the CPU.
//
// Any thread may call it. In a process forked from one that has loaded it, its functions and its
// streams fail with EPERM, and releases free nothing.
#ifndef PQGPU_H
#define PQGPU_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Arrow's C interfaces. Their specification has each project carry these definitions under these
// guards: https://arrow.apache.org/docs/format/CDeviceDataInterface.html.

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  struct ArrowSchema** children;
  struct ArrowSchema* dictionary;
  void (*release)(struct ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  struct ArrowArray** children;
  struct ArrowArray* dictionary;
  void (*release)(struct ArrowArray*);
  void* private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream*, struct ArrowSchema* out);
  int (*get_next)(struct ArrowArrayStream*, struct ArrowArray* out);
  const char* (*get_last_error)(struct ArrowArrayStream*);
  void (*release)(struct ArrowArrayStream*);
  void* private_data;
};
#endif

#ifndef ARROW_C_DEVICE_DATA_INTERFACE
#define ARROW_C_DEVICE_DATA_INTERFACE

typedef int32_t ArrowDeviceType;
#define ARROW_DEVICE_CPU 1
#define ARROW_DEVICE_CUDA 2
#define ARROW_DEVICE_CUDA_HOST 3
#define ARROW_DEVICE_OPENCL 4
#define ARROW_DEVICE_VULKAN 7
#define ARROW_DEVICE_METAL 8
#define ARROW_DEVICE_VPI 9
#define ARROW_DEVICE_ROCM 10
#define ARROW_DEVICE_ROCM_HOST 11
#define ARROW_DEVICE_EXT_DEV 12
#define ARROW_DEVICE_CUDA_MANAGED 13
#define ARROW_DEVICE_ONEAPI 14
#define ARROW_DEVICE_WEBGPU 15
#define ARROW_DEVICE_HEXAGON 16

struct ArrowDeviceArray {
  struct ArrowArray array;
  int64_t device_id;
  ArrowDeviceType device_type;
  void* sync_event;
  int64_t reserved[3];
};
#endif

#ifndef ARROW_C_DEVICE_STREAM_INTERFACE
#define ARROW_C_DEVICE_STREAM_INTERFACE

struct ArrowDeviceArrayStream {
  ArrowDeviceType device_type;
  int (*get_schema)(struct ArrowDeviceArrayStream*, struct ArrowSchema* out);
  int (*get_next)(struct ArrowDeviceArrayStream*, struct ArrowDeviceArray* out);
  const char* (*get_last_error)(struct ArrowDeviceArrayStream*);
  void (*release)(struct ArrowDeviceArrayStream*);
  void* private_data;
};
#endif

// An option of a scan. A library that does not know a name refuses it.
//
//   "path"           a file, folder or glob of a list, as pqgpu_scan says; it may be repeated
//   "table_version"  the version of a Delta table to read; the latest by default
//   "max_requests"   the most requests to a server in flight; by default as many as pay
//   "backend"        auto (the default), gpu or cpu
//   "device"         a CUDA ordinal; 0 by default
//   "row_groups"     indices, as in 0,2,3; all by default
//   "rows"           FROM:TO for rows [FROM, TO) of those row groups; all by default
//   "row_indices"    ascending numbers of rows of those row groups, as in 3,7,9; all by default
//   "shuffle_seed"   a number that decides an order of the row groups; file order by default
//   "shuffle_window" shuffles rows instead, in windows of so many, by that seed or else by 0
//   "shard"          RANK/WORLD_SIZE for one of so many parts of equal rows, cut before any filter
//                    unless rows are shuffled or the last batch is dropped
//   "drop_last"      true for only arrays of "batch_size" rows, and as many in every shard
//   "offset"         the rows to pass over, counted after any filter, as when a run resumes
//   "limit"          the most rows to give, counted after any filter
//   "row_positions"  the name of a column to add, with each row's number in its file
//   "file_names"     the name of a column to add, with each row's file
//   "dictionary"     a field to read as a dictionary array; it may be repeated
//   "large_offsets"  true for strings and lists with 64-bit offsets
//   "string_views"   true for string and binary views
//   "where"          a filter on rows, such as "status >= 500 and url is not null"
//   "statistics"     false to skip no rows by statistics, page indexes or bloom filters
//   "calendar_rebase"  false to read the old dates of Spark's legacy calendar as they are stored
//   "int96_unit"     s, ms, us or ns (the default)
//   "checksums"      false to skip the pages' stored checksums
//   "validate_utf8"  true to make a string that is not UTF-8 an error
//   "strict_variant_paths"  true to make a VARIANT's value of another type an error, not a null
//   "batch_size"     the rows of every array but the last; by default whatever is fastest
//   "memory_limit"   bytes of working memory; 4 GiB by default
//   "monitor"        a number from pqgpu_monitor_new, which is then to follow this read
//   "cudf_types"     true for the types, struct nulls and sorted dictionaries that cuDF needs
struct pqgpu_option {
  const char* name;
  const char* value;
};

// Opens a file, a folder or a glob, and fills `out` with a stream of its batches, as struct arrays.
// The stream's device type is CPU if the backend is cpu, or is auto and there is no GPU and no
// "device" was named. Otherwise it is CUDA, in the device's primary context.
//
// A path may be an http://, https://, s3://, gs://, azblob:// or hf:// URL. Credentials are looked
// for where each cloud's own tools keep them, and in HF_TOKEN.
//
// A `path` that is one file is read alone. With the option "path" the files are a list, which has a
// column for each key=value folder that they lie in. `path` may then be NULL, as for a list of one.
//
// `columns` holds fields or dotted paths, or is NULL for all. A path into a VARIANT ends with the
// type to read it as, as in "event.user.id::int64". `options` may be NULL if there are
// none. Strings are UTF-8, and no argument is kept.
//
// Returns 0, or else an errno value with nothing to release. `error`, unless it is NULL, gets as
// much of the reason as fits in `error_size` bytes with a NUL. The stream has the same codes:
//
//   EINVAL     a null pointer, bad UTF-8, an unknown or repeated name, a bad value, or a file's
//              value that does not fit its field
//   EIO        a damaged file
//   ENOSYS     a feature or a type that is not supported
//   EOVERFLOW  a file that goes past a limit
//   ENODEV     no GPU, or one whose context a sticky CUDA error has ended
//   ENOMEM     too little GPU memory
//   others     the system's own, such as ENOENT, which a server's 404 is too, and EACCES
//
// An array is complete when get_next returns. After its release its memory stays until the work
// queued in the primary context is done, so kernels may still be reading it. The release does not
// wait for that, unless 1 GiB is pending or the driver is older than CUDA 12.5. A CUDA callback
// must not call it, and it invalidates a graph capture that any thread has under way on the device.
int pqgpu_scan(const char* path, const char* const* columns, size_t column_count,
               const struct pqgpu_option* options, size_t option_count,
               struct ArrowDeviceArrayStream* out, char* error, size_t error_size);

// Is pqgpu_scan with the arrays in host memory, whichever backend decodes them.
int pqgpu_scan_host(const char* path, const char* const* columns, size_t column_count,
                    const struct pqgpu_option* options, size_t option_count,
                    struct ArrowArrayStream* out, char* error, size_t error_size);

// Sets `*out` to the rows that a scan would give. It decodes only the columns of a filter.
int pqgpu_count(const char* path, const struct pqgpu_option* options, size_t option_count,
                int64_t* out, char* error, size_t error_size);

// A monitor follows the latest scan that was given it as an option, while that runs and after.
int64_t pqgpu_monitor_new(void);
void pqgpu_monitor_free(int64_t monitor);

// Writes what the scan has done so far as a JSON object, for which 2 KiB are enough. It has the
// fields of the Go library's Stats, with names such as "rows_expected" and times in seconds.
int pqgpu_monitor_stats(int64_t monitor, char* json, size_t json_size, char* error,
                        size_t error_size);

// Is declared in dlpack.h: https://dmlc.github.io/dlpack/latest/c_api.html.
struct DLManagedTensorVersioned;

// Sets `*out` to a tensor of some columns, side by side. A column is a child, at any depth, of an
// array from one of the streams above. It holds numbers, Booleans or times, or lists of them. The
// rows are the first dimension, and each level of lists is another, or as many as a
// fixed_shape_tensor has. The tensor is read-only if it shares the column's memory. The columns are
// left as they were, and may be released first. The tensor's deleter is like their release.
//
//   "type"     of the elements, such as float32; by default one that holds all of the columns'
//   "fill"     the number that takes the place of nulls, and pads lists in place of 0
//   "length"   what the outermost lists are padded or cut to: a number, or longest
//   "matrix"   true to make each row one dimension, as it always is for several columns
//   "mask"     true for Booleans in place of the values, which are false for nulls and padding
//   "offsets"  true for those of one column of lists or strings, in place of the values
//   "copy"     true for memory of its own, false to refuse that; by default only where needed
//   "device"   cpu or a CUDA ordinal; by default that of the columns
//
// Returns as pqgpu_scan does: EINVAL for a null with no fill or lists of unequal lengths with no
// length, ENOSYS for other types.
int pqgpu_tensor(const struct ArrowArray* const* columns, size_t column_count,
                 const struct pqgpu_option* options, size_t option_count,
                 struct DLManagedTensorVersioned** out, char* error, size_t error_size);

// Is pqgpu_tensor for one column, with no options.
int pqgpu_dlpack(const struct ArrowArray* column, struct DLManagedTensorVersioned** out,
                 char* error, size_t error_size);

// Fills `out` with an array from one of the streams, or a child of one, in host memory, and
// `schema`, unless it is NULL, with its type. The array is left as it was.
int pqgpu_to_host(const struct ArrowArray* column, struct ArrowArray* out,
                  struct ArrowSchema* schema, char* error, size_t error_size);

// Fills `out` with the type of such an array, which may have outlived its stream.
int pqgpu_array_schema(const struct ArrowArray* column, struct ArrowSchema* out, char* error,
                       size_t error_size);

// Sets `*out` to the bytes in the data buffer of a column of strings or binaries with offsets,
// which Arrow's structs leave to the last offset, in the device's memory. The column is as for
// pqgpu_dlpack, and so are the codes.
int pqgpu_string_data_size(const struct ArrowArray* column, int64_t* out, char* error,
                           size_t error_size);

#ifdef __cplusplus
}
#endif

#endif  // PQGPU_H
