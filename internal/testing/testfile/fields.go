package testfile

// Field ids of parquet.thrift's FileMetaData.
const (
	FooterVersion   = 1
	FooterSchema    = 2
	FooterRows      = 3
	FooterRowGroups = 4
	FooterMetadata  = 5
	FooterCreatedBy = 6
)

// Field ids of SchemaElement.
const (
	NodeType       = 1
	NodeLength     = 2
	NodeRepetition = 3
	NodeName       = 4
	NodeChildren   = 5
	NodeConverted  = 6
	NodeScale      = 7
	NodePrecision  = 8
	NodeFieldID    = 9
	NodeLogical    = 10
)

// Field ids of RowGroup.
const (
	GroupColumns = 1
	GroupSize    = 2
	GroupRows    = 3
)

// Field ids of ColumnChunk.
const (
	ColumnFilePath   = 1
	ColumnFileOffset = 2
	ColumnMetadata   = 3
)

// Field ids of ColumnMetaData.
const (
	ChunkType             = 1
	ChunkEncodings        = 2
	ChunkPath             = 3
	ChunkCodec            = 4
	ChunkValues           = 5
	ChunkDecodedSize      = 6
	ChunkStoredSize       = 7
	ChunkDataOffset       = 9
	ChunkDictionaryOffset = 11
)

// Field ids of PageHeader.
const (
	HeaderType        = 1
	HeaderDecodedSize = 2
	HeaderStoredSize  = 3
	HeaderChecksum    = 4
	HeaderData        = 5
	HeaderDictionary  = 7
	HeaderDataV2      = 8
)

// Field ids of DataPageHeader. DictionaryPageHeader shares the first two.
const (
	DataValues      = 1
	DataEncoding    = 2
	DataDefEncoding = 3
	DataRepEncoding = 4
	DataStatistics  = 5
)

// Field ids of DataPageHeaderV2.
const (
	V2Values     = 1
	V2Nulls      = 2
	V2Rows       = 3
	V2Encoding   = 4
	V2DefSize    = 5
	V2RepSize    = 6
	V2Compressed = 7
	V2Statistics = 8
)
