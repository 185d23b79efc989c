package deltalog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// actions is what a reader needs of some lines of a commit, or some rows of a checkpoint. See "Actions".
type actions struct {
	protocol *protocol // the last, or nil
	metadata *metadata // likewise
	files    []fileAction
	sidecars []store.Object
}

type protocol struct {
	MinReaderVersion               int
	ReaderFeatures, WriterFeatures []string
}

type metadata struct {
	Format           struct{ Provider string }
	SchemaString     string
	PartitionColumns []string
	Configuration    map[string]string
}

// fileAction adds or removes a file.
type fileAction struct {
	removes    bool
	name       string // in the store
	origin     string // the scheme and the host of its URI, unless that is a relative one or of this disk
	size       int64
	partition  string     // see appendPartition
	statistics statistics // or nil
	vector     *vector    // or nil
}

func (f *fileAction) check() error {
	if !f.removes && f.size <= 0 {
		return fmt.Errorf("it adds %s with a size of %d", f.name, f.size)
	}
	return nil
}

// appendPartition appends a key and its value to those of a file. As one string they are quick to
// share between files, before it is known which keys the table has.
func appendPartition[T string | []byte](partition []byte, key, value T) []byte {
	partition = append(binary.AppendUvarint(partition, uint64(len(key))), key...)
	return append(binary.AppendUvarint(partition, uint64(len(value))), value...)
}

func parsePartition(partition string) map[string]string {
	data, values := []byte(partition), map[string]string{}
	next := func() (text string) {
		length, size := binary.Uvarint(data)
		text, data = string(data[size:][:length]), data[size+int(length):]
		return text
	}
	for len(data) > 0 {
		key := next()
		values[key] = next()
	}
	return values
}

// resolver turns the URIs of one table's log into names in its store.
type resolver struct {
	root   string
	onDisk bool
}

// absoluteURI has a scheme, perhaps a host, and a path.
var absoluteURI = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*:)(//[^/]*)?(/.*)$`)

// resolve takes a relative URI to start at a folder of the table.
func (r resolver) resolve(uri, folder string) (name, origin string, _ error) {
	if uri == "" {
		return "", "", errors.New("it has a file without a path")
	}
	if strings.Contains(uri, ":/") {
		if parts := absoluteURI.FindStringSubmatch(uri); parts != nil {
			uri, origin = parts[3], parts[1]+parts[2]
		}
	}
	if plain, err := url.PathUnescape(uri); err == nil { // Some writers escape nothing.
		uri = plain
	}
	switch local := origin == "" || strings.HasPrefix(origin, "file:"); {
	case uri[0] != '/' && strings.Contains(uri, "./"):
		return path.Clean(r.root + folder + uri), "", nil
	case uri[0] != '/':
		return r.root + folder + uri, "", nil
	case !r.onDisk:
		return uri[1:], origin, nil
	case local:
		return strings.TrimPrefix(uri, driveSlash(uri)), "", nil
	}
	return origin + uri, origin, nil
}

// driveSlash returns the slash before a Windows drive in a URI's path, as in /C:/table, or "".
func driveSlash(path string) string {
	if len(path) > 3 && path[2:4] == ":/" {
		return "/"
	}
	return ""
}

func (r resolver) sidecar(uri string, size int64) (store.Object, error) {
	// A sidecar is in the table's own folder for them, even if its URI is from before the table moved.
	name, _, err := r.resolve(path.Base("/"+uri), Folder+"_sidecars/")
	return store.Object{Name: name, Size: size}, err
}
