package gostruct

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// tag is those of a field's options that bear on reading.
type tag struct {
	optional, json      bool
	unit                time.Duration // of an integer that is a timestamp or a time, or 0
	scale               *int          // of an integer or bytes that are a decimal
	integer             string        // the type that an integer is stored as, by Arrow's name, or ""
	element, key, value *tag          // of a slice or a map, or nil
	fault               string        // what is wrong with it, or ""

	// Under xitongsys/parquet-go's tags a string has the stored bytes of a decimal, a UUID or an INT96.
	raw    bool
	length int // of those, or 0
}

const day = 24 * time.Hour

func (t *tag) storedAs(column arrow.DataType) bool { return t.integer == column.Name() }

// setScale takes no more digits than a decimal can have.
func (t *tag) setScale(text string) {
	const mostDigits = 76
	if scale, err := strconv.Atoi(text); err == nil && scale >= 0 && scale <= mostDigits {
		t.scale = &scale
	}
}

// parseTag reads the tags of parquet-go, or those of xitongsys/parquet-go, which have the same key.
func parseTag(tags reflect.StructTag) (name string, t tag) {
	text, settings := tags.Get("parquet"), map[string]string{}
	for option := range strings.SplitSeq(text, ",") {
		if key, value, ok := strings.Cut(option, "="); ok {
			settings[strings.ToLower(strings.TrimSpace(key))] = strings.TrimSpace(value)
		}
	}
	if settings["name"]+settings["type"] != "" {
		t = xitongsysTag(settings, "")
		t.key, t.value = new(xitongsysTag(settings, "key")), new(xitongsysTag(settings, "value"))
		if strings.EqualFold(settings["type"], "LIST") {
			t.element = t.value
		}
		return settings["name"], t
	}
	name, options, _ := strings.Cut(text, ",")
	t = parquetGoTag(options)
	for part, inner := range map[string]**tag{"element": &t.element, "key": &t.key, "value": &t.value} {
		if text, ok := tags.Lookup("parquet-" + part); ok {
			_, options, _ := strings.Cut(text, ",")
			*inner = new(parquetGoTag(options))
		}
	}
	return name, t
}

var units = map[string]time.Duration{"": time.Millisecond, "millisecond": time.Millisecond, "microsecond": time.Microsecond, "nanosecond": time.Nanosecond}

func parquetGoTag(options string) (t tag) {
	for option := range strings.SplitSeq(options, ",") {
		name, arguments, _ := strings.Cut(strings.TrimSuffix(strings.TrimSpace(option), ")"), "(")
		first, _, _ := strings.Cut(arguments, ":")
		switch name {
		case "optional":
			t.optional = true
		case "json":
			t.json = true
		case "timestamp", "time":
			if t.unit = units[first]; t.unit == 0 {
				t.fault = fmt.Sprintf("has the unit %q, and not millisecond, microsecond or nanosecond", first)
			}
		case "date":
			t.unit = day
		case "decimal":
			t.setScale(first)
		case "int", "uint":
			t.integer = name + first
		}
	}
	return t
}

var xitongsysUnits = map[string]time.Duration{"DATE": day, "MILLIS": time.Millisecond, "MICROS": time.Microsecond, "NANOS": time.Nanosecond}

// xitongsysTag reads the settings whose keys have a prefix. Older versions have a converted type in "type".
func xitongsysTag(settings map[string]string, prefix string) (t tag) {
	get := func(key string) string { return strings.ToUpper(settings[prefix+key]) }
	annotation := cmp.Or(get("convertedtype"), get("logicaltype"), get("type"))
	kind, detail, _ := strings.Cut(annotation, "_")
	t.raw, t.optional = true, get("repetitiontype") == "OPTIONAL"
	t.length, _ = strconv.Atoi(get("length")) // Without one it is 0.
	t.length = max(min(t.length, sharedSize), 0)
	switch kind {
	case "DATE", "TIME", "TIMESTAMP":
		t.unit = xitongsysUnits[cmp.Or(detail, get("logicaltype.unit"), kind)]
	case "DECIMAL":
		t.setScale(cmp.Or(get("scale"), get("logicaltype.scale"), "0"))
	case "UINT":
		t.integer = "uint" + detail
	case "INTEGER":
		if get("logicaltype.issigned") == "FALSE" {
			t.integer = "uint" + get("logicaltype.bitwidth")
		}
	case "INT96":
		t.length = int96Size
	}
	return t
}
