package schema

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
)

func nestedFooter(t *testing.T) *metadata.FileMetaData {
	x, y, z := i32(required, "x"), i32(required, "y"), i32(required, "z")
	return footerOf(t, nil,
		group(required, "s", plain, x, y, z, i32(required, "d.e")),
		text("s.y"),
		list("l", group(required, "element", plain, x, y)),
		group(required, "m", mapType, group(repeated, "key_value", plain, group(required, "key", plain, x, y), text("value"))),
		group(repeated, "r", plain, x, y),
		i32(required, "twin"), text("twin"),
		typed("flag", parquet.Types.Boolean, 0, nil))
}

func TestSelection(t *testing.T) {
	meta := nestedFooter(t)
	for names, want := range map[string]string{
		"":                  "",
		"flag s.z s.y s.x":  "flag:bool? s:struct<x:int32 z:int32> s.y:utf8?",
		"s.d.e":             "s:struct<d.e:int32>",
		"l.y":               "l:list<element:struct<y:int32>>?",
		"l.list.element.y":  "l:list<element:struct<y:int32>>?",
		"l.list.element":    "l:list<element:struct<x:int32 y:int32>>?",
		"r.y":               "r:list<r:struct<y:int32>>",
		"m.key":             "m:list<key_value:struct<key:struct<x:int32 y:int32>>>",
		"m.key_value.value": "m:list<key_value:struct<value:utf8?>>",
		"m.value m.key":     "m:map<entries:struct<key:struct<x:int32 y:int32> value:utf8?>>",
		"m.key.x m.value":   "m:list<key_value:struct<key:struct<x:int32> value:utf8?>>",
		"twin":              "twin:int32 twin:utf8?",
	} {
		tree := mustBuild(t, meta, Options{Columns: strings.Fields(names)})
		if got := spell(tree.Fields...); got != want {
			t.Errorf("%q:\ngot  %s\nwant %s", names, got, want)
		}
	}
}

func TestBadNames(t *testing.T) {
	meta := nestedFooter(t)
	for want, options := range map[string]Options{
		`no column "s.w"`:                 {Columns: []string{"s.x", "s.w"}},
		`no column ""`:                    {Columns: []string{""}},
		`no column "flag.x"`:              {Columns: []string{"flag.x"}},
		`"s" is selected twice`:           {Columns: []string{"s", "l", "s"}},
		`"s.x" overlaps "s"`:              {Columns: []string{"s", "s.x"}},
		`"l.x" overlaps "l.list.element"`: {Columns: []string{"l.list.element", "l.x"}},
		`no column "w"`:                   {Dictionaries: []string{"w"}},
		`"flag" is BOOLEAN`:               {Dictionaries: []string{"flag"}},
	} {
		if _, err := Build(meta, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %s", options, err, want)
		}
	}
}

func TestDictionariesWithLargeOffsets(t *testing.T) {
	options := Options{Columns: []string{"s.y", "r", "m.value"}, Dictionaries: []string{"s.y", "r", "s"}, LargeOffsets: true}
	got := spell(mustBuild(t, nestedFooter(t), options).Fields...)
	want := "s.y:dictionary<values=large_utf8, indices=int32, ordered=false>? " +
		"r:large_list<r:struct<x:dictionary<values=int32, indices=int32, ordered=false> " +
		"y:dictionary<values=int32, indices=int32, ordered=false>>> " +
		"m:large_list<key_value:struct<value:large_utf8?>>"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
