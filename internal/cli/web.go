package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/url"

	"github.com/pqgpu/parquet-gpu/pqgpu"
	"github.com/pqgpu/parquet-gpu/pqhttp"
)

// web is a store of URLs under names without their passwords and signatures, which messages and
// --file-names would show.
type web struct{ urls map[string]string }

// add returns the name of a URL. It must not be called during a read.
func (w *web) add(full string) string {
	short := full
	if u, err := url.Parse(full); err == nil {
		u.User, u.RawQuery, u.Fragment = nil, "", ""
		short = u.String()
	}
	if w.urls == nil {
		w.urls = map[string]string{}
	}
	name := short
	for n := 2; w.urls[name] != "" && w.urls[name] != full; n++ {
		name = fmt.Sprintf("%s#%d", short, n)
	}
	w.urls[name] = full
	return name
}

func (w *web) Stat(ctx context.Context, name string) (pqgpu.Object, error) {
	object, err := pqhttp.New(nil).Stat(ctx, w.urls[name])
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		failed.Path = name
	}
	object.Name = name
	return object, err
}

func (*web) List(ctx context.Context, prefix string) iter.Seq2[pqgpu.Object, error] {
	return pqhttp.New(nil).List(ctx, prefix)
}

func (w *web) ReadRange(ctx context.Context, object pqgpu.Object, data []byte, offset int64) error {
	object.Name = w.urls[object.Name]
	return pqhttp.New(nil).ReadRange(ctx, object, data, offset)
}
