package pqblob

import (
	"context"
	"fmt"
	"strings"
	"time"

	"gocloud.dev/blob"

	"github.com/pqgpu/parquet-gpu/pqblob/internal/sdk"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// An object's version is its ETag, in quotes, or else one of the forms "md5 ..." and
// "time ...". Size and time will not do where there is anything better: HTTP counts whole
// seconds, and misses an overwrite of the same size within one.

func version(attributes *blob.Attributes) string {
	switch {
	case attributes.ETag != "":
		return quoted(attributes.ETag)
	case len(attributes.MD5) > 0:
		return digestVersion(attributes.MD5, attributes.ModTime)
	}
	return fmt.Sprint("time ", attributes.ModTime.UnixNano())
}

// listedVersion returns "" if a listing does not tell one version from another.
func listedVersion(listed sdk.Listed) string {
	if listed.ETag != "" {
		return quoted(listed.ETag)
	}
	return digestVersion(listed.MD5, listed.ModTime)
}

// digestVersion includes the time because fileblob's digest is that of its own last write.
func digestVersion(md5 []byte, modified time.Time) string {
	if len(md5) == 0 {
		return ""
	}
	return fmt.Sprintf("md5 %x %d", md5, modified.Unix())
}

// quoted gives an ETag one spelling, as some servers leave the quotes out of listings.
func quoted(etag string) string {
	if etag == "" || isETag(etag) {
		return etag
	}
	return `"` + etag + `"`
}

func isETag(version string) bool { return strings.HasSuffix(version, `"`) }

// checkVersion asks the store whether it still has this version of an object.
func (s *store) checkVersion(ctx context.Context, object pqgpu.Object) error {
	now, err := s.attributes(ctx, object.Name)
	if err != nil {
		return err
	}
	same := object.Version == "" || object.Version == version(now) ||
		len(now.MD5) > 0 && object.Version == digestVersion(now.MD5, now.ModTime)
	if !same || now.Size != object.Size {
		return changed(object)
	}
	return nil
}

func changed(object pqgpu.Object) error {
	if object.Version == "" {
		return fmt.Errorf("%w: %q does not have %d bytes", pqgpu.ErrChanged, object.Name, object.Size)
	}
	return fmt.Errorf("%w: %q is no longer at version %s", pqgpu.ErrChanged, object.Name, object.Version)
}
