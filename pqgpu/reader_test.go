package pqgpu_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestStatsCountPagesBytesAndWorkOnTheHost(t *testing.T) {
	file := grid()
	for _, group := range file.RowGroups {
		group[1].Codec, group[2].Codec = codecs.Snappy, codecs.Brotli
	}
	eachBackend(t, func(t rig) {
		f := open(t, file.Bytes())
		want := pqgpu.Stats{Backend: t.backend, Pages: 18, BytesDecompressed: 18 * 5 * 4}
		for _, group := range f.Metadata().RowGroups {
			for _, chunk := range group.Columns {
				want.BytesRead += chunk.MetaData.TotalCompressedSize
			}
		}
		if t.backend == pqgpu.GPU {
			want.GPUPages, want.HostDecompressed = 18, 6
		}
		got := t.read(f).stats
		want.Rows, want.RowsExpected = f.NumRows(), f.NumRows()
		if got.WaitedForStore, got.WaitedForDevice, got.WaitedForCaller = 0, 0, 0; got != want {
			t.Errorf("\n got %+v\nwant %+v", got, want)
		}
		if got := t.read(f, pqgpu.WithRows(6, 9)).stats; got.Pages != 3 {
			t.Errorf("%d pages were decoded for rows in one page of each column", got.Pages)
		}
		got = t.expectEncrypted().stats
		if got.Pages != 1 || got.HostDecrypted != got.GPUPages {
			t.Errorf("an encrypted page gives %+v", got)
		}
	})
}

func (t rig) expectEncrypted() result {
	r := t.read(open(t, encryptedFile(testKey), withTestKey))
	if got := r.json(); got != jsonOf(sequence(0, 50)) {
		t.Errorf("decrypted to %s", got)
	}
	return r
}

func TestAutoKeepsSmallReadsOnTheCPUUnlessTheEnvironmentSays(t *testing.T) {
	eachBackend(t, func(t rig) {
		f, auto := open(t, grid().Bytes()), pqgpu.WithBackend(pqgpu.Auto)
		for name, want := range map[string]pqgpu.Backend{"": pqgpu.CPU, t.backend.String(): t.backend} {
			t.Setenv("PQGPU_BACKEND", name)
			if got := t.read(f, auto).stats.Backend; got != want {
				t.Errorf("PQGPU_BACKEND=%s reads on the %v", name, got)
			}
		}
		t.Setenv("PQGPU_BACKEND", "tpu")
		mentions(t, t.try(f, auto).err, "PQGPU_BACKEND", `"tpu"`)
		t.read(f)
	})
}

func TestNoGPUIsAClearError(t *testing.T) {
	const again = "PQGPU_TEST_HIDDEN_GPU"
	if _, err := backend.GPU(0); err == nil && os.Getenv(again) == "" {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), again+"=1", "CUDA_VISIBLE_DEVICES=", "LD_LIBRARY_PATH=")
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("with the GPU hidden: %v\n%s", err, output)
		}
		return
	}
	f := open(t, grid().Bytes())
	_, recordsErr := f.Records(t.Context(), pqgpu.WithBackend(pqgpu.GPU))
	_, batchesErr := f.Batches(t.Context())
	for _, err := range all(recordsErr, batchesErr) {
		if mentions(t, err, "GPU"); !errors.Is(err, pqgpu.ErrNoGPU) {
			t.Errorf("got %v, want ErrNoGPU", err)
		}
	}
	t.Setenv("PQGPU_BACKEND", "")
	if r := (rig{t, pqgpu.Auto, backend.CPU()}).read(f); r.numRows() != 30 || r.stats.Backend != pqgpu.CPU {
		t.Errorf("Auto gave %d rows on the %v", r.numRows(), r.stats.Backend)
	}
}

func TestDeviceBatchesFromTheCPUOrAMissingDevice(t *testing.T) {
	f := open(t, grid().Bytes())
	cpu := rig{t, pqgpu.CPU, backend.CPU()}
	cpu.same(cpu.tryBatches(f), cpu.read(f))
	if _, err := f.Batches(t.Context(), pqgpu.WithDevice(999)); !errors.Is(err, pqgpu.ErrNoGPU) {
		t.Errorf("device 999 gives %v, want ErrNoGPU", err)
	}
}

func TestReaderLastsUntilItsLastReleaseAndStopsWithItsFile(t *testing.T) {
	path := grid().Write(t)
	eachBackend(t, func(t rig) {
		f := columntest.Must(pqgpu.Open(t.Context(), path))
		reader := columntest.Must(f.Records(t.Context(), pqgpu.WithBackend(t.backend), pqgpu.WithAllocator(t.allocator()), pqgpu.WithBatchSize(10)))
		defer reader.Release()
		reader.Retain()
		reader.Release()
		if !reader.Next() {
			t.Fatal(reader.Err())
		}
		if err := f.Close(); err != nil {
			t.Fatal(err)
		}
		if got := reader.RecordBatch().Column(0).String(); got != "[0 1 2 3 4 5 6 7 8 9]" {
			t.Errorf("after Close, the current record holds %s", got)
		}
		if reader.Next() || !errors.Is(reader.Err(), fs.ErrClosed) || !errors.Is(t.try(f).err, fs.ErrClosed) {
			t.Errorf("after Close, the reader gives %v and a new one %v", reader.Err(), t.try(f).err)
		}
	})
}

func TestPagesOverTheirLimitsNameTheOption(t *testing.T) {
	data := testfile.Column(text, strs("a", "b", strings.Repeat("c", 86))).Compressed(codecs.Snappy).Bytes()
	eachBackend(t, func(t rig) {
		t.read(open(t, data, pqgpu.WithLimits(pqgpu.Limits{PageSize: 100, PageValues: 3})))
		for _, limits := range all(pqgpu.Limits{PageSize: 99}, pqgpu.Limits{PageValues: 2}) {
			mentions(t, as[*pqgpu.LimitError](t, t.try(open(t, data, pqgpu.WithLimits(limits))).err), "WithLimits", "page 0")
		}
	})
}
