package cuda

import (
	"bytes"
	"os"
	"os/exec"
	"testing"
)

// The Makefile alone knows the sources and flags, so it computes their hash.
func TestFatbinIsCurrent(t *testing.T) {
	for _, tool := range []string{"make", "sha256sum"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip(err)
		}
	}
	command := exec.CommandContext(t.Context(), "make", "-s", "-C", "../../..", "kernels-hash")
	command.Env = []string{"PATH=" + os.Getenv("PATH")} // no ARCHS or LINEINFO from a calling make
	current, err := command.Output()
	must(t, err)
	recorded, err := os.ReadFile("kernels.sha256")
	if err != nil || !bytes.Equal(recorded, current) || len(fatbin) == 0 {
		t.Fatalf(`kernels.fatbin was not built from the present sources and default flags; `+
			`run "make kernels"`+"\nrecorded: %q (error %v)\npresent:  %q", recorded, err, current)
	}
}
