package cli

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// selection holds the flags that choose columns and rows.
type selection struct {
	columns []string // or nil for all
	filters []pqgpu.ReadOption
	rows    pqgpu.ReadOption // or nil for all

	positions, fileNames string
}

func rowFlags(flags *pflag.FlagSet) *selection {
	s := new(selection)
	flags.FuncP("where", "w", "read only the rows that pass `FILTER`, such as \"id > 5 and name is not null\"", s.addFilter)
	flags.Func("rows", "read only the rows `3,7,9` or FROM:TO, counted from 0 and before any filter; TO is left out", s.setRows)
	return s
}

func selectionFlags(flags *pflag.FlagSet) *selection {
	s := rowFlags(flags)
	flags.StringSliceVarP(&s.columns, "columns", "c", nil, "read only the fields `a,b`; a dotted path reaches into a struct")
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

func (s *selection) check() error {
	if s.columns != nil && len(s.columns) == 0 {
		return usagef("--columns needs a name")
	}
	return nil
}

// selected returns the flags as the library's options.
func (s *selection) selected() (options []pqgpu.ReadOption) {
	if s.columns != nil {
		options = append(options, pqgpu.WithColumns(s.columns...))
	}
	if s.rows != nil {
		options = append(options, s.rows)
	}
	if s.positions != "" || s.fileNames != "" {
		options = append(options, pqgpu.WithRowPositions(s.positions), pqgpu.WithFileNames(s.fileNames))
	}
	return append(options, s.filters...)
}
