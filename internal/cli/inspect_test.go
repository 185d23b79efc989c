package cli

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/format/alp"
	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
)

func TestInspectCountsPages(t *testing.T) {
	file := testfile.Column(testfile.Required("n", parquet.Types.Int32), testfile.PlainPage[int32](1, 2, 3), testfile.PlainPage[int32](4))
	stdout, _ := expect(t, exitOK, "inspect", file.Write(t))
	contains(t, strings.Join(strings.Fields(stdout), " "), "4 rows, 1 row group, 1 column", "n int32 required",
		"0 4 2 16 B 16 B", "n INT32 UNCOMPRESSED 16 B 16 B 2 8 B 12 B PLAIN", "Nothing to change")
}

func TestInspectAdvice(t *testing.T) {
	page, float := testfile.PlainPage("x"), testfile.Required("w", parquet.Types.Float)
	for want, file := range map[string]testfile.File{
		`Decompressing BROTLI: "w"`:          words("w", page).Compressed(compress.Codecs.Brotli),
		`Compress "w" with Snappy`:           words("w", page).Compressed(compress.Codecs.Brotli),
		"Neither backend can decompress LZO": words("w", page).Compressed(compress.Codecs.Lzo),
		`Decoding ALP: "w"`:                  testfile.Column(float, testfile.DataPage(alp.Encoding, 1, nil)),
		"unknown (99)":                       testfile.Column(float, testfile.DataPage(99, 1, nil)),
		"waits for its largest":              words("w", testfile.PlainPage(strings.Repeat("x", 17<<20))),
		"parses every page's header":         testfile.Column(float, slices.Repeat([]testfile.Page{testfile.PlainPage[float32](1)}, 100)...),
		"fewer, larger row groups":           words("w", slices.Repeat([]testfile.Page{page}, 100)...),
	} {
		stdout, _ := expect(t, exitOK, "inspect", file.Write(t))
		contains(t, stdout, want)
	}
}

func TestInspectThousandsOfColumns(t *testing.T) {
	var file testfile.File
	var group testfile.RowGroup
	for i := range 2000 {
		file.Schema = append(file.Schema, testfile.Required("c"+strconv.Itoa(i), parquet.Types.Int32))
		group = append(group, testfile.Chunk{Pages: []testfile.Page{testfile.PlainPage[int32](1)}})
	}
	file.RowGroups = slices.Repeat([]testfile.RowGroup{group}, 10)
	path := file.Write(t)
	stdout, _ := expect(t, exitOK, "inspect", path)
	if contains(t, stdout, "and 1,970 more", "and 2 more"); strings.Count(stdout, "\n") > 130 {
		t.Errorf("too long:\n%s", stdout)
	}
	stdout, _ = expect(t, exitOK, "inspect", "--all", path)
	contains(t, stdout, "c1999")
}

func TestInspectADamagedHeader(t *testing.T) {
	page := testfile.PlainPage("x")
	page.Edit = func(header testfile.Struct) { header[testfile.HeaderStoredSize] = -1 }
	stdout, stderr := expect(t, exitFailure, "inspect", words("w", page).Write(t))
	contains(t, stdout, "Schema")
	contains(t, stderr, "[bad-page-header]")
}

func TestInspectEncryptedColumns(t *testing.T) {
	stdout, _ := expect(t, exitOK, "inspect", testenv.Shared(t, "corpus", "encrypted", "encrypt_columns_plaintext_footer.parquet.encrypted"))
	contains(t, stdout, `Decrypting and decompressing: "float_field", "double_field"`)
}
