//go:build !linux || !(amd64 || arm64) || nogpu

package cdevice

import (
	"errors"
	"fmt"
)

func link() error {
	return fmt.Errorf("%w: this build cannot export to C; "+
		"build for linux/amd64 or linux/arm64 without the nogpu tag", errors.ErrUnsupported)
}

// invoke is never reached, because nothing can be exported.
func invoke(uintptr, ...uintptr) uintptr { return 0 }
