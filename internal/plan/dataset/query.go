package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// Query is what a read selects.
type Query struct {
	Schema schema.Options
	Given  Given
	// Choose, unless it is nil, is shown all fields, and told whether Schema names columns already.
	// It may be asked again if it fails, with the fields of more files.
	Choose    func(all *arrow.Schema, named bool) (Choice, error)
	Chooser   any                                                     // is the same for queries whose Choose does the same
	RowGroups []int                                                   // counted through all files, or nil for all
	From, To  int64                                                   // rows of those, before any filter or deletion
	Indices   []int64                                                 // likewise, or nil for all
	Deleted   func(ctx context.Context, file string) ([]int64, error) // or nil
	Filters   []filter.Predicate

	Seed          *uint64 // that shuffles the row groups or the rows, or nil
	Window        *int64  // the most rows that are shuffled together, or nil if row groups are
	Multiple      int64   // the rows of all shards are cut to the same multiple of this, unless it is 0
	Shard, Shards int64   // which part of the rows to read, of how many
	Offset, Limit int64   // in the rows that pass

	Positions, FileNames string // the names of the columns that the read generates, or ""

	Paths       []predicate.PathColumn // which it generates too
	StrictPaths bool

	Stats *plan.Stats // where the read is to count its work, or nil

	NoStatistics bool // nothing is skipped by what a file says of its values
	Views        bool // all strings and binaries of the batches are views
}

// Choice is the columns that a Go type takes.
type Choice struct {
	Columns []string
	// Counted is those whose unit of time must be the dataset's, whichever files the filter leaves.
	Counted []string
}

// Given is a caller's own schema, and how files are read to it.
type Given struct {
	Schema     *arrow.Schema // or nil to take the files' own
	IgnoreCase bool
	Names      map[int][]string
	Defaults   map[string]string // as text, by dotted path
}

// Everything is the query of a read with no options.
func Everything() Query {
	return Query{Schema: schema.Options{Int96Unit: arrow.Nanosecond}, To: math.MaxInt64, Shards: 1, Limit: math.MaxInt64}
}

// selectsAll reports whether a query leaves columns, types and rows as Everything does.
func (q *Query) selectsAll() bool {
	g := &q.Given
	return q.Schema.AreDefault() && g.Schema == nil && !g.IgnoreCase && g.Names == nil && g.Defaults == nil &&
		q.Choose == nil && q.Positions == "" && q.FileNames == "" && q.Paths == nil && !q.StrictPaths && !q.Views &&
		!q.countsRows() && q.Deleted == nil && q.Filters == nil &&
		q.Seed == nil && q.Multiple == 0 && q.Shard == 0 && q.Shards == 1 && q.Offset == 0 && q.Limit == plan.All
}

// checked returns a copy of a query that is sound, with the Matching of any given schema.
func (q Query) checked() (_ *Query, err error) {
	for _, unit := range append(slices.Sorted(maps.Values(q.Schema.Int96Units)), q.Schema.Int96Unit) {
		if unit < arrow.Second || unit > arrow.Nanosecond {
			return nil, fmt.Errorf("%d is not a time unit", int(unit))
		}
	}
	if err := q.checkPaths(); err != nil {
		return nil, err
	}
	switch g := q.Given; {
	case q.From < 0 || q.To < q.From:
		err = fmt.Errorf("rows [%d, %d) are not a range", q.From, q.To)
	case q.Limit < 0:
		err = fmt.Errorf("the limit is %d, and must not be negative", q.Limit)
	case q.Offset < 0:
		err = fmt.Errorf("the offset is %d, and must not be negative", q.Offset)
	case q.Window != nil && *q.Window < 1:
		err = fmt.Errorf("the shuffle window has %d rows, and must have some", *q.Window)
	case q.Shard < 0 || q.Shard >= q.Shards:
		err = fmt.Errorf("there is no shard of rank %d in a world of %d: ranks count from 0", q.Shard, q.Shards)
	case q.Positions != "" && q.Positions == q.FileNames:
		err = fmt.Errorf("row positions and file names are both called %q", q.Positions)
	case g.Schema != nil:
		q.Schema.Matching, err = g.matching()
	case g.IgnoreCase || g.Names != nil || g.Defaults != nil:
		err = errors.New("defaults, name mappings and names without case need pqgpu.WithSchema")
	}
	return &q, err
}

