package main

import (
	"github.com/spf13/pflag"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// selection holds the flags that choose columns and rows.
type selection struct {
	columns []string // or nil for all
	filters []pqgpu.ReadOption
}

func selectionFlags(flags *pflag.FlagSet) *selection {
	s := new(selection)
	flags.StringSliceVarP(&s.columns, "columns", "c", nil, "read only the fields `a,b`; a dotted path reaches into a struct")
	flags.FuncP("where", "w", "read only the rows that pass `FILTER`, such as \"id > 5 and name is not null\"", s.addFilter)
	return s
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
	return append(options, s.filters...)
}
