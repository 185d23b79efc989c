package listing

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// unfinished matches the names that Hadoop, Flume, browsers and copying tools give to a file
// until they have written it.
var unfinished = regexp.MustCompile(`(?i)\._COPYING_$|\.(parquet|parq|pq)\.(tmp|temp|part|partial|filepart|inprogress|crdownload|download)$`)

// isHidden follows Hadoop and Spark, for which "_key=value" is still a partition.
func isHidden(segment string) bool {
	if strings.HasPrefix(segment, ".") || strings.HasPrefix(segment, "_") && !strings.Contains(segment, "=") {
		return true
	}
	extension := path.Ext(segment)
	return extension != "" && extension != ".parquet" && unfinished.MatchString(segment)
}

// describesData matches the files that tell people or programs about the data beside them. It must
// match no name that a file of rows is likely to have, in any format, since those would be lost unseen.
var describesData = regexp.MustCompile(`(?i)` + strings.Join([]string{
	`\.(md|markdown|rst|adoc|html?|pdf|bib|cff|png|jpe?g|gif|svg|webp)$`,                                            // a card, and its pictures
	`\.(py|ipynb|sh|sql|ya?ml|toml|ini|cfg|lock|avsc|proto|crc|md5|sha1|sha256|sha512|checksum|manifest|metadata)$`, // code, settings and sums
	`^(readme|licen[cs]e|copying|notice|authors|citation|changelog|changes|requirements|(md5|sha\d+|check)sums?)([-_][a-z0-9.-]+\.txt|\.txt)?$`,
	`^licen[cs]e-[a-z]+$`,
	`manifest$|(^|-)manifest\.csv$|manifest.*\.(json|txt)$`, // of Redshift's, Athena's and DynamoDB's exports
	`(^|[-_.])(infos?|meta|metadata|schema|config|croissant|datapackage|stats|statistics|summary|card)\.json$`,
	`^(state|dataset_dict|export_(tables_)?info_.*)\.json$`, // of Hugging Face's datasets, and of RDS's exports
}, "|"))

// isData reports whether one of some sorted objects is meant to hold rows.
func isData(object store.Object, sorted []store.Object) bool {
	if path.Ext(object.Name) != ".parquet" { // Stores mark folders with objects of no bytes, and Hive its empty buckets.
		return object.Size > 0 && !describesData.MatchString(path.Base(object.Name))
	}
	if object.Size > 0 {
		return true
	}
	// Unless it marks a folder it is left from a failed write, and to pass over it would hide that rows are missing.
	folder := object.Name + "/"
	i, _ := slices.BinarySearchFunc(sorted, folder, func(o store.Object, name string) int { return strings.Compare(o.Name, name) })
	return i == len(sorted) || !strings.HasPrefix(sorted[i].Name, folder)
}
