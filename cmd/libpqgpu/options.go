//go:build cgo && linux

package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// setters holds the options that pqgpu.h lists. After an error the scan is dropped.
var setters = map[string]func(s *scan, value string) error{
	"backend": func(s *scan, value string) error { return s.backend.UnmarshalText([]byte(value)) },
	"device": func(s *scan, value string) error {
		ordinal, err := number[int](value)
		return s.add(pqgpu.WithDevice(ordinal), err)
	},
	"row_groups": func(s *scan, value string) error {
		indices, err := numbers[int](value)
		return s.add(pqgpu.WithRowGroups(indices...), err)
	},
	"rows": setRows,
	"row_indices": func(s *scan, value string) error {
		indices, err := numbers[int64](value)
		return s.add(pqgpu.WithRowIndices(indices), err)
	},
	"limit": func(s *scan, value string) (err error) {
		s.limit, err = number[int64](value)
		return s.add(pqgpu.WithLimit(s.limit), err)
	},
	"offset": func(s *scan, value string) (err error) {
		s.offset, err = number[int64](value)
		return s.add(pqgpu.WithOffset(s.offset), err)
	},
	"shuffle_seed": func(s *scan, value string) (err error) {
		if s.seed, err = strconv.ParseUint(value, 10, 64); err != nil {
			return fmt.Errorf("%q is not a whole number, 0 or more", value)
		}
		return nil
	},
	"shuffle_window": func(s *scan, value string) (err error) {
		s.window, err = number[int64](value)
		return err
	},
	"drop_last": when(true, func(s *scan) { s.read = append(s.read, pqgpu.WithDropLast()) }),
	"monitor": func(s *scan, value string) error {
		id, err := number[int64](value)
		if err != nil {
			return err
		}
		monitor, err := monitorOf(id)
		return s.add(pqgpu.WithMonitor(monitor), err)
	},
	"shard": setShard,
	"path": func(s *scan, value string) error {
		s.paths, s.isList = append(s.paths, value), true
		return nil
	},
	"table_version": func(s *scan, value string) error {
		version, err := number[int64](value)
		s.opening = append(s.opening, pqgpu.WithTableVersion(version))
		return err
	},
	"max_requests": func(s *scan, value string) error {
		requests, err := number[int](value)
		s.opening = append(s.opening, pqgpu.WithMaxRequests(requests))
		return err
	},
	"where": func(s *scan, value string) error {
		predicate, err := filter.Parse(value)
		return s.add(pqgpu.WithFilter(predicate), err)
	},
	"row_positions": func(s *scan, value string) error { return s.add(pqgpu.WithRowPositions(value), nil) },
	"file_names":    func(s *scan, value string) error { return s.add(pqgpu.WithFileNames(value), nil) },
	"dictionary": func(s *scan, value string) error {
		s.dictionaries = append(s.dictionaries, value)
		return nil
	},
	"large_offsets":        when(true, func(s *scan) { s.read = append(s.read, pqgpu.WithLargeOffsets()) }),
	"string_views":         when(true, func(s *scan) { s.read = append(s.read, pqgpu.WithStringViews()) }),
	"int96_unit":           setInt96Unit,
	"statistics":           when(false, func(s *scan) { s.read = append(s.read, pqgpu.WithoutStatistics()) }),
	"calendar_rebase":      when(false, func(s *scan) { s.read = append(s.read, pqgpu.WithoutCalendarRebase()) }),
	"checksums":            when(false, func(s *scan) { s.read = append(s.read, pqgpu.WithoutChecksums()) }),
	"validate_utf8":        when(true, func(s *scan) { s.read = append(s.read, pqgpu.WithUTF8Validation()) }),
	"strict_variant_paths": when(true, func(s *scan) { s.read = append(s.read, pqgpu.WithStrictVariantPaths()) }),
	"batch_size": func(s *scan, value string) error {
		rows, err := number[int](value)
		return s.add(pqgpu.WithBatchSize(rows), err)
	},
	"memory_limit": func(s *scan, value string) error {
		bytes, err := number[int64](value)
		return s.add(pqgpu.WithMemoryLimit(bytes), err)
	},
	"cudf_types": when(true, func(s *scan) { s.export = append(s.export, arrowdev.WithCuDFTypes()) }),
}

func (s *scan) set(name, value string) error {
	if name != "dictionary" && name != "path" && slices.Contains(s.given, name) {
		return fmt.Errorf("option %q is given twice", name)
	}
	s.given = append(s.given, name)
	return set(setters, s, name, value)
}

func set[T any](setters map[string]func(*T, string) error, target *T, name, value string) error {
	setter, known := setters[name]
	if !known {
		return fmt.Errorf("unknown option %q: use %s", name, strings.Join(slices.Sorted(maps.Keys(setters)), ", "))
	}
	if err := setter(target, value); err != nil {
		return fmt.Errorf("option %q: %w", name, err)
	}
	return nil
}

func (s *scan) add(option pqgpu.ReadOption, err error) error {
	s.read = append(s.read, option)
	return err
}

// when returns the setter of a Boolean option, given the value that is not its default.
func when[T any](active bool, apply func(*T)) func(*T, string) error {
	return func(s *T, value string) error {
		if value != "true" && value != "false" {
			return fmt.Errorf("%q is neither true nor false", value)
		}
		if value == strconv.FormatBool(active) {
			apply(s)
		}
		return nil
	}
}

func number[T int | int64](text string) (T, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 || int64(T(n)) != n {
		return 0, fmt.Errorf("%q is not a whole number, 0 or more", text)
	}
	return T(n), nil
}

// numbers reads a list, which may be empty.
func numbers[T int | int64](list string) (all []T, _ error) {
	if list == "" {
		return nil, nil
	}
	for text := range strings.SplitSeq(list, ",") {
		n, err := number[T](text)
		if err != nil {
			return nil, err
		}
		all = append(all, n)
	}
	return all, nil
}

func setRows(s *scan, value string) error {
	first, end, _ := strings.Cut(value, ":")
	from, fromErr := number[int64](first)
	to, toErr := number[int64](end)
	if errors.Join(fromErr, toErr) != nil {
		return fmt.Errorf("%q is not FROM:TO", value)
	}
	return s.add(pqgpu.WithRows(from, to), nil)
}

func setShard(s *scan, value string) error {
	first, second, _ := strings.Cut(value, "/")
	rank, rankErr := number[int](first)
	worldSize, sizeErr := number[int](second)
	if errors.Join(rankErr, sizeErr) != nil {
		return fmt.Errorf("%q is not RANK/WORLD_SIZE", value)
	}
	return s.add(pqgpu.WithShard(rank, worldSize), nil)
}

func setInt96Unit(s *scan, value string) error {
	for _, unit := range arrow.TimeUnitValues {
		if unit.String() == value {
			return s.add(pqgpu.WithInt96Unit(unit), nil)
		}
	}
	return fmt.Errorf("%q is not s, ms, us or ns", value)
}
