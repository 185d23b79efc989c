package measure

import (
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/stages/checksum"
	"github.com/pqgpu/parquet-gpu/internal/stages/decompress"
	"github.com/pqgpu/parquet-gpu/internal/stages/delta"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
	"github.com/pqgpu/parquet-gpu/internal/stages/hybrid"
	"github.com/pqgpu/parquet-gpu/internal/stages/offsets"
	"github.com/pqgpu/parquet-gpu/internal/stages/streamsplit"
	"github.com/pqgpu/parquet-gpu/pages"
)

// codecs is how many parquet.thrift has.
const codecs = 8

// jobs holds a group's work for each measuring stage.
type jobs struct {
	checksums     []checksum.Job
	decompress    [codecs][]decompress.Job // by codec
	levels        []hybrid.LevelsJob
	offsets       []offsets.Job
	indices       []hybrid.IndicesJob
	lengths       []gather.LengthsJob
	deltaIntegers []delta.IntegersJob
	deltaLengths  []delta.LengthsJob
	streamSplit   []streamsplit.Job
}

func (j *jobs) reset() {
	for codec, jobs := range j.decompress {
		j.decompress[codec] = jobs[:0]
	}
	j.checksums, j.levels, j.offsets, j.indices, j.lengths = j.checksums[:0], j.levels[:0], j.offsets[:0], j.indices[:0], j.lengths[:0]
	j.deltaIntegers, j.deltaLengths, j.streamSplit = j.deltaIntegers[:0], j.deltaLengths[:0], j.streamSplit[:0]
}

// run queues all stages but that of the lengths, which alone needs measured dictionaries.
func (j *jobs) run(q backend.Queue, following int64) {
	backend.Run(q, checksum.Sum, j.checksums)
	for codec, jobs := range j.decompress {
		if len(jobs) > 0 {
			decompress.Run(q, compress.Compression(codec), jobs, following)
		}
	}
	backend.Run(q, hybrid.Levels, j.levels)
	offsets.Run(q, j.offsets)
	hybrid.RunIndices(q, j.indices)
	backend.Run(q, delta.Integers, j.deltaIntegers)
	backend.Run(q, delta.Lengths, j.deltaLengths)
	backend.Run(q, streamsplit.Join, j.streamSplit)
}

// add sets a page's first state, and lists the jobs that take it on from there.
func (j *jobs) add(p *draft, q backend.Queue) {
	onHost := p.Chunk.OnHost(q.Device())
	body, size := p.stored, p.StoredSize
	if onHost {
		body, size = p.decompressed, p.DecodedSize
	}
	skip := p.levelsSize()
	p.state = kernel.Page{Data: body.Add(skip), Size: uint32(int64(size) - skip), Values: uint32(p.Values)}
	if p.HasChecksum && !onHost {
		p.state.Checksum, j.checksums = p.Checksum, checksum.Append(j.checksums, q, p.record, p.stored, uint32(p.StoredSize))
	}
	if p.isCompressed() && !onHost {
		j.addDecompress(p)
	}
	if p.Kind != pages.Dictionary && p.Chunk.Leaf.MaxDef > 0 {
		j.addLevels(p, body)
	}
	j.addValues(p)
}

func (j *jobs) addDecompress(p *draft) {
	job := decompress.Job{
		Page: p.record, Scratch: p.scratch,
		Src: p.state.Data, SrcSize: p.state.Size,
		Dst: p.decompressed, DstSize: uint32(int64(p.DecodedSize) - p.levelsSize()),
	}
	p.state.Data, p.state.Size = job.Dst, job.DstSize
	j.decompress[p.Chunk.Codec] = append(j.decompress[p.Chunk.Codec], job)
}

func (j *jobs) addLevels(p *draft, body kernel.Ptr[byte]) {
	framing := func(encoding parquet.Encoding) hybrid.Framing {
		switch {
		case p.Kind == pages.DataV2:
			return hybrid.Apart
		case encoding == parquet.Encodings.BitPacked:
			return hybrid.BitPacked
		}
		return hybrid.Prefixed
	}
	leaf := p.Chunk.Leaf
	p.Levels.MaxDef = uint32(leaf.MaxDef)
	j.levels = append(j.levels, hybrid.LevelsJob{
		Page: p.record,
		Rep: hybrid.Stream{
			Out: p.Levels.Rep, Max: uint32(leaf.MaxRep()), Framing: framing(p.RepEncoding),
			Data: body, Size: uint32(p.RepSize),
		},
		Def: hybrid.Stream{
			Out: p.Levels.Def, Max: uint32(leaf.MaxDef), Framing: framing(p.DefEncoding),
			Data: body.Add(int64(p.RepSize)), Size: uint32(p.DefSize),
		},
	})
}

func (j *jobs) addValues(p *draft) {
	width := uint32(p.Chunk.Leaf.Width)
	switch encodings := parquet.Encodings; {
	case p.Indexed(), p.Encoding == encodings.RLE:
		j.addIndices(p)
	case p.isPlain() && p.offsets != 0:
		j.offsets = append(j.offsets, offsets.Job{
			Page: p.record, Offsets: p.offsets,
			Segments: p.segments.scratch, SegmentCount: p.segments.count, SegmentSize: p.segments.size,
		})
	case p.Encoding == encodings.DeltaBinaryPacked:
		j.deltaIntegers = append(j.deltaIntegers, delta.IntegersJob{Page: p.record, Out: p.plain, Width: width})
	case p.hasDeltaLengths():
		j.deltaLengths = append(j.deltaLengths, delta.LengthsJob{
			Page: p.record, Offsets: p.offsets, Prefixes: p.prefixes, Suffixes: p.suffixes, Width: width,
		})
	case p.Encoding == encodings.ByteStreamSplit:
		j.streamSplit = append(j.streamSplit, streamsplit.Job{Page: p.record, Out: p.plain, Width: width})
	}
}

// addIndices takes a missing dictionary for an empty one, which a chunk of nulls may have.
func (j *jobs) addIndices(p *draft) {
	job := hybrid.IndicesJob{
		Page: p.record, Out: p.indices, Booleans: !p.Indexed(),
		Marks: p.marks.scratch, PartCount: p.marks.count, PartSize: p.marks.size,
	}
	job.Entries = uint32(max(p.DictionaryValues, 0))
	j.indices = append(j.indices, job)
}

// runLengths queues the stage that sums the lengths of dictionary-encoded strings.
func (j *jobs) runLengths(q backend.Queue, all []draft) {
	for i := range all {
		if p := &all[i]; p.Err == nil && p.Chunk.NeedsDictionary(p.Entry) {
			dictionary := p.Chunk.Dictionary
			j.lengths = append(j.lengths, gather.LengthsJob{
				Page: p.record, Dictionary: dictionary.record,
				Indices: p.indices, Entries: dictionary.offsets, Offsets: p.offsets,
				Totals: p.totals.scratch, PartCount: p.totals.count, PartSize: p.totals.size,
			})
		}
	}
	gather.RunLengths(q, j.lengths)
}
