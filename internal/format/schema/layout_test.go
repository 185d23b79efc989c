package schema

import (
	"errors"
	"slices"
	"testing"

	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/pages"
)

func TestListsAndMapsOfEveryAge(t *testing.T) {
	x, y := i32(required, "x"), i32(optional, "y")
	for name, c := range map[string]struct {
		node pqschema.Node
		want string
	}{
		"standard list":         {list("a", y), "a:list<y:int32?>?"},
		"Hive's bag":            {group(optional, "a", listType, group(repeated, "bag", plain, y)), "a:list<y:int32?>?"},
		"two-level list":        {group(required, "a", listType, i32(repeated, "e")), "a:list<e:int32>"},
		"two-level structs":     {group(required, "a", listType, group(repeated, "e", plain, x, y)), "a:list<e:struct<x:int32 y:int32?>>"},
		"Avro's array":          {group(required, "a", listType, group(repeated, "array", plain, x)), "a:list<array:struct<x:int32>>"},
		"Thrift's tuple":        {group(required, "a", listType, group(repeated, "a_tuple", plain, x)), "a:list<a_tuple:struct<x:int32>>"},
		"another list's tuple":  {group(required, "a", listType, group(repeated, "b_tuple", plain, x)), "a:list<x:int32>"},
		"two-level twice":       {group(required, "a", listType, group(repeated, "array", listType, i32(repeated, "array"))), "a:list<array:list<array:int32>>"},
		"one repeated field":    {group(required, "a", listType, group(repeated, "e", plain, i32(repeated, "r"))), "a:list<e:struct<r:list<r:int32>>>"},
		"two-level maps":        {group(required, "a", listType, group(repeated, "array", mapType, group(repeated, "map", mapKeyValue, x, y))), "a:list<array:map<entries:struct<key:int32 value:int32?>>>"},
		"repeated leaf":         {i32(repeated, "a"), "a:list<a:int32>"},
		"repeated group of one": {group(repeated, "a", plain, x), "a:list<a:struct<x:int32>>"},
		"repeated LIST":         {group(repeated, "a", listType, i32(repeated, "e")), "a:list<a:list<e:int32>>"},
		"LIST of no repetition": {group(required, "a", listType, x), "a:struct<x:int32>"},
		"standard map":          {group(optional, "m", mapType, group(repeated, "key_value", plain, x, y)), "m:map<entries:struct<key:int32 value:int32?>>?"},
		"outer MAP_KEY_VALUE":   {group(required, "m", mapKeyValue, group(repeated, "map", plain, x, x)), "m:map<entries:struct<key:int32 value:int32>>"},
		"bare MAP_KEY_VALUE":    {group(repeated, "m", mapKeyValue, x, y), "m:list<m:struct<x:int32 y:int32?>>"},
		"optional key":          {group(required, "m", mapType, group(repeated, "map", mapKeyValue, y, y)), "m:map<entries:struct<key:int32 value:int32?>>"},
		"map without values":    {group(required, "m", mapType, group(repeated, "key_value", plain, x)), "m:list<x:int32>"},
		"map of three fields":   {group(required, "m", mapType, group(repeated, "e", plain, x, y, y)), "m:list<e:struct<x:int32 y:int32? y:int32?>>"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := spell(mustBuild(t, footerOf(t, nil, c.node), Options{}).Fields...); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestLevelsOfAListOfMapsWithOptionalKeys(t *testing.T) {
	pairs := group(repeated, "key_value", plain, i32(optional, "key"), i32(required, "value"))
	tree := mustBuild(t, footerOf(t, nil, list("a", group(optional, "element", mapType, pairs))), Options{})
	a := tree.Fields[0]
	m := a.Children[0]
	entries := m.Children[0]
	var got [][2]uint8
	for _, n := range []*Node{a, m, entries, entries.Children[0], entries.Children[1]} {
		got = append(got, [2]uint8{n.Depth, n.Def})
	}
	if want := [][2]uint8{{0, 1}, {1, 3}, {2, 4}, {2, 5}, {2, 4}}; !slices.Equal(got, want) {
		t.Errorf("depths and levels are %v, want %v", got, want)
	}
	for _, leaf := range tree.Leaves {
		if want := []Tier{{}, {MinDef: 2}, {MinDef: 4}}; !slices.Equal(leaf.Tiers, want) {
			t.Errorf("%s has the tiers %v, want %v", leaf.Path, leaf.Tiers, want)
		}
	}
}

func TestLevelAboveAByte(t *testing.T) {
	deep := i32(optional, "x")
	for range 254 {
		deep = group(optional, "s", plain, deep)
	}
	if got := mustBuild(t, footerOf(t, nil, deep), Options{}).Leaves[0].MaxDef; got != 255 {
		t.Errorf("the highest level is %d, want 255", got)
	}
	meta := footerOf(t, nil, group(optional, "s", plain, deep), i32(required, "flat"))
	var unsupported *pages.UnsupportedError
	if _, err := Build(meta, Options{}); !errors.As(err, &unsupported) {
		t.Errorf("level 256 gave %v", err)
	}
	mustBuild(t, meta, Options{Columns: []string{"flat"}})
}
