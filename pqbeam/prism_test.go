package pqbeam_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"
	_ "gocloud.dev/blob/fileblob"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/pqbeam"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func init() {
	pqbeam.Register(emitRows)
	pqbeam.Register(emitDeviceRows)
	pqbeam.Register(emitShapes)
	pqbeam.Register(refuse)
}

func TestMain(m *testing.M) {
	beam.Init()
	os.Exit(m.Run())
}

func emitRows(ctx context.Context, batch arrow.RecordBatch, emit func(string)) error {
	for i := range int(batch.NumRows()) {
		emit(batch.Column(0).ValueStr(i) + " " + batch.Column(1).(*array.String).Value(i))
	}
	return nil
}

func emitDeviceRows(ctx context.Context, batch *arrowdev.Batch, emit func(string)) error {
	record, err := batch.ToHost(ctx, nil)
	if err != nil {
		return err
	}
	defer record.Release()
	return emitRows(ctx, record, emit)
}

func emitShapes(ctx context.Context, batch arrow.RecordBatch, emit func(string)) error {
	emit(fmt.Sprint(batch.NumRows(), "x", batch.NumCols()))
	return nil
}

func refuse(context.Context, arrow.RecordBatch, func(int)) error { return errors.New("not my rows") }

// run builds a pipeline, and runs it on a Prism runner inside this process.
func run(t *testing.T, build func(beam.Scope)) error {
	t.Helper()
	interfaces, err := net.Interfaces()
	check(t, err)
	for _, i := range interfaces {
		if i.Flags&net.FlagLoopback == 0 {
			t.Skipf("Prism's job server would listen on %s: \"make test-stores\" runs this where there is only loopback", i.Name)
		}
	}
	pipeline, s := beam.NewPipelineWithRoot()
	build(s)
	_, err = prism.Execute(t.Context(), pipeline)
	return err
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const sample = "../testdata/sample.parquet"

// parts returns a folder with the sample in each of five partitions, a source with a split
// for each of their row groups, and the rows that it selects.
func parts(t *testing.T) (folder string, source pqbeam.Source, want []string) {
	data, err := os.ReadFile(sample)
	check(t, err)
	folder = t.TempDir()
	for part := range 5 {
		partition := filepath.Join(folder, "parts", fmt.Sprint("part=", part))
		check(t, os.MkdirAll(partition, 0o700))
		check(t, os.WriteFile(filepath.Join(partition, "0.parquet"), data, 0o600))
		for _, city := range []string{"Lisbon", "Kyoto", "Montréal"} {
			if part != 2 {
				want = append(want, fmt.Sprint(part, " ", city))
			}
		}
	}
	return folder, pqbeam.Source{
		Paths:     []string{filepath.Join(folder, "parts")},
		Columns:   []string{"part", "city"},
		Filter:    filter.And(filter.NotEqual("part", 2), filter.GreaterOrEqual("rating", 4.5)),
		SplitSize: 1,
	}, want
}

func TestFilteredPartitionsGiveEachRowOnce(t *testing.T) {
	folder, local, want := parts(t)
	local.Backend = pqgpu.CPU
	remote := local
	remote.Bucket, remote.Paths, remote.Backend = "file://"+folder, []string{"parts"}, pqgpu.Auto
	check(t, run(t, func(s beam.Scope) {
		passert.EqualsList(s, pqbeam.Read(s, local, emitRows), want)
		passert.EqualsList(s, pqbeam.Read(s, remote, emitRows), want)
	}))
}

func TestDeviceBatches(t *testing.T) {
	_, source, want := parts(t)
	err := run(t, func(s beam.Scope) { passert.EqualsList(s, pqbeam.Read(s, source, emitDeviceRows), want) })
	if _, noGPU := arrowdev.GPU(0); noGPU == nil {
		check(t, err)
	} else if err == nil || !strings.Contains(err.Error(), pqgpu.ErrNoGPU.Error()) {
		t.Errorf("without a GPU: %v", err)
	}
}

func TestAllColumnsNoColumnsAndNoRows(t *testing.T) {
	file, err := pqgpu.Open(t.Context(), sample)
	check(t, err)
	defer file.Close()
	all, paths := fmt.Sprint("8x", file.Schema().NumFields()), []string{sample}
	check(t, run(t, func(s beam.Scope) {
		passert.Equals(s, pqbeam.Read(s, pqbeam.Source{Paths: paths}, emitShapes), all)
		passert.Equals(s, pqbeam.Read(s, pqbeam.Source{Paths: paths, Columns: []string{}}, emitShapes), "8x0")
		passert.Empty(s, pqbeam.Read(s, pqbeam.Source{Paths: paths, Filter: filter.Greater("rating", 9)}, emitShapes))
	}))
}

func TestErrorsFailTheJob(t *testing.T) {
	for want, source := range map[string]pqbeam.Source{
		"not my rows":     {Paths: []string{sample}},
		"missing.parquet": {Paths: []string{"missing.parquet"}},
		`"town"`:          {Paths: []string{sample}, Columns: []string{"town"}},
		"no driver":       {Paths: []string{sample}, Bucket: "unknown://bucket"},
	} {
		err := run(t, func(s beam.Scope) { pqbeam.Read(s, source, refuse) })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
}

func TestMisusePanicsWhileThePipelineIsBuilt(t *testing.T) {
	_, s := beam.NewPipelineWithRoot()
	for want, misuse := range map[string]func(){
		"no paths": func() { pqbeam.Read(s, pqbeam.Source{}, refuse) },
		"was not given to pqbeam.Register": func() {
			pqbeam.Read(s, pqbeam.Source{Paths: []string{sample}}, func(context.Context, arrow.RecordBatch, func(int)) error { return nil })
		},
		"takes a string": func() { pqbeam.Register(func(context.Context, string, func(int)) error { return nil }) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("panic: %s", got)
				}
			}()
			misuse()
		})
	}
}
