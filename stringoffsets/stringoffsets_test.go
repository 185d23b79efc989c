package stringoffsets_test

import (
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column/handle"
	"github.com/pqgpu/parquet-gpu/internal/testing/emulator"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
	"github.com/pqgpu/parquet-gpu/stringoffsets"
)

func eachDevice(t *testing.T, test func(*testing.T, arrowdev.Device)) {
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		test(t, arrowdev.Device(handle.OfDevice(r.Device())))
	})
}

func pageOf(values ...string) stringoffsets.Page {
	return stringoffsets.Page{Data: testfile.Plain(values...), Values: len(values)}
}

func TestEmptyPageAndOneLargerThanAnUpload(t *testing.T) {
	const large = backend.StagingSize + 1
	group := []stringoffsets.Page{pageOf("a", "", "bc"), {}, pageOf(strings.Repeat("x", large), "yz")}
	want := [][]int32{{0, 1, 1, 3}, {0}, {0, large, large + 2}}
	eachDevice(t, func(t *testing.T, device arrowdev.Device) {
		if got, err := stringoffsets.Find(device, group); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	})
}

func TestNoPages(t *testing.T) {
	eachDevice(t, func(t *testing.T, device arrowdev.Device) {
		if got, err := stringoffsets.Find(device, nil); err != nil || len(got) != 0 {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestEachDamagedPageHasItsOwnError(t *testing.T) {
	group := []stringoffsets.Page{
		{Data: []byte{0xff, 0xff, 0xff, 0xff}, Values: 1},
		pageOf("sound"),
		{Data: []byte{2, 0, 0, 0, 'a'}, Values: 1},
		{Data: []byte{0, 0, 0, 0, 0}, Values: math.MaxInt},
		{Data: []byte{0, 0, 0, 0}, Values: math.MaxInt},
	}
	const want = `page 0: a string's length is negative [negative-length]
page 2: a string runs past the end of the page [length-past-end]
page 3: the page ends inside a string's length prefix [truncated-prefix]
page 4: the page holds fewer values than it declares [too-few-values]`
	eachDevice(t, func(t *testing.T, device arrowdev.Device) {
		got, err := stringoffsets.Find(device, group)
		first, ok := errors.AsType[*pages.CorruptError](err)
		if !ok || first.Page != 0 || first.Code != pages.NegativeLength || err.Error() != want {
			t.Errorf("got error:\n%v\nwant:\n%s", err, want)
		}
		if !reflect.DeepEqual(got, [][]int32{nil, {0, 5}, nil, nil, nil}) {
			t.Errorf("got offsets %v", got)
		}
	})
}

func TestNegativeNumberOfValues(t *testing.T) {
	got, err := stringoffsets.Find(arrowdev.CPU(), []stringoffsets.Page{pageOf("a"), {Values: -1}})
	if got != nil || err == nil || !strings.HasPrefix(err.Error(), "page 1: ") {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestDeviceOutOfMemory(t *testing.T) {
	device := arrowdev.Device(handle.OfDevice(kerneltest.GPU(t)))
	if !emulator.Active() {
		t.Skip("needs the emulator")
	}
	before := emulator.Live()
	emulator.LimitMemory(before.Bytes + 4096)
	defer emulator.LimitMemory(0)
	got, err := stringoffsets.Find(device, []stringoffsets.Page{pageOf(strings.Repeat("x", 8192))})
	if got != nil || err == nil {
		t.Errorf("got %v, %v", got, err)
	}
	if after := emulator.Live(); after.Allocations != before.Allocations {
		t.Errorf("%d allocations, and %d before", after.Allocations, before.Allocations)
	}
}
