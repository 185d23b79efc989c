package cli

import (
	"unicode/utf8"

	"github.com/pqgpu/parquet-gpu/internal/cli/render"
	"github.com/pqgpu/parquet-gpu/internal/cli/survey"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// The JSON of "pqgpu inspect" for one file. What is not known is null.
type (
	report struct {
		File      string           `json:"file"`
		Bytes     int64            `json:"bytes"`
		Rows      int64            `json:"rows"`
		Writer    string           `json:"writer"`
		Schema    []field          `json:"schema"`
		RowGroups []rowGroupReport `json:"row_groups"`
		Columns   []columnReport   `json:"columns"`
		Metadata  []pairReport     `json:"metadata"`
		OnHost    []string         `json:"on_host"`
		Advice    []string         `json:"advice"`
		Damage    *string          `json:"damage"` // which has left pages uncounted
	}
	pairReport struct {
		Key   string  `json:"key"`
		Value *string `json:"value,omitempty"`
		Bytes []byte  `json:"value_base64,omitempty"` // if it is not UTF-8
	}
	pagesReport struct {
		Pages        int64 `json:"pages"`
		Stored       int64 `json:"stored_bytes"`
		Decompressed int64 `json:"decompressed_bytes"`
		Largest      int64 `json:"largest_page_bytes"`
	}
	rowGroupReport struct {
		Rows int64 `json:"rows"`
		pagesReport
	}
	columnReport struct {
		Path      string   `json:"path"`
		Physical  string   `json:"physical_type"`
		Codecs    []string `json:"codecs"`
		Encodings []string `json:"encodings"`
		Encrypted bool     `json:"encrypted"`
		pagesReport
		Nulls *int64         `json:"nulls"`
		Min   *render.Scalar `json:"min"`
		Max   *render.Scalar `json:"max"`
	}
)

func fileReport(name string, file *pqgpu.File, f *survey.File) *report {
	r := &report{
		File: name, Bytes: f.Size, Rows: f.Rows, Writer: f.Writer, Schema: describe(file.Schema().Fields()),
		RowGroups: []rowGroupReport{}, Columns: []columnReport{}, Metadata: []pairReport{},
		OnHost: append([]string{}, f.HostWork()...), Advice: append([]string{}, f.Advice()...),
	}
	pages := func(t survey.Totals) pagesReport { return pagesReport{t.Pages, t.Stored, t.Decoded, t.LargestPage} }
	for _, group := range f.RowGroups {
		r.RowGroups = append(r.RowGroups, rowGroupReport{group.Rows, pages(group.Totals)})
	}
	for _, c := range f.Columns {
		column := columnReport{
			Path: c.Path, Physical: c.Physical.String(), Codecs: namesOf(c.Codecs, survey.CodecName), Encodings: namesOf(c.Encodings, survey.EncodingName),
			Encrypted: c.Encrypted, pagesReport: pages(c.Totals), Min: bound(c, c.Min), Max: bound(c, c.Max),
		}
		if c.Nulls >= 0 {
			column.Nulls = &c.Nulls
		}
		r.Columns = append(r.Columns, column)
	}
	for _, pair := range file.Metadata().KeyValueMetadata() {
		if utf8.ValidString(pair.GetValue()) {
			r.Metadata = append(r.Metadata, pairReport{Key: pair.Key, Value: pair.Value})
		} else {
			r.Metadata = append(r.Metadata, pairReport{Key: pair.Key, Bytes: []byte(*pair.Value)})
		}
	}
	if err := f.Damage(); err != nil {
		r.Damage = new(err.Error())
	}
	return r
}

func bound(c *survey.Column, value []byte) *render.Scalar {
	if value == nil {
		return nil
	}
	return &render.Scalar{Type: c.Type, Bytes: value}
}

func namesOf[T any](values []T, name func(T) string) []string {
	names := make([]string, len(values))
	for i, value := range values {
		names[i] = name(value)
	}
	return names
}
