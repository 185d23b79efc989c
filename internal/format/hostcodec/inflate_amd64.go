//go:build !purego

package hostcodec

import "golang.org/x/sys/cpu"

// The room that commonTokensBMI2 needs for one turn of its loop.
//
//nolint:unused // The assembly uses them.
const (
	inflateSrcMargin = 7 + 8                 // two refills
	inflateDstMargin = 2 + longestMatch + 32 // two literals, a match, and two moves beyond it
)

func init() {
	if cpu.X86.HasBMI2 {
		fastTokens = commonTokensBMI2
	}
}

// commonTokensBMI2 is commonTokens, though it need not stop at the same token. It may scribble on
// the rest of dst. It is assembly because Go's compiler spills the loop's state, and shifts
// through one register.
//
//go:noescape
func commonTokensBMI2(dst, src []byte, at, written int, literals, distances *[1 << tableBits]entry) (atNext, writtenNext int)
