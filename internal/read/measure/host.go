package measure

import (
	"hash/crc32"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/alp"
	"github.com/pqgpu/parquet-gpu/internal/format/hostcodec"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/pages"
)

// openOnHost decrypts and decompresses the pages whose chunks are on the host,
// and sends each to the device as soon as it is done.
func openOnHost(q backend.Queue, all []draft, stats *plan.Stats) error {
	var onHost []*draft
	for i, device := 0, q.Device(); i < len(all); i++ {
		p := &all[i]
		if !p.Chunk.OnHost(device) {
			continue
		}
		onHost = append(onHost, p)
		if device.IsGPU() && p.Chunk.Decryptor != nil {
			stats.HostDecrypted.Add(1)
		}
		if device.IsGPU() && p.isCompressed() {
			stats.HostDecompressed.Add(1)
		}
	}
	return parallel.For(len(onHost), func(i int) error {
		p := onHost[i]
		return q.Fill(p.decompressed, int(p.DecodedSize), func(body []byte) error {
			if code, detail := p.open(body); code != pages.OK {
				p.state.Code, p.Err = code, p.Corrupt(code, detail)
			}
			return nil
		})
	})
}

// open fills body with the page's levels and values.
func (p *draft) open(body []byte) (code pages.Code, detail string) {
	var stored []byte
	for _, e := range p.parts() {
		if data := e.Data.Slice(int(e.Size)); p.start == nil {
			stored = data
		} else {
			stored = append(slices.Grow(stored, int(p.StoredSize)-len(stored)), data...)
		}
	}
	if p.HasChecksum && crc32.ChecksumIEEE(stored) != p.Checksum {
		return pages.ChecksumMismatch, ""
	}
	if p.Chunk.Decryptor != nil {
		var err error
		if stored, err = p.Chunk.Decryptor.Body(stored, int(p.Ordinal)); err != nil {
			return pages.DecryptionFailed, err.Error()
		}
	}
	if p.Chunk.Codec == compress.Codecs.Uncompressed || !p.Compressed {
		if len(stored) != len(body) {
			return pages.BadCompression, ""
		}
		copy(body, stored)
		return pages.OK, ""
	}
	levels := int(p.levelsSize())
	if levels > len(stored) || hostcodec.Decompress(p.Chunk.Codec, body[levels:], stored[levels:]) != nil {
		return pages.BadCompression, ""
	}
	copy(body, stored[:levels])
	return pages.OK, ""
}

// decodeOnHost turns ALP pages into PLAIN ones.
// Where their values start is known only now, so they come back from the device.
func decodeOnHost(q backend.Queue, all []draft, stats *plan.Stats) error {
	var encoded []*Page
	var data [][]byte
	for i := range all {
		if p := all[i].Page; p.Err == nil && p.Encoding == alp.Encoding && p.state.Values > 0 {
			encoded, data = append(encoded, p), append(data, backend.Read(q, p.state.Data, int(p.state.Size)))
		}
	}
	if len(encoded) == 0 {
		return nil
	}
	if q.Device().IsGPU() {
		stats.HostDecoded.Add(int64(len(encoded)))
	}
	if err := q.Wait(); err != nil {
		return err
	}
	err := parallel.For(len(encoded), func(i int) error {
		p := encoded[i]
		width, count := p.Chunk.Leaf.Width, int(p.state.Values)
		return q.Fill(p.plain, width*count, func(plain []byte) error {
			if code := alp.Decode(plain, data[i], width, count); code != pages.OK {
				p.Err = p.Corrupt(code, "")
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	return q.Wait()
}
