package number

import (
	"fmt"
	"strings"
	"time"
)

// AppendClock appends a time of day, as 14:30:00.5. It does not go through time.Time, which would wrap
// 24:00:00 and anything out of range.
func AppendClock(dst []byte, count int64, unit time.Duration) []byte {
	ticks, perSecond := uint64(count), uint64(time.Second/unit)
	if count < 0 {
		dst, ticks = append(dst, '-'), -ticks
	}
	seconds, nanoseconds := ticks/perSecond, ticks%perSecond*uint64(unit)
	dst = fmt.Appendf(dst, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	return append(dst, strings.TrimRight(fmt.Sprintf(".%09d", nanoseconds), ".0")...)
}

// AppendUUID appends 16 bytes as text.
func AppendUUID(dst, b []byte) []byte {
	return fmt.Appendf(dst, "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
