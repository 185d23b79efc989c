package survey

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/cli/render"
	"github.com/pqgpu/parquet-gpu/internal/format/alp"
	"github.com/pqgpu/parquet-gpu/internal/format/hostcodec"
	"github.com/pqgpu/parquet-gpu/internal/stages/decompress"
)

// Rules of thumb, each far from what the common writers do by default.
const (
	largePage = 16 << 20
	smallPage = 16 << 10
	fewValues = 5000 // in a small page; writers end a page of narrow values at 20,000 rows

	// The host spends about as long on a column chunk as PCIe does on this many bytes.
	smallChunk    = 32 << 10
	manyRowGroups = 16

	worthCompressing = 64 << 20
)

// A finding is a sentence about the columns that meet a condition, which take the place of its %s.
type finding struct {
	applies func(*Column) bool
	text    string
}

// HostWork lists what the GPU backend has no kernel for.
func (f *File) HostWork() []string {
	var findings []finding
	for _, codec := range f.codecs() {
		if needsHost(codec) {
			findings = append(findings, finding{usesCodec(codec), "Decompressing " + CodecName(codec) + ": %s."})
		} else if !hostcodec.Supported(codec) && codec != compress.Codecs.Uncompressed {
			findings = append(findings, finding{usesCodec(codec), "Neither backend can decompress " + CodecName(codec) + ": %s."})
		}
	}
	return f.report(append(findings,
		finding{func(c *Column) bool { return c.Encrypted }, "Decrypting and decompressing: %s."},
		finding{usesEncoding(alp.Encoding), "Decoding ALP: %s."},
	))
}

// Advice lists the changes to the writer's settings that should make a read faster.
func (f *File) Advice() []string {
	advice := f.report([]finding{
		{
			func(c *Column) bool { return slices.ContainsFunc(c.Codecs, needsHost) },
			`Compress %s with Snappy, which the GPU decompresses (pyarrow: compression="snappy").`,
		},
		{
			func(c *Column) bool {
				return usesCodec(compress.Codecs.Uncompressed)(c) && c.Stored >= worthCompressing
			},
			`Compress %s with Snappy, so that fewer bytes cross to the GPU (pyarrow: compression="snappy").`,
		},
		{
			func(c *Column) bool { return c.LargestPage > largePage },
			"Write pages of about 1 MiB for %s: pages are decoded side by side, and a read waits for its largest " +
				"(pyarrow: data_page_size=1048576, and a lower write_batch_size for long values).",
		},
		{
			f.hasSmallPages,
			"Write pages of about 1 MiB for %s: the host parses every page's header (pyarrow: data_page_size=1048576).",
		},
		{
			usesEncoding(alp.Encoding),
			"Encode %s as BYTE_STREAM_SPLIT or PLAIN, which the GPU decodes.",
		},
		{
			usesEncoding(parquet.Encodings.DeltaByteArray),
			"Encode %s as DELTA_LENGTH_BYTE_ARRAY or PLAIN: in DELTA_BYTE_ARRAY each value depends on the one before.",
		},
	})
	if groups := int64(len(f.RowGroups)); groups >= manyRowGroups && f.Size/groups < smallChunk*int64(len(f.Columns)) {
		advice = append(advice, fmt.Sprintf("Write fewer, larger row groups: these average %s, and the host has work for each column of each "+
			"(pyarrow: row_group_size=1048576, and pass the writer more rows at a time).", render.Size(f.Size/groups)))
	}
	return advice
}

// hasSmallPages leaves out pages that are small only because their row groups are.
func (f *File) hasSmallPages(c *Column) bool {
	return c.Pages > 8*int64(len(f.RowGroups)) && c.MeanPage() < smallPage && c.Values/c.Pages < fewValues
}

func needsHost(codec compress.Compression) bool {
	return codec != compress.Codecs.Uncompressed && !decompress.HasKernel(codec) && hostcodec.Supported(codec)
}

func usesCodec(codec compress.Compression) func(*Column) bool {
	return func(c *Column) bool { return slices.Contains(c.Codecs, codec) }
}

func usesEncoding(encoding parquet.Encoding) func(*Column) bool {
	return func(c *Column) bool { return slices.Contains(c.Encodings, encoding) }
}

func (f *File) codecs() (codecs []compress.Compression) {
	for _, c := range f.Columns {
		for _, codec := range c.Codecs {
			codecs = include(codecs, codec)
		}
	}
	return codecs
}

func (f *File) report(findings []finding) (sentences []string) {
	for _, finding := range findings {
		var paths []string
		for _, c := range f.Columns {
			if finding.applies(c) {
				paths = append(paths, c.Path)
			}
		}
		if len(paths) > 0 {
			sentences = append(sentences, fmt.Sprintf(finding.text, f.name(paths)))
		}
	}
	return sentences
}

// name refers to some columns in a few words, however many they are.
func (f *File) name(paths []string) string {
	const named, width = 3, 40
	if len(paths) > 1 && len(paths) == len(f.Columns) {
		return "every column"
	}
	var names []string
	for _, path := range paths[:min(len(paths), named)] {
		names = append(names, `"`+render.Clip(path, width)+`"`)
	}
	text := strings.Join(names, ", ")
	if len(paths) > named {
		text += " and " + render.Count(len(paths)-named, "more column")
	}
	return text
}

// CodecName returns a codec's name in parquet.thrift.
func CodecName(codec compress.Compression) string { return orNumber(codec.String(), int(codec)) }

// EncodingName returns an encoding's name in parquet.thrift.
func EncodingName(encoding parquet.Encoding) string {
	return orNumber(encoding.String(), int(encoding))
}

func orNumber(name string, number int) string {
	if name == "<UNSET>" { // Thrift's name for a value that it does not know
		return fmt.Sprintf("unknown (%d)", number)
	}
	return name
}
