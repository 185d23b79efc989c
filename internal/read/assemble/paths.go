package assemble

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/format/variant"
	"github.com/pqgpu/parquet-gpu/internal/read/unshred"
	"github.com/pqgpu/parquet-gpu/internal/stages/bits"
	"github.com/pqgpu/parquet-gpu/internal/stages/extract"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
	"github.com/pqgpu/parquet-gpu/pages"
)

// extraction is the derivation of a path's array, on the device.
type extraction struct {
	*derivation
	job   extract.FindJob // of all slots
	keys  kernel.Ptr[byte]
	found []extract.Found // by tile

	// Of strings that are to be validated:
	sums   kernel.Ptr[uint32]
	status kernel.Ptr[pages.Code]
	code   []pages.Code
}

// extract completes some arrays of paths. It launches each stage once for all, and waits.
func (a *assembly) extract(paths []*derivation) error {
	if len(paths) == 0 {
		return nil
	}
	var plan backend.Plan
	all := make([]extraction, len(paths))
	for i, d := range paths {
		all[i].derivation = d
		if err := all[i].reserve(&plan); err != nil {
			return err
		}
	}
	scratch, err := plan.Commit(a.q)
	if err != nil {
		return err
	}
	defer scratch.Release()
	var finds []extract.FindJob
	for i := range all {
		finds = all[i].appendFinds(finds)
	}
	backend.Run(a.q, extract.Find, finds)
	if err := a.q.Wait(); err != nil {
		return err
	}
	var joins []extract.JoinJob
	var checks []gather.ValidateJob
	for i := range all {
		if e := &all[i]; e.takeFound() && e.job.Target.Form == extract.Strings {
			if joins, checks, err = e.appendJoins(joins, checks); err != nil {
				return err
			}
		}
	}
	backend.Run(a.q, extract.Join, joins)
	backend.Run(a.q, gather.Validate, checks)
	err = a.q.Wait()
	for _, e := range all {
		if e.code != nil && e.code[0] != pages.OK {
			e.fail(&pages.CorruptError{Place: e.place(), Code: e.code[0]})
		}
	}
	return err
}

func (e *extraction) tiles() int64 { return (e.array.Len + extract.Tile - 1) / extract.Tile }

// reserve allocates what the array keeps, as far as that is known, and plans the rest.
func (e *extraction) reserve(scratch *backend.Plan) error {
	path, a := e.node.Derived, e.array
	e.job.Target, e.job.StepCount = extract.TargetOf(path.Type, path.Takes, path.Strict), uint32(len(path.Steps))
	var own backend.Plan
	a.Buffers = a.Buffers[:2]
	validity, values, size := &a.Buffers[column.ValidityBuffer], &a.Buffers[column.ValuesBuffer], e.job.Target.Size(a.Len)
	validity.Size = bits.Size(a.Len)
	backend.ReserveZeroed(&own, &validity.Data, validity.Size)
	switch e.job.Target.Form {
	case extract.Strings:
		backend.Reserve(scratch, &e.job.Out, size)
		backend.Reserve(scratch, &e.sums, a.Len+1)
		backend.ReserveZeroed(scratch, &e.status, 1)
	case extract.Bits:
		values.Size = validity.Size
		backend.ReserveZeroed(&own, &values.Data, size)
	default:
		values.Size = size
		backend.Reserve(&own, &values.Data, size)
	}
	var keys int64
	for _, step := range path.Steps {
		keys += int64(len(step.Key))
	}
	backend.Reserve(scratch, &e.keys, keys)
	backend.Reserve(scratch, &e.job.Steps, int64(len(path.Steps)))
	backend.Reserve(scratch, &e.job.Found, e.tiles())
	return e.commit(&own)
}

func (e *extraction) appendFinds(jobs []extract.FindJob) []extract.FindJob {
	var keys []byte
	var steps []extract.Step
	for _, step := range e.node.Derived.Steps {
		steps = append(steps, extract.Step{Key: e.keys.Add(int64(len(keys))), Size: step.Index + uint32(len(step.Key)), InArray: step.InArray})
		keys = append(keys, step.Key...)
	}
	backend.Write(e.q, e.keys, keys)
	backend.Write(e.q, e.job.Steps, steps)
	job := &e.job
	job.Validity, job.Out = kernel.Ptr[uint32](e.array.Buffers[column.ValidityBuffer].Data), cmp.Or(job.Out, e.array.Buffers[column.ValuesBuffer].Data)
	job.Metadata, job.Value, job.Typed = e.column(schema.VariantMetadata), e.column(schema.VariantValue), e.column(schema.VariantTyped)
	for tile := int64(0); tile < e.tiles() && e.unfit == nil; tile++ {
		own := *job
		own.From, own.To, own.Found = uint32(tile*extract.Tile), uint32(min((tile+1)*extract.Tile, e.array.Len)), job.Found.Add(tile)
		jobs = append(jobs, own)
	}
	if e.unfit == nil {
		e.found = backend.Read(e.q, job.Found, int(e.tiles()))
	}
	return jobs
}

