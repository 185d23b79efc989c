// Parses VARIANT values, as package variant in internal/format does (VariantEncoding.md).
#pragma once

#include <stdint.h>

namespace extract {

// The numbers of variant.Type that the kernels tell apart.
enum Type : uint32_t {
  kNull = 0,
  kTrue = 1,
  kFalse = 2,
  kDouble = 7,
  kDecimal4 = 8,
  kDecimal16 = 10,
  kDate = 11,
  kMicros = 12,
  kLocalMicros = 13,
  kFloat = 14,
  kBinary = 15,
  kString = 16,
  kTime = 17,
  kNanos = 18,
  kLocalNanos = 19,
  kUUID = 20,
  kObject = 21,
  kArray = 22,
  kUnknown = 23,
};

struct Span {
  const uint8_t* data;
  uint64_t size;

  // Both take a place that is in range.
  __device__ Span from(uint64_t at) const { return {data + at, size - at}; }
  __device__ uint64_t number(uint64_t at, uint32_t width) const {
    uint64_t value = 0;
    for (uint32_t i = 0; i < width; i++) value |= uint64_t{data[at + i]} << 8 * i;
    return value;
  }
};

struct Step {
  const uint8_t* key;
  uint32_t size;
  bool in_array;
};

struct Value {
  uint32_t type, scale;
  Span bytes;
};

namespace encoding {

// The low two bits of a value's first byte.
enum Basic : uint32_t { kPrimitive, kShortString, kAnObject, kAnArray };
constexpr uint32_t kMaxScale = 38;

__device__ constexpr uint8_t kWidths[kUnknown + 1] = {0, 0, 0, 1, 2, 4, 8, 8, 4, 8, 16,
                                                      4, 8, 8, 4, 0, 0, 8, 8, 8, 16};

struct Metadata {
  Span offsets = {}, keys = {};
  uint64_t count = 0;
  uint32_t width = 0;

  __device__ bool open(Span data) {
    if (data.size == 0 || (data.data[0] & 0xf) != 1) return false;
    width = (data.data[0] >> 6) + 1;
    if (data.size < 1 + width) return false;
    count = data.number(1, width);
    if (count == 0) return true;
    const uint64_t start = 1 + (count + 2) * width;
    if (start > data.size) return false;
    offsets = data.from(1 + width);
    keys = data.from(start);
    return true;
  }

  __device__ bool key(uint64_t id, Span& key) const {
    if (id >= count) return false;
    const uint64_t from = offsets.number(id * width, width);
    const uint64_t to = offsets.number((id + 1) * width, width);
    if (from > to || to > keys.size) return false;
    key = {keys.data + from, to - from};
    return true;
  }
};

// An object or an array.
struct Container {
  Span ids, offsets, values;
  uint64_t count;
  uint32_t id_width, offset_width;

  __device__ bool open(Span data) {
    const uint32_t header = data.data[0] >> 2;
    const bool is_object = (data.data[0] & 3) == kAnObject;
    offset_width = header % 4 + 1;
    id_width = is_object ? header / 4 % 4 + 1 : 0;
    const uint32_t at = header >> (is_object ? 4 : 2) & 1 ? 5 : 2;
    if (data.size < at) return false;
    count = data.number(1, at - 1);
    const uint64_t start = at + count * id_width + (count + 1) * offset_width;
    if (start > data.size) return false;
    ids = data.from(at);
    offsets = ids.from(count * id_width);
    values = {data.data + start, offsets.number(count * offset_width, offset_width)};
    return values.size <= data.size - start;
  }

  // Sets the first field that has a key, or else their number.
  __device__ bool find(Span metadata, const Step& step, uint64_t& member) const {
    Metadata keys;
    if (!keys.open(metadata)) return false;
    for (member = 0; member < count; member++) {
      Span key;
      if (!keys.key(ids.number(member * id_width, id_width), key)) return false;
      if (key.size != step.size) continue;
      uint32_t equal = 0;
      while (equal < step.size && key.data[equal] == step.key[equal]) equal++;
      if (equal == step.size) break;
    }
    return true;
  }

  __device__ Span from(uint64_t member) const {
    return values.from(min(offsets.number(member * offset_width, offset_width), values.size));
  }
};

__device__ inline bool parse(Span data, Value& value) {
  if (data.size == 0) return false;
  const uint32_t basic = data.data[0] & 3, header = data.data[0] >> 2;
  if (basic >= kAnObject) {
    value.type = basic == kAnObject ? kObject : kArray;
    return Container().open(data);
  }
  uint32_t start = 1;
  uint64_t length = header;
  value.type = kString;
  if (basic == kPrimitive) {
    value.type = header <= kUUID ? header : uint32_t{kUnknown};
    length = kWidths[value.type];
    if (value.type >= kDecimal4 && value.type <= kDecimal16) {
      if (data.size < ++start || data.data[1] > kMaxScale) return false;
      value.scale = data.data[1];
    } else if (value.type == kBinary || value.type == kString) {
      if (data.size < (start += 4)) return false;
      length = data.number(1, 4);
    }
  }
  value.bytes = {data.data + start, length};
  return length <= data.size - start;
}

// Sets the value at the end of a path, if there is one, and reports whether the way there is sound.
__device__ inline bool follow(Span metadata, Span data, const Step* steps, uint32_t count,
                              Value& value) {
  for (uint32_t i = 0; i < count; i++) {
    if (data.size == 0) return false;
    const Step step = steps[i];
    if ((data.data[0] & 3) != (step.in_array ? kAnArray : kAnObject)) return true;
    Container container;
    uint64_t member = step.size;
    if (!container.open(data)) return false;
    if (!step.in_array && !container.find(metadata, step, member)) return false;
    if (member >= container.count) return true;
    data = container.from(member);
  }
  return parse(data, value);
}

}  // namespace encoding
}  // namespace extract
