package fuzz

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
)

// restarted is set in the environment once the emulator has been tried.
const restarted = "PQGPU_FUZZ_RESTARTED"

// gpu is a GPU or the emulator, or nil if there is neither.
var gpu backend.Device

func TestMain(m *testing.M) {
	log.SetFlags(0)
	// By default a worker may spend a minute on shrinking each input that is merely new.
	if err := flag.Set("test.fuzzminimizetime", "20x"); err != nil {
		log.Fatal(err)
	}
	var err error
	if gpu, err = backend.GPU(0); errors.Is(err, cuda.ErrUnavailable) {
		log.Printf("No kernel runs, only the Go decoders: %v, and %v", err, restartOnEmulator())
	} else if err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// restartOnEmulator builds the emulator and starts the process again, since the loader
// reads its search path only once. It returns only to say why it could not.
func restartOnEmulator() error {
	if runtime.GOOS != "linux" || os.Getenv(restarted) != "" {
		return errors.New("this build cannot load the emulator")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	folder, err := filepath.Abs("../build/emulator")
	if err != nil {
		return err
	}
	log.Print("There is no GPU, so the kernels run on the emulator. Its first build takes about a minute.")
	build := exec.Command("make", "-s", "-C", "..", fmt.Sprint("-j", runtime.NumCPU()), "emulator", "BUILD=build")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("`make emulator`, which needs g++, fails: %w\n%s", err, output)
	}
	if err := errors.Join(os.Setenv(restarted, "1"), os.Setenv("LD_LIBRARY_PATH", folder)); err != nil {
		return err
	}
	return syscall.Exec(self, os.Args, os.Environ())
}
