package urls

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// unsigned is a store of URLs under names without their passwords and signatures, which messages and
// columns of file names would show.
type unsigned struct {
	pqgpu.Store
	urls map[string]string
}

// add returns the name of a URL. It must not be called during a read.
func (w *unsigned) add(full string) string {
	short := full
	if u, err := url.Parse(full); err == nil {
		u.User, u.RawQuery, u.Fragment = nil, "", ""
		short = u.String()
	}
	name := short
	for n := 2; w.urls[name] != "" && w.urls[name] != full; n++ {
		name = fmt.Sprintf("%s#%d", short, n)
	}
	w.urls[name] = full
	return name
}

func (w *unsigned) Stat(ctx context.Context, name string) (pqgpu.Object, error) {
	object, err := w.Store.Stat(ctx, w.urls[name])
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		failed.Path = name
	}
	object.Name = name
	return object, err
}

func (w *unsigned) ReadRange(ctx context.Context, object pqgpu.Object, data []byte, offset int64) error {
	object.Name = w.urls[object.Name]
	return w.Store.ReadRange(ctx, object, data, offset)
}
