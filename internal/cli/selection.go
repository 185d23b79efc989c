package cli

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/columns"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// selection holds the flags that choose columns and rows.
type selection struct {
	columns []string // or nil for all
	filters []pqgpu.ReadOption
	rows    pqgpu.ReadOption // or nil for all

	positions, fileNames string
	strict               bool
	chosen               []pqgpu.ReadOption // the columns, once they are checked
}

func rowFlags(flags *pflag.FlagSet) *selection {
	s := new(selection)
	flags.FuncP("where", "w", "read only the rows that pass `FILTER`, such as \"id > 5 and name is not null\"", s.addFilter)
	flags.Func("rows", "read only the rows `3,7,9` or FROM:TO, counted from 0 and before any filter; TO is left out", s.setRows)
	return s
}

func selectionFlags(flags *pflag.FlagSet) *selection {
	s := rowFlags(flags)
	flags.FuncP("columns", "c", "read only the fields `a,b`; a dotted path reaches into a struct, and with a type into a VARIANT: event.id::int64", s.addColumns)
	flags.BoolVar(&s.strict, "strict-variant-paths", false, "fail if a value at a path into a VARIANT has another type, where it would be null")
	flags.StringVar(&s.positions, "row-positions", "", "add a column `NAME` with each row's number in its file")
	flags.StringVar(&s.fileNames, "file-names", "", "add a column `NAME` with each row's file")
	return s
}

func (s *selection) setRows(text string) error {
	if s.rows != nil {
		return errors.New("give it once")
	}
	separator := ","
	if strings.Contains(text, ":") {
		separator = ":"
	}
	texts := strings.Split(text, separator)
	numbers := make([]int64, len(texts))
	for i := range texts {
		if err := atLeast(&numbers[i], 0)(strings.TrimSpace(texts[i])); err != nil || separator == ":" && len(texts) != 2 {
			return errors.New("give row numbers, as in 3,7,9, or a range, as in 100:200")
		}
	}
	if s.rows = pqgpu.WithRowIndices(numbers); separator == ":" {
		s.rows = pqgpu.WithRows(numbers[0], numbers[1])
	}
	return nil
}

func (s *selection) addFilter(text string) error {
	predicate, err := filter.Parse(text)
	s.filters = append(s.filters, pqgpu.WithFilter(predicate))
	return err
}

// addColumns reads a line of CSV, in which the comma of a decimal's type and the quotes within a path need none around them.
func (s *selection) addColumns(text string) error {
	line := csv.NewReader(strings.NewReader(text))
	line.LazyQuotes = strings.Contains(text, "::")
	names, err := line.Read()
	if errors.Is(err, io.EOF) {
		return errors.New("it needs a name")
	}
	for i, name := range names {
		if i > 0 && openDecimal.MatchString(names[i-1]) {
			s.columns[len(s.columns)-1] += "," + name
		} else {
			s.columns = append(s.columns, name)
		}
	}
	return err
}

var openDecimal = regexp.MustCompile(`(?i)::\s*decimal\s*\([^)]*$`)

func (s *selection) check() (err error) {
	if s.chosen, err = columns.Options(s.columns); err != nil {
		return usagef("%v", err)
	}
	return nil
}

// selected returns the flags as the library's options.
func (s *selection) selected() (options []pqgpu.ReadOption) {
	if options = slices.Clone(s.chosen); s.strict {
		options = append(options, pqgpu.WithStrictVariantPaths())
	}
	if s.rows != nil {
		options = append(options, s.rows)
	}
	if s.positions != "" || s.fileNames != "" {
		options = append(options, pqgpu.WithRowPositions(s.positions), pqgpu.WithFileNames(s.fileNames))
	}
	return append(options, s.filters...)
}
