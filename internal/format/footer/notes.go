package footer

import "sync"

// Notes is a place for what reads have worked out from a file's metadata, so that later reads need not.
type Notes struct {
	// Reserve reports whether the notes may grow by some bytes.
	Reserve func(bytes int64) bool

	once  sync.Once
	value any
}

// NotesOf returns a file's notes, which are all of one type, or nil if it keeps none.
func NotesOf[T any](f *File) *T {
	if f.Notes == nil {
		return nil
	}
	f.Notes.once.Do(func() { f.Notes.value = new(T) })
	return f.Notes.value.(*T)
}
