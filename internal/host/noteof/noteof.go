// Package noteof keeps a failure from being taken for the end of the data. A context can be
// cancelled with io.EOF, a dropped connection gives an error that wraps it, and loops over
// readers stop without complaint at whatever matches it.
package noteof

import (
	"errors"
	"io"
)

// Error returns an error with the same text that matches all that err does, but for
// io.ErrUnexpectedEOF in place of io.EOF. Any other error, or nil, stays as it is.
func Error(err error) error {
	if errors.Is(err, io.EOF) {
		return unexpected{err}
	}
	return err
}

// unexpected has no Unwrap, through which errors.Is would reach io.EOF.
type unexpected struct{ err error }

func (u unexpected) Error() string      { return u.err.Error() }
func (u unexpected) As(target any) bool { return errors.As(u.err, target) }

func (u unexpected) Is(target error) bool {
	return target == io.ErrUnexpectedEOF || target != io.EOF && errors.Is(u.err, target)
}
