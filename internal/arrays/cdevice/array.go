package cdevice

import (
	"errors"
	"unsafe"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
)

// Export fills out with the data, which it takes over, and schema with its type
// unless it is nil. After an error there is nothing to release.
func Export(data *Data, options Options, out *DeviceArray, schema *Schema) error {
	defer data.release()
	if err := available(); err != nil {
		return err
	}
	if schema != nil {
		store(schema, &Schema{})
	}
	if out == nil {
		return errors.New("the ArrowDeviceArray to fill is a nil pointer")
	}
	store(out, &DeviceArray{})
	field, err := options.label(data.field)
	if err != nil {
		return err
	}
	if schema != nil {
		if err := exportSchema(field, schema); err != nil {
			return err
		}
	}
	if err = data.export(options, out); err != nil && schema != nil {
		releaseSchema(schema)
	}
	return err
}

func (d *Data) export(options Options, out *DeviceArray) error {
	root, err := d.describe(options)
	if err != nil {
		return err
	}
	const noID = -1 // the convention for the CPU
	exported := DeviceArray{DeviceID: noID, DeviceType: d.deviceType()}
	o := d.exportTree(&root, &exported.Array)
	if d.gpu != nil {
		event, err := ReadyEvent(d.gpu)
		if err != nil {
			release(o.id)
			return err
		}
		o.onRelease(func() { _ = event.Close() }) // A release has no way to report.
		exported.DeviceID, exported.SyncEvent = int64(d.gpu.Ordinal()), &alloc[uintptr](o, 1)[0]
		*exported.SyncEvent = event.Handle()
	}
	d.exported.Store(true)
	store(out, &exported)
	return nil
}

// ReadyEvent returns an event that stands for the making of every array so far.
// Arrays are complete before anyone gets them, so it is recorded on an idle stream.
func ReadyEvent(gpu *cuda.Device) (*cuda.Event, error) {
	event, err := gpu.NewEvent()
	if err != nil {
		return nil, err
	}
	stream, err := gpu.NewStream()
	if err == nil {
		err = errors.Join(stream.Record(event), stream.Close())
	}
	if err != nil {
		return nil, errors.Join(err, event.Close())
	}
	return event, nil
}

// exportTree fills a zeroed struct.
func (d *Data) exportTree(t *tree, out *Array) *owner {
	o := newOwner()
	o.data, o.tree = d, t
	d.refs.Add(1)
	o.onRelease(d.release)
	children := allocChildren[Array](o, len(t.children))
	for i := range children {
		d.exportTree(&t.children[i], children[i])
	}
	buffers := alloc[uintptr](o, len(t.buffers))
	copy(buffers, t.buffers)
	*out = Array{
		Length:      t.length,
		NullCount:   t.nulls,
		Offset:      t.offset,
		NumBuffers:  int64(len(buffers)),
		NumChildren: int64(len(children)),
		Buffers:     unsafe.SliceData(buffers),
		Children:    unsafe.SliceData(children),
		Release:     callbacks.ReleaseArray,
		PrivateData: o.id,
	}
	if t.dictionary != nil {
		out.Dictionary = allocChildren[Array](o, 1)[0]
		d.exportTree(t.dictionary, out.Dictionary)
	}
	return o
}

func releaseArray(a *Array) {
	release(a.PrivateData)
	a.Release = 0
}
