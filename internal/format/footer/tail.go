package footer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"unicode"

	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/host/noteof"
	"github.com/pqgpu/parquet-gpu/pages"
)

// A file is laid out as
//
//	magic | column chunks | footer | footer's length (4 bytes) | magic
const (
	plainMagic     = "PAR1"
	encryptedMagic = "PARE" // the footer is encrypted
	magicSize      = 4
	trailerSize    = 4 + magicSize

	tailSize = 64 << 10 // read at once, in the hope that it holds the footer
	headSize = 512      // read to say what a file is, if it does not end as Parquet does
)

// rawFooter is a footer as it is stored.
type rawFooter struct {
	data      []byte
	offset    int64
	encrypted bool
}

func readTail(r io.ReaderAt, size, most, guess int64) (rawFooter, error) {
	if size < 0 {
		return rawFooter{}, fmt.Errorf("the file's size is given as %d", size)
	}
	if size == 0 {
		return rawFooter{}, corrupt(nowhere, pages.NotParquet, "the file is empty")
	}
	tail := make([]byte, min(size, guess))
	if err := readFull(r, tail, size-int64(len(tail))); err != nil {
		return rawFooter{}, err
	}
	if size < magicSize+trailerSize || !IsMagic(tail[len(tail)-magicSize:]) {
		return rawFooter{}, diagnose(r, size)
	}
	tail, trailer := tail[:len(tail)-trailerSize], tail[len(tail)-trailerSize:]
	length := int64(binary.LittleEndian.Uint32(trailer))
	raw := rawFooter{offset: size - trailerSize - length, encrypted: string(trailer[4:]) == encryptedMagic}
	switch most = min(most, math.MaxInt32); {
	case raw.offset < magicSize:
		return rawFooter{}, corrupt(pages.At(size-trailerSize), pages.BadFooter,
			"it claims %d bytes of a file of %d", length, size)
	case length > most:
		return rawFooter{}, limit.Exceeded(nowhere, limit.FooterSize, "the footer has %d bytes, over the limit of %d", length, most)
	}
	missing := int(length) - len(tail)
	if missing <= 0 {
		raw.data = tail[-missing:]
		return raw, nil
	}
	raw.data = make([]byte, length)
	copy(raw.data[missing:], tail)
	return raw, readFull(r, raw.data[:missing], raw.offset)
}

func readFull(r io.ReaderAt, p []byte, offset int64) error {
	n, err := r.ReadAt(p, offset)
	if n == len(p) && (err == nil || errors.Is(err, io.EOF)) {
		return nil
	}
	if err == nil || err == io.EOF { // One that is wrapped has more to say.
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("reading %d bytes at offset %d: %w", len(p), offset, noteof.Error(err))
}

// IsMagic reports whether four bytes are those that a Parquet file starts and ends with.
func IsMagic(b []byte) bool { return string(b) == plainMagic || string(b) == encryptedMagic }

// diagnose returns the error for a file that does not end as Parquet does.
func diagnose(r io.ReaderAt, size int64) error {
	head := make([]byte, min(size, headSize))
	if err := readFull(r, head, 0); err != nil {
		return err
	}
	start := head[:min(len(head), magicSize)]
	if IsMagic(start) || bytes.HasPrefix([]byte(plainMagic), start) {
		return corrupt(pages.At(size), pages.FileTruncated,
			"it starts as Parquet but has no footer; its writer or its download may not have finished")
	}
	if format := identify(head); format != "" {
		return corrupt(nowhere, pages.NotParquet, "it looks like %s", format)
	}
	return corrupt(nowhere, pages.NotParquet, "it neither starts nor ends with %q", plainMagic)
}

var signatures = []struct{ prefix, format string }{
	{"\x1f\x8b", "a gzip file"},
	{"\x28\xb5\x2f\xfd", "a zstd file"},
	{"PK\x03\x04", "a zip archive"},
	{"PK\x05\x06", "a zip archive"},
	{"ARROW1", "an Arrow IPC (Feather) file"},
	{"\xff\xff\xff\xff", "an Arrow IPC stream"},
	{"Obj\x01", "an Avro file"},
	{"\xff\xfe", "UTF-16 text"},
	{"version https://git-lfs", "a Git LFS pointer"},
}

// identify names the format of a file from its first bytes, or returns "".
func identify(head []byte) string {
	for _, s := range signatures {
		if bytes.HasPrefix(head, []byte(s.prefix)) {
			return s.format
		}
	}
	if bytes.ContainsFunc(head, func(r rune) bool { return r < ' ' && !unicode.IsSpace(r) }) {
		return ""
	}
	line, _, _ := bytes.Cut(bytes.TrimLeft(head, "\ufeff \t\r\n"), []byte("\n"))
	switch {
	case bytes.IndexAny(line, "{[") == 0:
		return "JSON text"
	case bytes.HasPrefix(line, []byte("<")):
		return "HTML or XML text"
	case bytes.ContainsAny(line, ",;\t|"):
		return "CSV text"
	}
	return "text"
}
