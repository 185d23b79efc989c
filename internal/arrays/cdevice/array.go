package cdevice

import (
	"errors"
	"unsafe"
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
	root.name(d.field)
	d.options = options
	d.slab = calloc[uintptr](root.words() + 1) // The last is for an event.
	slab := d.slab
	d.exportTree(&root, &exported.Array, &slab)
	if d.gpu != nil {
		exported.DeviceID, exported.SyncEvent = int64(d.gpu.Ordinal()), &d.slab[len(d.slab)-1]
		*exported.SyncEvent = d.gpu.DoneEvent().Handle() // Arrays are complete.
	}
	d.exported.Store(true)
	store(out, &exported)
	return nil
}

const arrayWords = int(unsafe.Sizeof(Array{}) / unsafe.Sizeof(uintptr(0)))

// words returns how much C memory the structs below an array's take, with all of their lists of pointers.
func (t *tree) words() int {
	words := len(t.buffers) + 1
	for i := range t.children {
		words += 1 + arrayWords + t.children[i].words()
	}
	if t.dictionary != nil {
		words += arrayWords + t.dictionary.words()
	}
	return words
}

// carve takes n elements from the start of some C memory.
func carve[T any](slab *[]uintptr, n int) []T {
	elements := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(*slab))), n)
	*slab = (*slab)[n*int(unsafe.Sizeof(*new(T))/unsafe.Sizeof(uintptr(0))):]
	return elements
}

// exportTree fills a zeroed struct.
func (d *Data) exportTree(t *tree, out *Array, slab *[]uintptr) {
	o := newOwner()
	o.data, o.tree = d, t
	d.refs.Add(1)
	*out = Array{
		Length: t.length, NullCount: t.nulls, Offset: t.offset, NumBuffers: int64(len(t.buffers)), NumChildren: int64(len(t.children)),
		Release: callbacks.ReleaseArray, PrivateData: o.id,
	}
	buffers := carve[uintptr](slab, len(t.buffers)+1) // The address of none is not nil.
	copy(buffers, t.buffers)
	out.Buffers = &buffers[0]
	if len(t.children) > 0 {
		pointers := carve[*Array](slab, len(t.children))
		o.below, out.Children = carve[Array](slab, len(t.children)), &pointers[0]
		for i := range pointers {
			pointers[i] = &o.below[i]
			d.exportTree(&t.children[i], pointers[i], slab)
		}
	} else if t.dictionary != nil {
		o.below = carve[Array](slab, 1)
		out.Dictionary = &o.below[0]
		d.exportTree(t.dictionary, out.Dictionary, slab)
	}
}

// releaseArray takes a struct that may lie in the memory that its release frees.
func releaseArray(a *Array) {
	a.Release = 0
	release(a.PrivateData)
}

// SchemaOf fills out with the type of an exported array, as its consumer was told it.
func SchemaOf(a *Array, out *Schema) error {
	o, err := exportOf(a)
	if err != nil {
		return err
	}
	field, err := o.data.options.label(o.tree.field)
	if err != nil {
		return err
	}
	return exportSchema(field, out)
}

// ToHost fills out with an exported array or batch in host memory, and schema with its type. Memory that is there already is shared.
func ToHost(a *Array, out *Array, schema *Schema) error {
	o, err := exportOf(a)
	if err != nil {
		return err
	}
	host, err := o.tree.toHost()
	if err != nil {
		return err
	}
	d := onHost(o.tree.field, host.Release)
	d.describe = func(Options) (tree, error) { return d.hostTree(host), nil }
	var exported DeviceArray
	err = Export(d, Options{}, &exported, schema)
	store(out, &exported.Array)
	return err
}
