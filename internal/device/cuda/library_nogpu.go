//go:build !linux || !(amd64 || arm64) || nogpu

package cuda

import "fmt"

func loadLibrary() error {
	return fmt.Errorf("%w: this build has no GPU support; "+
		"build for linux/amd64 or linux/arm64 without the nogpu tag", ErrUnavailable)
}

// invoke is never reached, because no Device can be opened.
func invoke(uintptr, ...uintptr) result { return resultNotSupported }
