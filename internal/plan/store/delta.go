package store

import (
	"context"
	"path"
	"strings"
)

const deltaLogFolder = "_delta_log/"

// DeltaLog is the files below a Delta table's _delta_log, in the order of their names.
type DeltaLog struct {
	Table string // its folder, which is "" or ends with a slash
	Files []Object
	Whole bool // all of that folder was listed
}

// tableOfLog returns the folder of the table in whose log a name lies.
func tableOfLog(name string) (table string, ok bool) {
	table, _, ok = strings.Cut("/"+name, "/"+deltaLogFolder)
	return (table + "/")[1:], ok
}

// deltaLogs holds logs by the folders of their tables.
type deltaLogs map[string]*DeltaLog

func (logs deltaLogs) add(sorted []Object, whole func(table string) bool) {
	for _, object := range sorted {
		if table, ok := tableOfLog(object.Name); ok && path.Ext(object.Name) != ".crc" {
			if logs[table] == nil {
				logs[table] = &DeltaLog{Table: table, Whole: whole(table)}
			}
			logs[table].Files = append(logs[table].Files, object)
		}
	}
}

// addAbove looks for the log of a table of which only some partitions were listed: those
// below a folder whose names have some start.
func (logs deltaLogs) addAbove(ctx context.Context, s Store, folder, start string) error {
	table := folder
	for range trailingPartitions(folder) {
		table, _ = path.Split(strings.TrimRight(table, "/"))
	}
	if table == folder && start == "" {
		return nil
	}
	objects, err := Metadata(ctx, s, table+deltaLogFolder, func(string, bool) bool { return true })
	logs.add(objects, func(string) bool { return false })
	return err
}

// around returns the log of the innermost table that holds a file, or nil.
func (logs deltaLogs) around(name string) *DeltaLog {
	for len(logs) > 0 && name != "" {
		if name, _ = path.Split(strings.TrimSuffix(name, "/")); logs[name] != nil {
			return logs[name]
		}
	}
	return nil
}
