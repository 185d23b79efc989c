package render

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isActive reports whether a terminal or an editor would act on r rather than show it.
func isActive(r rune) bool {
	return unicode.IsControl(r) || r >= '\u061c' && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Escape returns text as one line that a terminal only shows. Control characters, bidirectional
// overrides and bytes that are not UTF-8 become Go's escapes, such as \n, \u202e and \xff.
func Escape(text string) string {
	var b strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if isActive(r) || r == utf8.RuneError && size == 1 {
			b.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			b.WriteString(text[:size])
		}
		text = text[size:]
	}
	return b.String()
}

// Size returns a number of bytes in binary units, such as "1.5 MiB".
func Size(bytes int64) string {
	if bytes < 1<<10 {
		return fmt.Sprintf("%d B", bytes)
	}
	size, units := float64(bytes)/1024, "KMGTPE"
	for size >= 1023.95 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}

// Count returns a number with its noun, such as "1 row" or "12,000 rows".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Number returns n with its thousands separated.
func Number[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
