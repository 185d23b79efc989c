package listing

import (
	"context"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// unfinished matches the names that Hadoop, Flume, browsers and copying tools give to a file
// until they have written it.
var unfinished = regexp.MustCompile(`(?i)\._COPYING_$|\.(parquet|parq|pq)\.(tmp|temp|part|partial|filepart|inprogress|crdownload|download)$`)

// isHidden follows Hadoop and Spark, for which "_key=value" is still a partition. A partition's value may end like the
// name of an unfinished file.
func isHidden(segment string, isFolder bool) bool {
	hasKey := strings.Contains(segment, "=")
	if strings.HasPrefix(segment, ".") || strings.HasPrefix(segment, "_") && !hasKey {
		return true
	}
	extension := path.Ext(segment)
	return extension != "" && extension != ".parquet" && (!isFolder || !hasKey) && unfinished.MatchString(segment)
}

// otherKinds matches the extensions of cards and their pictures, and of code, settings and checksums.
var otherKinds = regexp.MustCompile(`(?i)\.(md|markdown|rst|adoc|html?|pdf|bib|cff|png|jpe?g|gif|svg|webp|` +
	`py|ipynb|sh|sql|ya?ml|toml|ini|cfg|lock|avsc|proto|crc|md5|sha1|sha256|sha512|checksum)$`)

// describesData matches the other files that tell people or programs about the data beside them. It must
// match no name that rows in another format are likely to have, since those would be lost unseen.
var describesData = regexp.MustCompile(`(?i)` + strings.Join([]string{
	`^(readme|licen[cs]e|copying|notice|authors|citation|changelog|changes|data(set)?_?card|requirements|(md5|sha\d+|check)sums?)([-_][\w.-]+\.txt|\.txt)?$`,
	`^(readme|licen[cs]e)([-_.][a-z]{2}|-[a-z]+|[-.](apache|mit|bsd|gpl|cc|\d)[\w.-]*)$`,
	`manifest$|\.metadata$|(^|-)manifest\.csv$|(^|[-.])manifest(-summary|-files)?\.(jsonl?|txt)$`, // of Redshift's, Athena's and DynamoDB's exports
	`(^|^dataset[-_]|\.)(infos?|meta|metadata|schema|config|croissant|datapackage|stats|statistics|summary|card)\.json$`,
	`^(state|dataset_dict|export_(tables_)?info_.*)\.json$`, // of Hugging Face's datasets, and of RDS's exports
}, "|"))

// withoutDescriptions drops the files that describe the data. A Parquet file may have any name, such
// as "authors", so one that has such a name is known by its first bytes.
func (l *lister) withoutDescriptions(ctx context.Context, files []File) ([]File, error) {
	var doubtful []*File
	for i := range files {
		if name := path.Base(files[i].Name); path.Ext(name) != ".parquet" && describesData.MatchString(name) {
			doubtful = append(doubtful, &files[i])
		}
	}
	err := parallel.Waiting(ctx, len(doubtful), store.Requests, func(ctx context.Context, i int) error {
		f := doubtful[i]
		magic := make([]byte, min(f.Size, 4))
		if err := l.store.ReadRange(ctx, f.Object, magic, 0); err != nil {
			return &fs.PathError{Op: "open", Path: f.Name, Err: err}
		}
		if !footer.IsMagic(magic) {
			f.Name = ""
		}
		return nil
	})
	return slices.DeleteFunc(files, func(f File) bool { return f.Name == "" }), err
}

// isData reports whether one of some sorted objects may be meant to hold rows.
func isData(object store.Object, sorted []store.Object) bool {
	if path.Ext(object.Name) != ".parquet" { // Stores mark folders with objects of no bytes, and Hive its empty buckets.
		return object.Size > 0 && !otherKinds.MatchString(object.Name)
	}
	if object.Size > 0 {
		return true
	}
	// Unless it marks a folder it is left from a failed write, and to pass over it would hide that rows are missing.
	folder := object.Name + "/"
	i, _ := slices.BinarySearchFunc(sorted, folder, func(o store.Object, name string) int { return strings.Compare(o.Name, name) })
	return i == len(sorted) || !strings.HasPrefix(sorted[i].Name, folder)
}