// column returns one of the VARIANT's, by its name.
func (e *extraction) column(name string) (c extract.Column) {
	var a *column.Array
	for i, child := range e.node.Children {
		if child.Field.Name == name {
			a = e.sources[i]
		}
	}
	if a == nil || a.Nulls == a.Len {
		return c
	}
	if a.Nulls > 0 {
		c.Validity = kernel.Ptr[uint32](a.Buffers[column.ValidityBuffer].Data)
	}
	if a.Dictionary != nil {
		c.Indices, a = kernel.Ptr[uint32](a.Buffers[column.ValuesBuffer].Data), a.Dictionary
	}
	kind, scale := variant.Shredded(a.Type)
	if c.Entries, c.Kind, c.Scale = uint32(a.Len), uint32(kind), uint32(scale); kind == variant.Unknown {
		e.failAsMalformed(unshred.UnsupportedError{Type: a.Type})
	} else if kind.IsDecimal() { // The array has them all in 16 bytes.
		c.Kind = uint32(variant.Decimal16)
	}
	if kind < variant.Object {
		data := a.Buffers[len(a.Buffers)-1]
		c.Data, c.Size, c.Width = data.Data, uint64(data.Size), uint32(variant.Type(c.Kind).Width())
	}
	if arrow.IsBinaryLike(a.Type.ID()) {
		c.Offsets = kernel.Ptr[uint32](a.Buffers[column.OffsetsBuffer].Data)
	}
	return c
}

// takeFound counts the nulls, and reports whether the batch is still sound.
func (e *extraction) takeFound() bool {
	e.array.Nulls = e.array.Len
	for _, found := range e.found {
		if e.array.Nulls -= int64(found.Values); found.Fault == extract.Malformed {
			e.failAsMalformed(variant.ErrMalformed)
		} else if found.Fault != 0 {
			e.fail(&pages.SchemaError{
				Place: e.place(), Detail: fmt.Sprintf("%s has a value of type %v that does not read as %v", e.node.Field.Name, variant.Type(found.Fault), e.array.Type),
			})
		}
	}
	return e.unfit == nil
}

func (e *extraction) appendJoins(joins []extract.JoinJob, checks []gather.ValidateJob) ([]extract.JoinJob, []gather.ValidateJob, error) {
	a, t := e.array, e.node.Field.Type
	a.Buffers = a.Buffers[:column.BytesBuffer+1]
	offsets, data := &a.Buffers[column.OffsetsBuffer], &a.Buffers[column.BytesBuffer]
	for _, found := range e.found {
		data.Size += int64(found.Bytes)
	}
	var own backend.Plan
	offsets.Size = (a.Len + 1) * int64(offsetWidth(t))
	backend.Reserve(&own, &offsets.Data, offsets.Size)
	backend.Reserve(&own, &data.Data, data.Size)
	if !e.fits(data.Size, arrow.BinaryTypes.Binary) {
		return joins, checks, nil
	}
	if err := e.commit(&own); err != nil {
		return nil, nil, err
	}
	job := extract.JoinJob{Spans: kernel.Ptr[extract.Span](e.job.Out), Offsets: offsets.Data, Data: data.Data, Large: hasLargeOffsets(t), Sums: e.sums}
	for _, found := range e.found {
		job.To = uint32(min(int64(job.From)+extract.Tile, a.Len))
		if joins = append(joins, job); e.options.ValidateUTF8 && t.(arrow.BinaryDataType).IsUtf8() && found.Bytes > 0 {
			part := gather.Strings{Offsets: e.sums, Out: data.Data.Add(int64(job.Start)), Value: job.From, Count: job.To - job.From, Size: uint32(found.Bytes)}
			checks = append(checks, gather.ValidateJob{Strings: part, Status: e.status})
		}
		job.From, job.Start = job.To, job.Start+found.Bytes
	}
	e.code = backend.Read(e.q, e.status, 1)
	return joins, checks, nil
}
