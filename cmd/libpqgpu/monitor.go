//go:build cgo && linux

package main

// #include "fork.h"
import "C"

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var (
	monitors    sync.Map // of *pqgpu.Monitor, by number
	lastMonitor atomic.Int64
)

//export goNewMonitor
func goNewMonitor() C.int64_t {
	number := lastMonitor.Add(1)
	monitors.Store(number, new(pqgpu.Monitor))
	return C.int64_t(number)
}

//export goFreeMonitor
func goFreeMonitor(number C.int64_t) { monitors.Delete(int64(number)) }

func monitorOf(number int64) (*pqgpu.Monitor, error) {
	if m, ok := monitors.Load(number); ok {
		return m.(*pqgpu.Monitor), nil
	}
	return nil, fmt.Errorf("there is no monitor %d", number)
}

//export goStats
func goStats(number C.int64_t, out *C.char, size C.size_t, message *C.char, messageSize C.size_t) C.int {
	return call(message, messageSize, func() error {
		m, err := monitorOf(int64(number))
		if err != nil {
			return err
		}
		text, err := json.Marshal(fieldsOf(m.Stats()))
		if out == nil || uint64(size) <= uint64(len(text)) {
			return errors.Join(err, fmt.Errorf("the statistics need a buffer of %d bytes", len(text)+1))
		}
		write(string(text), out, uint64(size))
		return err
	})
}

var wordStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\B[A-Z][a-z]`) })

// fieldsOf returns them by names such as gpu_pages, with times in seconds.
func fieldsOf(stats pqgpu.Stats) map[string]any {
	fields := map[string]any{}
	for field, value := range reflect.ValueOf(stats).Fields() {
		name := strings.ToLower(wordStart().ReplaceAllString(field.Name, "_$0"))
		if fields[name] = value.Interface(); field.Type == reflect.TypeFor[time.Duration]() {
			fields[name] = time.Duration(value.Int()).Seconds()
		}
	}
	return fields
}
