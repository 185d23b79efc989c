package cli

import (
	"encoding/json"
	"os"
	"testing"
)

func TestBenchTakesTheBackendsFigures(t *testing.T) {
	info, err := os.Stat(sample)
	if err != nil {
		t.Fatal(err)
	}
	for _, backend := range append(backends(), "auto") {
		stdout, _ := expect(t, exitOK, "bench", "--json", "--runs=1", "--backend", backend, sample)
		var got map[string]any
		if err := json.Unmarshal([]byte(stdout), &got); err != nil {
			t.Fatal(err)
		}
		if len(got) != 7 || got["file"] != sample || got["bytes"] != float64(info.Size()) {
			t.Errorf("%s: %s", backend, stdout)
		}
		gpu := backend != "cpu" && hasGPU()
		for key, want := range map[string]bool{"floor_ms": gpu, "device_ms": gpu, "host_ms": gpu, "cpu_ms": backend != "gpu"} {
			if value, present := got[key]; !present || (value != nil) != want {
				t.Errorf("%s: %s is %v", backend, key, value)
			}
		}
	}
}

func TestBenchGivesNoTimeForADamagedFile(t *testing.T) {
	path := words("w", negativeLength).Write(t)
	stdout, stderr := expect(t, exitFailure, "bench", "--backend=cpu", "--runs=1", path, sample)
	contains(t, stderr, "[negative-length]")
	if contains(t, stdout, " ms ", " GB/s"); stdout[:len(sample)] != sample {
		t.Errorf("printed:\n%s", stdout)
	}
}

func TestBenchOfASelectionReadsLess(t *testing.T) {
	bench := func(flags ...string) (got figures) {
		stdout, _ := expect(t, exitOK, append([]string{"bench", "--json", "--runs=1", sample}, flags...)...)
		if err := json.Unmarshal([]byte(stdout), &got); err != nil {
			t.Fatal(err)
		}
		return got
	}
	if all, some := bench(), bench("--columns=city", "--where=rating > 4"); some.Read == 0 || some.Read >= all.Read || some.Floor != nil {
		t.Errorf("everything: %+v; a selection: %+v", all, some)
	}
}
