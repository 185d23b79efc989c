package azure

import (
	"context"
	"errors"
	"regexp"
	"strconv"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
)

// The key "t=10%3A30" is a blob of that name if Spark or azcopy wrote it, and one named
// "t=10__0x25__3A30" if gocloud.dev did. Both are read, and both are listed by their key.

// names returns the one or two names that a key, or a prefix of keys, may have in the
// container. The first is the key as it is.
func (c client) names(key string) []string {
	names := []string{c.root + key}
	if name, ok := escaped(c.bucket, key); ok && name != names[0] {
		names = append(names, name)
	}
	return names
}

// escaped returns gocloud.dev's name for a key, with the bucket's own prefix. That shows
// only in a request, so this starts a listing and stops it before anything is sent. It
// fails for a bucket that cannot be listed, such as a [blob.SingleKeyBucket].
func escaped(bucket *blob.Bucket, key string) (name string, ok bool) {
	_, _ = bucket.List(&blob.ListOptions{Prefix: key, BeforeList: func(as func(any) bool) error {
		var options *container.ListBlobsHierarchyOptions
		if ok = as(&options); ok {
			name = value(options.Prefix)
		}
		return errors.New("not to be sent")
	}}).Next(context.Background())
	return name, ok
}

var escape = regexp.MustCompile(`__0x[0-9a-f]{1,2}__`)

// unescape undoes gocloud.dev's escapes, which are all of ASCII characters.
func unescape(name string) string {
	return escape.ReplaceAllStringFunc(name, func(match string) string {
		code, _ := strconv.ParseUint(match[len("__0x"):len(match)-len("__")], 16, 8)
		return string(rune(code))
	})
}
