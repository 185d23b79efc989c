package unshred

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/format/variant"
)

// dictionary is one metadata value, with the numbers that it gives to the names of shredded fields.
type dictionary struct {
	variant.Metadata
	encoded []byte
	entry   int
	ids     []int32 // 1 more than that of each name, or 0 if it has none
}

// dictionaries keeps those of some of a column's distinct metadata values. Most columns have few.
type dictionaries struct {
	entries *array.Binary
	kept    [1024]*dictionary
}

func (all *dictionaries) of(entry int, names map[string]int) (*dictionary, error) {
	const mostIDs = 1 << 18
	place := &all.kept[entry%min(mostIDs/(len(names)+1)+1, len(all.kept))]
	if *place == nil {
		*place = &dictionary{ids: make([]int32, len(names))}
	} else if (*place).entry == entry {
		return *place, nil
	}
	d := *place
	d.entry, d.encoded = entry, all.entries.Value(entry)
	var ok bool
	d.Metadata, ok = variant.ParseMetadata(d.encoded)
	clear(d.ids)
	for id := 0; ok && id < d.Len(); id++ {
		var key []byte
		key, ok = d.Key(id)
		if name, shredded := names[string(key)]; shredded {
			d.ids[name] = int32(id + 1)
		}
	}
	if !ok {
		return nil, errors.New("its metadata is cut short, or not of version 1")
	}
	return d, nil
}

// id returns the number of a name. The metadata should have all that its value uses, and gains one that it lacks.
func (d *dictionary) id(name int, key []byte) int {
	if d.ids[name] == 0 {
		keys := make([][]byte, d.Len(), d.Len()+1)
		for id := range keys {
			keys[id], _ = d.Key(id)
		}
		d.encoded, d.ids[name] = variant.AppendMetadata(nil, append(keys, key)), int32(len(keys)+1)
		d.Metadata, _ = variant.ParseMetadata(d.encoded)
	}
	return int(d.ids[name] - 1)
}
