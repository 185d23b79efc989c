//go:build cgo && linux

package main

// extern char** environ;
import "C"

import (
	"context"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/pqgpu/parquet-gpu/internal/urls"
	"github.com/pqgpu/parquet-gpu/pqblob/buckets"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// opened keeps the stores of buckets, so that the next scan has their credentials and connections.
var opened struct {
	sync.Mutex
	environment map[string]string // that they were opened in
	stores      map[string]pqgpu.Store
}

// locate returns where some paths and URLs lead.
func locate(ctx context.Context, paths []string) (locations []urls.Location, _ error) {
	if slices.ContainsFunc(paths, func(path string) bool { return strings.Contains(path, "://") }) {
		opened.Lock()
		defer opened.Unlock()
		followEnvironment()
	}
	locator := urls.Locator{Buckets: openBucket}
	for _, path := range paths {
		location, err := locator.Locate(ctx, path)
		if err != nil {
			return nil, err
		}
		locations = append(locations, location)
	}
	return locations, nil
}

// openBucket needs the lock.
func openBucket(ctx context.Context, url string) (_ pqgpu.Store, err error) {
	if opened.stores[url] == nil {
		opened.stores[url], err = buckets.Open(ctx, url)
	}
	return opened.stores[url], err
}

var storeVariable = regexp.MustCompile(`^(AWS_|AZURE_|GOOGLE_|HF_|STORAGE_EMULATOR_HOST=)`)

// followEnvironment needs the lock. Go has a copy of the environment from when the library was loaded, and a
// program may have set its credentials since, as Python's os.environ does.
func followEnvironment() {
	var entries []string
	for entry := C.environ; entry != nil && *entry != nil; entry = (**C.char)(unsafe.Add(unsafe.Pointer(entry), unsafe.Sizeof(*entry))) {
		entries = append(entries, C.GoString(*entry))
	}
	now, before := storeVariables(entries), storeVariables(os.Environ())
	for name := range before {
		if _, ok := now[name]; !ok {
			_ = os.Unsetenv(name) // It fails only for a name that no environment has.
		}
	}
	for name, value := range now {
		if old, ok := before[name]; !ok || old != value {
			_ = os.Setenv(name, value) // Likewise.
		}
	}
	if opened.stores == nil || !maps.Equal(now, opened.environment) {
		opened.environment, opened.stores = now, map[string]pqgpu.Store{}
	}
}

func storeVariables(entries []string) map[string]string {
	variables := map[string]string{}
	for _, entry := range entries {
		if name, value, _ := strings.Cut(entry, "="); storeVariable.MatchString(entry) {
			variables[name] = value
		}
	}
	return variables
}
