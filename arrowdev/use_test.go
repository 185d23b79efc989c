package arrowdev

import (
	"errors"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

// FinishUses waits until every use has dropped its reference.
func FinishUses() {
	for range cap(unfinished) {
		unfinished <- struct{}{}
	}
	for range cap(unfinished) {
		<-unfinished
	}
}

func TestABatchReleasedDuringItsUse(t *testing.T) {
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		gpu, _ := backend.CUDA(device)
		if gpu == nil {
			t.Skip("the CPU has no streams")
		}
		defer FinishUses()
		stream := columntest.Must(gpu.NewStream())
		defer stream.Close()
		got := columntest.Must(gpu.AllocPinned(len("redblue")))
		defer func() { _ = gpu.FreePinned(got) }()

		for range 3 * cap(unfinished) {
			clear(got)
			batch := columntest.Must(Upload(kerneltest.Context(t), deviceOf(device), tagged()))
			text := batch.Column(0).Child(0).Dictionary().Buffer(2).Address()
			err := batch.Use(stream.Handle(), func() error {
				batch.Release()
				return stream.Download(got, uint64(text))
			})
			if err := errors.Join(err, stream.Sync()); err != nil || string(got) != "redblue" {
				t.Fatalf("got %q and %v", got, err)
			}
		}
	})
}

func TestALaunchThatFailsOrPanicsLeaksNothing(t *testing.T) {
	eachDevice(t, func(t *testing.T, device Device) {
		defer FinishUses()
		batch := columntest.Must(Upload(kerneltest.Context(t), device, tagged()))
		defer batch.Release()
		failure := errors.New("no such kernel")
		if err := batch.Use(0, func() error { return failure }); !errors.Is(err, failure) {
			t.Errorf("got %v", err)
		}
		defer func() {
			if got := recover(); got != "oops" {
				t.Errorf("recovered %v", got)
			}
		}()
		_ = batch.Use(0, func() error { panic("oops") })
	})
}

func TestADriverFailureDuringAUseLeaksNothing(t *testing.T) {
	columntest.FailEachCall(t, func(device backend.Device) error {
		batch, err := Upload(kerneltest.Context(t), deviceOf(device), tagged())
		if err != nil {
			return err
		}
		defer batch.Release()
		defer FinishUses()
		return batch.Use(0, func() error { return nil })
	})
}
