package gather

import (
	"encoding/binary"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Fixed writes fixed-width values as their Arrow type, and zeros for nulls.
var Fixed = kernel.Stage[FixedJob]{Kernel: "gather_fixed", Threads: threads, Host: fixed}

// FixedJob is some of one page's values.
type FixedJob struct {
	Source     Source
	Span       Span
	Out        kernel.Ptr[byte] // the array's values; zeroed, for Bool
	Status     kernel.Ptr[pages.Code]
	Width      uint32 // of a value in Out
	Conversion Conversion
	Parameter  uint32
}

// Conversion says how a stored value becomes an Arrow one.
type Conversion uint32

// The conversions.
const (
	Copy         Conversion = 0 // the first Width bytes, which narrows an integer
	LittleEndian Conversion = 1 // INT32 or INT64 to a decimal
	BigEndian    Conversion = 2 // bytes to a decimal
	Int96        Conversion = 3 // to a timestamp in units of Parameter nanoseconds
	Bool         Conversion = 4 // the entry's bit in Data, or without Data its number
	Index        Conversion = 5 // the entry's number plus Parameter, in 32 bits
	WholeInt96   Conversion = 6 // as Int96, but a fraction of a unit is out of range too
	WideInt96    Conversion = 7 // to nanoseconds in 128 bits
)

// AppendFixed appends jobs for the slots from job.Span.First to job.Span.To.
func AppendFixed(jobs []FixedJob, job FixedJob) []FixedJob {
	for job.Span = range job.Span.tiles {
		jobs = append(jobs, job)
	}
	return jobs
}

// fixed converts the values side by side, and then spreads them out for the nulls.
func fixed(job *FixedJob) {
	first, count := job.Span.values()
	src := job.Source.open(first, count)
	if job.Conversion == Bool {
		job.setBools(&src)
		return
	}
	width, slots := int(job.Width), int(job.Span.To-job.Span.From)
	out := job.Out.Add(int64(job.Span.From) * int64(width)).Slice(slots * width)
	if code := job.convert(out[:count*width], &src, count); code != pages.OK {
		kernel.Report(job.Status, code)
	}
	if count < slots {
		job.spread(out, count)
	}
}

func (job *FixedJob) convert(out []byte, src *source, count int) (code pages.Code) {
	width := int(job.Width)
	switch job.Conversion {
	case Copy:
		copyValues(out, src, width)
	case Index:
		indices := kernel.As[uint32](out)
		for i := range indices {
			indices[i] = uint32(src.entry(i)) + job.Parameter
		}
	case Int96, WholeInt96:
		times, unit := kernel.As[int64](out), int64(job.Parameter)
		for i := range times {
			days, nanos := splitInt96(src.value(i))
			var fits bool
			if times[i], fits = timestamp(days, nanos, unit); !fits || job.Conversion == WholeInt96 && nanos%unit != 0 {
				code = pages.ValueOutOfRange
			}
		}
	case WideInt96:
		times := kernel.As[[2]uint64](out)
		for i := range times {
			times[i] = wideTimestamp(splitInt96(src.value(i)))
		}
	default:
		src.pad()
		for i := 0; i < count; i++ {
			if width == 16 {
				i = src.widenShort(out, i, job.Conversion)
			}
			if i < count {
				code = max(code, decimal(out[i*width:][:width], src.value(i), job.Conversion))
			}
		}
	}
	return code
}

func copyValues(out []byte, src *source, width int) {
	if src.indices != nil && src.width == max(width, 4) && slices.Contains([]int{1, 2, 4, 8}, width) {
		done := vector.lookUp(out, src.data, src.indices, width)
		out, src.indices = out[done*width:], src.indices[done:]
	}
	switch whole := width == src.width; {
	case len(out) == 0:
	case whole && src.indices == nil:
		hostmem.Copy(out, src.data[src.first*width:])
	case whole && width == 4:
		lookUp[[4]byte](out, src)
	case whole && width == 8:
		lookUp[[8]byte](out, src)
	case whole && width == 16:
		lookUp[[16]byte](out, src)
	case width == 1 && src.width == 4:
		narrow[uint8](out, src)
	case width == 2 && src.width == 4:
		narrow[uint16](out, src)
	default:
		for i := range len(out) / width {
			copy(out[i*width:][:width], src.value(i))
		}
	}
}

func lookUp[T any](out []byte, src *source) {
	values, entries := kernel.As[T](out)[:len(src.indices)], kernel.As[T](src.data)
	for i, index := range src.indices {
		values[i] = entries[index]
	}
}

// narrow copies the low bytes of INT32 values.
func narrow[T uint8 | uint16](out []byte, src *source) {
	values, entries := kernel.As[T](out), kernel.As[[4]byte](src.data)
	for i, index := range src.indices {
		values[i] = T(binary.LittleEndian.Uint32(entries[index][:]))
	}
	for i := 0; src.indices == nil && i < len(values); i++ {
		values[i] = T(binary.LittleEndian.Uint32(entries[src.first+i][:]))
	}
}

// spread moves the first count values to their slots, last first.
func (job *FixedJob) spread(out []byte, count int) {
	switch width := int(job.Width); width {
	case 4:
		spreadWords(kernel.As[uint32](out), job.Span, count)
	case 8:
		spreadAs(kernel.As[uint64](out), 0, &job.Span, count)
	default:
		present := job.Span.bitmap()
		for slot := int(job.Span.To-job.Span.From) - 1; slot >= count; slot-- {
			if value := out[slot*width:][:width]; present.bit(job.Span.From+uint64(slot)) == 0 {
				clear(value)
			} else {
				count--
				copy(value, out[count*width:])
			}
		}
	}
}

// spreadWords takes the slots that have whole bytes of the bitmap eight at a time.
func spreadWords(out []uint32, span Span, count int) {
	if first, last := int(-span.From%8), len(out)-int(span.To%8); count > first && first < last {
		if count = spreadAs(out, last, &span, count); count > first {
			present := kernel.Bytes(span.bitmap())[(span.From+7)/8:]
			left, values := vector.spread(out[first:last], present, count-first)
			last, count = first+left, first+values
		}
		out = out[:last]
	}
	spreadAs(out, 0, &span, count)
}

// spreadAs fills the slots from one on, and returns how many values are left for those before it.
func spreadAs[T uint32 | uint64](out []T, from int, span *Span, count int) int {
	present := span.bitmap()
	for slot := len(out) - 1; slot >= max(count, from); slot-- {
		bit := present.bit(span.From + uint64(slot))
		count -= bit
		out[slot] = out[count] * T(bit) // no branch for random nulls to mispredict
	}
	return min(count, from)
}
