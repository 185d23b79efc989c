package convert

import (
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
	Width       uint32 // 4 or 8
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
		value := int64(load(slot, Signed))
		if value >= 0 {
			continue
		}
		switch day := floorDivide(value, job.PerDay); {
		case day < job.EarliestDay:
			kernel.Report(job.Status, pages.ValueOutOfRange)
		case day < firstGregorianDay:
			// Years are counted from March, so a leap day that the Gregorian calendar lacks
			// becomes 1 March. The calendars agree from 200 to 300.
			year := floorDivide(4*(day-julianMarchOfZero)+3, daysInFourYears)
			store(slot, uint64(value+(2-floorDivide(year, 100)+floorDivide(year, 400))*job.PerDay))
		}
	}
}

// floorDivide needs a positive divisor.
func floorDivide(n, divisor int64) int64 { return n/divisor + n%divisor>>63 }