func (g *Given) matching() (*schema.Matching, error) {
	m, types := &schema.Matching{IgnoreCase: g.IgnoreCase, Names: g.Names}, map[string]arrow.DataType{}
	err := m.Check(g.Schema.Fields(), func(path string, f arrow.Field) { types[path] = f.Type })
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(g.Defaults)) {
		if types[path] == nil {
			_, err := schema.Project(g.Schema, schema.Options{Columns: []string{path}})
			return nil, cmp.Or(err, fmt.Errorf("column %q is nested, and so can have no default but null", path))
		}
		if _, err := g.defaultOf(path, types[path]); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (g *Given) defaultOf(path string, t arrow.DataType) (value []byte, err error) {
	if text, ok := g.Defaults[path]; ok {
		if value, err = predicate.ParseValue(text, t); err != nil {
			err = fmt.Errorf("the default of column %q: %w", path, err)
		}
	}
	return value, err
}

// choose has the query name its columns, if it is yet to, from among all that files store or a schema declares.
func (q *Query) choose(all *arrow.Schema) (choice Choice, err error) {
	if q.Choose == nil {
		return choice, nil
	}
	named := q.Schema.Columns != nil
	if choice, err = q.Choose(q.withGenerated(all), named); err == nil && !named {
		q.Schema.Columns = choice.Columns
	}
	return choice, err
}

// withoutWideInt96 has some columns read INT96 in the query's unit, and so merge as they do in records.
func (q *Query) withoutWideInt96(paths []string) {
	units := map[string]arrow.TimeUnit{}
	for _, path := range paths {
		units[path] = q.Schema.Int96Unit
	}
	maps.Copy(units, q.Schema.Int96Units)
	q.Schema.Int96Units = units
}

func (q *Query) filter() filter.Predicate { return filter.And(q.Filters...) }

// batches returns the schema of the batches, given that of the selected fields.
func (q *Query) batches(output *arrow.Schema) *arrow.Schema {
	if q.Views {
		return q.withPathTypes(schema.WithViews(output))
	}
	return output
}

// generates reports whether a name is that of a column which no file has.
func (q *Query) generates(name string) bool {
	return name != "" && (name == q.Positions || name == q.FileNames || q.pathIndex(name) >= 0)
}

func (q *Query) stored(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), q.generates)
}

// schemas returns the selected fields, and those together with the filter's. They are the same
// schema if the filter needs no more. Build is not asked for the generated columns.
func (q *Query) schemas(build func(schema.Options) (*arrow.Schema, error)) (output, decoded *arrow.Schema, err error) {
	options := q.Schema
	options.Columns, options.Dictionaries = q.stored(options.Columns), q.stored(options.Dictionaries)
	for _, f := range q.generated()[len(q.Paths):] {
		if _, err := build(schema.Options{Columns: []string{f.Name}}); !errors.As(err, new(*schema.UnknownError)) {
			return nil, nil, cmp.Or(err, fmt.Errorf("there is a column %q already: give the row positions or file names another name", f.Name))
		}
	}
	if output, err = build(options); err != nil {
		return nil, nil, err
	}
	output = q.withGenerated(output)
	if options.Also = q.pathRoots(); options.Also != nil {
		if _, err := build(options); err != nil {
			return nil, nil, err
		}
	}
	if options.Also = append(options.Also, q.stored(predicate.Columns(q.filter()))...); options.Columns == nil || len(options.Also) == 0 {
		return output, output, nil
	}
	if decoded, err = build(options); err != nil {
		return nil, nil, inFilter(err)
	}
	return output, q.withGenerated(decoded), nil
}

// inFilter blames the filter for a name that is unknown.
func inFilter(err error) error {
	if unknown, ok := errors.AsType[*schema.UnknownError](err); ok {
		return &filter.Error{Column: unknown.Name, Err: err}
	}
	return err
}

func (q *Query) generated() []arrow.Field {
	return append(q.pathFields(), slices.DeleteFunc([]arrow.Field{
		{Name: q.Positions, Type: arrow.PrimitiveTypes.Int64},
		{Name: q.FileNames, Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}},
	}, func(f arrow.Field) bool { return f.Name == "" })...)
}

// withGenerated adds the generated columns where they are selected by name, or else at the end.
func (q *Query) withGenerated(s *arrow.Schema) *arrow.Schema {
	if q.Positions == "" && q.FileNames == "" && q.Paths == nil {
		return s
	}
	fields, names := s.Fields(), q.Schema.Columns
	for _, f := range q.generated() {
		at := len(fields)
		if named := slices.Index(names, f.Name); named >= 0 {
			selects := func(name string) bool {
				return name == fields[at-1].Name || !q.generates(name) && strings.HasPrefix(name, fields[at-1].Name+".")
			}
			for at > 0 && !slices.ContainsFunc(names[:named], selects) {
				at--
			}
		}
		fields = slices.Insert(fields, at, f)
	}
	return arrow.NewSchema(fields, new(s.Metadata()))
}
