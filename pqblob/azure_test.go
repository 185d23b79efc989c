package pqblob

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var awkwardFolders = []string{
	"k=a%2Fb", "t=10%3A30", "100%", "a b", "a+b", "a#b", "a?b", `a\b`, `a"b`, "a&b;c", "São Paulo 京都", "a..",
}

// wantFiles checks the listing of a prefix, and that each file holds its own name.
func wantFiles(t *testing.T, s *fixture, prefix string, want ...string) {
	t.Helper()
	var got []string
	for _, object := range list(t, s, prefix) {
		got = append(got, object.Name)
		if stat, err := s.Stat(t.Context(), object.Name); stat != object {
			t.Fatalf("listed %v, but Stat gives %v, %v", object, stat, err)
		}
		wantRange(t, s, object, []byte(object.Name), 1, len(object.Name))
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("listed %q, want %q", got, want)
	}
}

// gocloud.dev writes some of these under other names, and other programs do not.
func TestAzureKeysWithAwkwardCharacters(t *testing.T) {
	for _, root := range []string{"", "root/", "day=1%2F2/"} {
		s, _, mock := proxiedAzure(t, root)
		var all []string
		for _, folder := range awkwardFolders {
			names := []string{folder + "/1", folder + "/2", folder + "/" + folder, folder + "/gocloud"}
			for _, name := range names[:3] {
				mock.add(root+name, azureBlob{data: []byte(name)})
			}
			put(t, s, names[3], []byte(names[3]))
			wantFiles(t, s, folder+"/", names...)
			all = append(all, names...)
		}
		wantFiles(t, s, "", all...)
		wantFiles(t, s, "100_") // gocloud.dev writes "100%" as "100__0x25__"
	}
}

func TestAzureKeyThatBothSpellingsHave(t *testing.T) {
	s, _, mock := proxiedAzure(t, "")
	put(t, s, "a%", []byte("1"))
	mock.add("a%", azureBlob{data: []byte("22")})
	objects := list(t, s, "a%")
	if len(objects) != 2 {
		t.Fatalf("listed %v", objects)
	}
	wantRange(t, s, objects[0], []byte("22"), 0, 2)
	wantRange(t, s, objects[1], []byte("1"), 0, 1)
}

func TestAzureDatasetWithEscapedPartitionsAndFolderBlobs(t *testing.T) {
	s, p, mock := proxiedAzure(t, "")
	for _, name := range []string{"logs", "logs/t=10%3A30", "logs/t=empty"} {
		mock.add(name, azureBlob{isFolder: true})
	}
	mock.add("logs/t=10%3A30/a.parquet", azureBlob{data: table(t, 2, 1, 100)})
	for _, path := range []string{"logs", "logs/t=10%3A30", "logs/t=10%3A30/*.parquet"} {
		if rows, err := scan(t, open(t, s, path), 100, 1); rows != 100 || err != nil {
			t.Errorf("%s: %d rows: %v", path, rows, err)
		}
	}
	if _, err := s.Stat(t.Context(), "logs/t=empty"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Stat of a folder: %v", err)
	}

	p.inject(nil)
	objects := list(t, s, "logs/t=10")
	check(t, s.ReadRange(t.Context(), objects[0], make([]byte, 4), 0))
	if want := []string{"GET ", "GET bytes=0-3"}; !slices.Equal(p.seen(), want) {
		t.Errorf("requests %q, want %q", p.seen(), want)
	}
}

func TestErrorNamesTheImportThatAnAzureKeyNeeds(t *testing.T) {
	s, _, mock := proxiedAzure(t, "")
	s.makePortable()
	mock.add("a%", azureBlob{})
	for name, err := range map[string]error{
		"List":      calls["List"](t.Context(), s),
		"ReadRange": s.ReadRange(t.Context(), pqgpu.Object{Name: "a%", Size: 1}, make([]byte, 1), 0),
	} {
		if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "pqblob/azure") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
