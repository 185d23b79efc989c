package floor

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
)

func TestEveryByteArrives(t *testing.T) {
	device, err := cuda.Open(0)
	if err != nil {
		t.Skip(err)
	}
	want := make([]byte, 3*maxBuffer+5)
	path := filepath.Join(t.TempDir(), "data")
	var u uploader
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(u.open(device, int64(len(want))))
	defer func() { must(u.close()) }()

	random := rand.NewChaCha8([32]byte{})
	for _, setting := range []Setting{settings[0], {Threads: 1, Buffer: maxBuffer}} {
		_, err := random.Read(want)
		must(err)
		must(os.WriteFile(path, want, 0o600))
		must(u.move(t.Context(), path, setting))
		got := make([]byte, len(want))
		must(u.threads[0].stream.Download(got, u.target))
		must(u.threads[0].stream.Sync())
		if !bytes.Equal(got, want) {
			t.Errorf("with %v the device holds other bytes than the file", setting)
		}
	}
}

func TestOnlyALargeFilesFloorIsDoubted(t *testing.T) {
	for result, want := range map[Result]bool{
		{Bytes: 84e7, Time: time.Second, PinnedRate: 1e9}: true,
		{Bytes: 86e7, Time: time.Second, PinnedRate: 1e9}: false,
		{Bytes: 1e6, Time: time.Second, PinnedRate: 1e9}:  false,
		{}: false,
	} {
		if got := result.Doubt(); (got != "") != want {
			t.Errorf("%+v: %q", result, got)
		}
	}
}
