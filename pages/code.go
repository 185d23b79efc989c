package pages

import "strconv"

// Code says how a file is damaged. Its number and its name never change.
type Code uint32

// OK is the code of a page without damage.
const OK Code = 0

// Damage to the file as a whole.
const (
	NotParquet    Code = 1
	FileTruncated Code = 2
	BadFooter     Code = 3
	BadSchema     Code = 4
	BadChunkRange Code = 5
)

// Damage to a chunk's chain of pages, or to a page's stored bytes.
const (
	BadPageHeader       Code = 10
	PagePastChunk       Code = 11
	ChecksumMismatch    Code = 12
	DecryptionFailed    Code = 13
	BadCompression      Code = 14
	MisplacedDictionary Code = 15
	RowCountMismatch    Code = 16
)

// Damage to repetition and definition levels.
const (
	LevelsTruncated Code = 20
	LevelTooHigh    Code = 21
	BadNesting      Code = 22
	BadListOffsets  Code = 23
	NullMapKey      Code = 24
)

// Damage to values.
const (
	TooFewValues    Code = 30
	NegativeLength  Code = 31
	LengthPastEnd   Code = 32
	TruncatedPrefix Code = 33
	BadBitWidth     Code = 34
	IndexOutOfRange Code = 35
	BadDelta        Code = 36
	BadValueSize    Code = 37
	ValueOutOfRange Code = 38
	InvalidUTF8     Code = 39
	BadVariant      Code = 40
)

var codes = map[Code]struct{ name, meaning string }{
	OK:                  {"ok", "no damage"},
	NotParquet:          {"not-parquet", "not a Parquet file"},
	FileTruncated:       {"file-truncated", "the file is cut short"},
	BadFooter:           {"bad-footer", "the footer is malformed"},
	BadSchema:           {"bad-schema", "the schema is malformed"},
	BadChunkRange:       {"bad-chunk-range", "a column chunk lies outside the file"},
	BadPageHeader:       {"bad-page-header", "the page header is malformed"},
	PagePastChunk:       {"page-past-chunk", "the page runs past the end of its column chunk"},
	ChecksumMismatch:    {"checksum-mismatch", "the page does not match its checksum"},
	DecryptionFailed:    {"decryption-failed", "the key is wrong or the encrypted data is damaged"},
	BadCompression:      {"bad-compression", "the page does not decompress to its declared size"},
	MisplacedDictionary: {"misplaced-dictionary", "the dictionary page is missing, repeated or late"},
	RowCountMismatch:    {"row-count-mismatch", "the pages do not hold the row group's number of rows"},
	LevelsTruncated:     {"levels-truncated", "the page holds fewer levels than its header declares"},
	LevelTooHigh:        {"level-too-high", "a level is above the column's maximum"},
	BadNesting:          {"bad-nesting", "the levels continue a list that is not there, or leave out a required field"},
	BadListOffsets:      {"bad-list-offsets", "a list's length disagrees with its type or with its other columns"},
	NullMapKey:          {"null-map-key", "a map has a null key"},
	TooFewValues:        {"too-few-values", "the page holds fewer values than it declares"},
	NegativeLength:      {"negative-length", "a string's length is negative"},
	LengthPastEnd:       {"length-past-end", "a string runs past the end of the page"},
	TruncatedPrefix:     {"truncated-prefix", "the page ends inside a string's length prefix"},
	BadBitWidth:         {"bad-bit-width", "a bit width is too large for its type"},
	IndexOutOfRange:     {"index-out-of-range", "a dictionary index is past the dictionary's end"},
	BadDelta:            {"bad-delta", "a DELTA header or shared prefix is malformed"},
	BadValueSize:        {"bad-value-size", "the values' size does not match their type"},
	ValueOutOfRange:     {"value-out-of-range", "a value does not fit its type"},
	InvalidUTF8:         {"invalid-utf8", "a string is not valid UTF-8"},
	BadVariant:          {"bad-variant", "a VARIANT is malformed"},
}

// String returns the code's name, such as "negative-length".
func (c Code) String() string {
	if known, ok := codes[c]; ok {
		return known.name
	}
	return "code-" + strconv.FormatUint(uint64(c), 10)
}
