package gather

import (
	"unicode/utf8"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Validate checks that gathered strings are UTF-8. Each is, if together they are
// and none starts inside a character.
var Validate = kernel.Stage[ValidateJob]{Kernel: "gather_validate", Threads: threads, Host: validate}

// ValidateJob is a page's part of a string array.
type ValidateJob struct {
	Strings Strings
	Status  kernel.Ptr[pages.Code]
}

func validate(job *ValidateJob) {
	text, offsets := job.Strings.Out.Slice(int(job.Strings.Size)), job.Strings.offsets()
	valid := utf8.Valid(text)
	for _, offset := range offsets {
		if start := offset - offsets[0]; start < job.Strings.Size && !utf8.RuneStart(text[start]) {
			valid = false
		}
	}
	if !valid {
		kernel.Report(job.Status, pages.InvalidUTF8)
	}
}
