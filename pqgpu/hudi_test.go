package pqgpu_test

import (
	"strings"
	"testing"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestAHudiTablesFolderGivesItsRowsOrIsRefused(t *testing.T) {
	// A and B stand for file ids, and T1 to T3 for instants.
	spell := strings.NewReplacer("A", "0a1b2c3d-0000-4000-8000-00000000000a-0", "B", "0a1b2c3d-0000-4000-8000-00000000000b-0",
		"T1", "20250101000000000", "T2", "20250102000000000", "T3", "20250103000000000").Replace
	type files = map[string]string
	second := string(ids(2, 3))
	for name, c := range map[string]struct {
		more files  // beside a base file of A at T1, and one of B at T2
		want string // rows, or words of the error
	}{
		"inserted into":          {files{".hoodie/T2.commit.requested": "", ".hoodie/T2.inflight": "", ".hoodie/T2.commit": "{}"}, "[0,1]"},
		"updated":                {files{"k=1/A_1-2-3_T3.parquet": second}, "are versions of the same rows"},
		"a write tried twice":    {files{"k=1/A_0-1-3_T1.parquet": second}, "are versions of the same rows"},
		"an update in flight":    {files{"k=1/A_1-2-3_T3.parquet": second, ".hoodie/T3.inflight": ""}, "[0,1]"},
		"an insert in flight":    {files{".hoodie/timeline/T2.commit.requested": ""}, "[0]"},
		"a completed insert":     {files{".hoodie/timeline/T2.commit.requested": "", ".hoodie/timeline/T2_T3.commit": ""}, "[0,1]"},
		"nothing completed":      {files{".hoodie/T1.inflight": "", ".hoodie/T2.inflight": ""}, "has not completed"},
		"overwritten":            {files{".hoodie/T2.replacecommit": `{"written":["B"],"replaced":["A"]}`}, "replaced the file t/k=1/A_"},
		"overwritten, in Avro":   {files{".hoodie/timeline/T2_T3.replacecommit": "Obj\x01\x4cB\x00\x02\x4cA\x00"}, "replaced the file t/k=1/A_"},
		"overwritten, cleaned":   {files{".hoodie/T2.replacecommit": `{"written":["B"],"replaced":[]}`}, "[0,1]"},
		"clustering is planned":  {files{".hoodie/T3.replacecommit.requested": "A B"}, "[0,1]"},
		"a log of a base file":   {files{"k=2/.B_T2.log.1_0-1-2": "x"}, "log file t/k=2/.B_T2.log.1_0-1-2"},
		"a later log":            {files{"k=2/.B_T3.log.1_0-1-2": "x"}, "log file t/k=2/.B_T3"},
		"a log with no base":     {files{"k=2/.A_T1.log.1_0-1-2": "x"}, "log file t/k=2/.A_T1"},
		"a compacted log":        {files{"k=2/.B_T1.log.1_0-1-2": "x"}, "[0,1]"},
		"a record of changes":    {files{"k=2/.B_T2.log.1_0-1-2.cdc": "x"}, "[0,1]"},
		"a native log":           {files{"k=2/B_0-1-2_T3_1.deletes.parquet": second}, "log file t/k=2/B_0-1-2_T3_1"},
		"a native log in flight": {files{"k=2/B_0-1-2_T3_1.log.parquet": second, ".hoodie/timeline/T3.deltacommit.inflight": ""}, "[0,1]"},
		"the table's own index":  {files{".hoodie/metadata/files/.B_T3.log.1_0-1-2": "x", ".hoodie/metadata/.hoodie/T1.inflight": ""}, "[0,1]"},
	} {
		objects := map[string][]byte{
			"t/.hoodie/hoodie.properties": {}, spell("t/k=1/A_0-1-2_T1.parquet"): ids(0, 1), spell("t/k=2/B_0-1-2_T2.parquet"): ids(1, 2),
		}
		for file, content := range c.more {
			if content != second {
				content = spell(content)
			}
			objects[spell("t/"+file)] = []byte(content)
		}
		rig{T: t, backend: pqgpu.CPU}.run(name, func(t rig) {
			for _, store := range bothStores(objects) {
				for _, path := range all("t", ".", "t*", "t/k=*") {
					t.givesOrRefuses(store, path, spell(c.want), "t/ is a Hudi table", "t/**/*.parquet")
				}
				if name == "updated" {
					t.givesOrRefuses(store, "t/k=2", "[1]")
					t.givesOrRefuses(store, "t/**/*.parquet", "[0,2,1]")
				}
			}
			if delete(objects, "t/.hoodie/hoodie.properties"); name == "updated" { // Files that were copied out of a table.
				t.givesOrRefuses(&bucket{objects: objects}, "t", "[0,2,1]")
			}
		})
	}
}
