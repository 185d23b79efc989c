package convert

import (
	"math/bits"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Rebase moves dates and timestamps from the hybrid calendar, which is Julian before 15 October
// 1582, to the Gregorian one that Arrow uses for all time. Each keeps its year, month and day.
var Rebase = kernel.Stage[RebaseJob]{Kernel: "convert_rebase", Threads: threads, Host: rebase}

// Days since 1970.
const (
	firstGregorianDay = -141_427
	julianMarchOfZero = -719_470 // 1 March of the year 0, in the Julian calendar
	daysInFourYears   = 1461
)

// RebaseJob is slots [From, To) of signed integers, which it changes in place.
type RebaseJob struct {
	Values      kernel.Ptr[byte]
	Status      kernel.Ptr[pages.Code] // gets ValueOutOfRange if a value is before EarliestDay
	PerDay      int64                  // units
	EarliestDay int64
	From, To    uint64
	Width       uint32 // 4 or 8, or 16 for nanoseconds whose days fit in 33 bits
}

// AppendRebase appends jobs for the slots from job.From to job.To.
func AppendRebase(jobs []RebaseJob, job RebaseJob) []RebaseJob {
	for job.From, job.To = range tiles(job.From, job.To) {
		jobs = append(jobs, job)
	}
	return jobs
}

func rebase(job *RebaseJob) {
	width := int(job.Width)
	values := job.Values.Slice(int(job.To) * width)
	for i := int(job.From); i < int(job.To); i++ {
		slot := values[i*width:][:width]
		if slot[width-1] < 0x80 { // since 1970
			continue
		}
		switch day := dayOf(slot, job.PerDay); {
		case day < job.EarliestDay:
			kernel.Report(job.Status, pages.ValueOutOfRange)
		case day < firstGregorianDay:
			// Years are counted from March, so a leap day that the Gregorian calendar lacks
			// becomes 1 March. The calendars agree from 200 to 300.
			year := floorDivide(4*(day-julianMarchOfZero)+3, daysInFourYears)
			add(slot, (2-floorDivide(year, 100)+floorDivide(year, 400))*job.PerDay)
		}
	}
}

// nanosPerDayZeros is the number of zero bits that a day's nanoseconds end with. Without them a
// value of 16 bytes and its divisor both fit in 64 bits.
const nanosPerDayZeros = 16

func dayOf(slot []byte, perDay int64) int64 {
	low := load(slot, Signed)
	if len(slot) <= 8 {
		return floorDivide(int64(low), perDay)
	}
	return floorDivide(int64(load(slot[8:], Signed)<<(64-nanosPerDayZeros)|low>>nanosPerDayZeros), perDay>>nanosPerDayZeros)
}

func add(slot []byte, n int64) {
	low, carry := bits.Add64(load(slot, Signed), uint64(n), 0)
	if store(slot, low); len(slot) > 8 {
		store(slot[8:], load(slot[8:], Signed)+uint64(n>>63)+carry)
	}
}

// floorDivide needs a positive divisor.
func floorDivide(n, divisor int64) int64 { return n/divisor + n%divisor>>63 }
