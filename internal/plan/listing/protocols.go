package listing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/plan/deltalog"
)

// A protocol is a way to say which of a folder's files and rows count.
type protocol struct {
	table  string                 // what messages call a folder of it
	marker string                 // a folder at the top of each table
	proof  *regexp.Regexp         // if other folders have that name too, the name of a file in it
	holds  func(path string) bool // reports whether rows may lie at a path from a table's root

	// A protocol is followed, which gives the selected part of a table in place of some files that
	// were found in it. Or else it is refused, with advice.
	follow func(l *lister, ctx context.Context, t *table, s selection) (Listing, error)
	advice string
}

// protocols has the first say where a folder has the markers of several, as with Delta's UniForm.
var protocols = []*protocol{
	delta,
	{table: "the output of a Spark stream", marker: sparkLogFolder, holds: inPartitions, follow: (*lister).followSpark},
	{
		table: "an Iceberg table", marker: "metadata/", proof: regexp.MustCompile(`^v?\d[^/]*\.metadata\.json(\.gz)?$`),
		holds: anywhere, advice: "read it with the Go module pqiceberg",
	},
	hudi,
}

var (
	delta    = &protocol{table: "a Delta table", marker: deltalog.Folder, holds: anywhere, follow: (*lister).followDelta}
	hudi     = &protocol{table: "a Hudi table", marker: ".hoodie/", holds: anywhere, advice: "have Hudi list its files for pqgpu.OpenFiles"}
	hiveACID = &protocol{table: "a Hive ACID table", advice: "have Hive export its rows"}
)

// hudiPartitionMarker starts the name of a file in each partition of a Hudi table.
const hudiPartitionMarker = ".hoodie_partition_metadata"

// acidFolder matches one that Hive names for a range of transactions. Numbers of eight digits
// may be dates, so those count only with that of a statement after them.
var acidFolder = regexp.MustCompile(`(^|/)(base_\d{7}|(delete_)?delta_(\d{7}_\d{7}|\d{7,}_\d{7,}_\d{4}))(_v\d+)?/`)

func anywhere(string) bool { return true }

// inPartitions reports whether a path in a table has no folders but those named key=value.
func inPartitions(name string) bool {
	folder, _ := path.Split(name)
	return len(trailingPartitions(folder)) == strings.Count(folder, "/")
}

// rootOf returns the folder of the table whose marker a name is, or lies in.
func (p *protocol) rootOf(name string) (root string, ok bool) {
	at := strings.LastIndex(name, p.marker)
	if at < 0 || at > 0 && name[at-1] != '/' || p.proof != nil && !p.proof.MatchString(name[at+len(p.marker):]) {
		return "", false
	}
	return name[:at], true
}

// RefusedError reports a folder whose files are not simply its rows.
type RefusedError struct {
	Folder string // that was asked for
	table  string
	root   string
	advice string
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("%s is %s, and pqgpu does not follow its log: %s. The glob %s reads the files regardless, "+
		"and may then repeat rows that were updated, and give rows that were deleted or never committed",
		cmp.Or(e.root, "./"), e.table, e.advice, Glob(e.Folder))
}

// Unwrap makes the error match errors.ErrUnsupported.
func (e *RefusedError) Unwrap() error { return errors.ErrUnsupported }

// logError reports a log that cannot be followed.
type logError struct {
	root, table string
	err         error
}

func (e *logError) Error() string {
	return fmt.Sprintf("%s is %s, and %v", cmp.Or(e.root, "./"), e.table, e.err)
}
func (e *logError) Unwrap() error { return e.err }

// isRefusal reports whether an error is about a table that is there, and not about the listing.
func isRefusal(err error) bool {
	return errors.As(err, new(*RefusedError)) || errors.As(err, new(*logError))
}
