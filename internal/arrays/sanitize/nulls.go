package sanitize

import (
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/stages/bits"
	"github.com/pqgpu/parquet-gpu/internal/stages/nesting"
	"github.com/pqgpu/parquet-gpu/pages"
)

// superimpose makes a field null wherever its struct is, and returns how many launches of
// bits.And lead to its validity. A field without nulls of its own shares the struct's bitmap.
func (s *sanitizer) superimpose(a *column.Array, at place) (depth int) {
	validity, parent := &a.Buffers[column.ValidityBuffer], &at.parent.Buffers[column.ValidityBuffer]
	s.counted = append(s.counted, a)
	if a.Nulls == 0 {
		s.Later(func() error {
			*validity = *parent
			return nil
		})
		return at.depth
	}
	own := validity.Data
	s.Reserve(validity, bits.Size(a.Len), bits.PaddedSize(a.Len))
	if at.depth == len(s.ands) {
		s.ands = append(s.ands, nil)
	}
	s.Later(func() error {
		s.ands[at.depth] = bits.AppendAnd(s.ands[at.depth], validity.Data, own, parent.Data, a.Len)
		return nil
	})
	return at.depth + 1
}

// checkEmptyNulls refuses null lists or strings that are not empty. Parquet has no way to
// store one, so they are too rare to be worth a repair.
func (s *sanitizer) checkEmptyNulls(a *column.Array, l column.Layout, at place) {
	var status kernel.Ptr[pages.Code]
	var code []pages.Code
	backend.ReserveZeroed(&s.Plan, &status, 1)
	s.Later(func() error {
		s.emptyNulls = nesting.AppendEmptyNulls(s.emptyNulls, nesting.EmptyNullsJob{
			Offsets:  nesting.Offsets{Data: a.Buffers[column.OffsetsBuffer].Data, Large: l.Width == 8},
			Validity: kernel.Ptr[uint32](a.Buffers[column.ValidityBuffer].Data),
			Status:   status,
		}, uint64(a.Len))
		return nil
	})
	s.reads = append(s.reads, func() { code = backend.Read(s.Queue, status, 1) })
	s.checks = append(s.checks, func() error {
		if code[0] != pages.OK {
			return at.refuse("cuDF needs a list or a string to be empty where it or its struct is null")
		}
		return nil
	})
}
