package s3

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/middleware"
	"gocloud.dev/blob"

	"github.com/pqgpu/parquet-gpu/pqblob/internal/sdk"
)

func (c client) ListPage(ctx context.Context, prefix string, token []byte) ([]sdk.Listed, []byte, error) {
	options := &blob.ListOptions{Prefix: prefix, BeforeList: func(as func(any) bool) error {
		addOption(as, s3.WithAPIOptions(func(stack *middleware.Stack) error {
			return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("pqblob.checkPage", checkPage), middleware.After)
		}))
		return nil
	}}
	objects, next, err := c.Bucket.ListPage(ctx, token, sdk.PageSize, options)
	page := make([]sdk.Listed, len(objects))
	for i, listed := range objects {
		var object types.Object
		listed.As(&object)
		page[i] = sdk.Listed{ListObject: listed, ETag: aws.ToString(object.ETag)}
	}
	return page, next, err
}

// checkPage refuses the responses that would wrongly end a listing. The SDK takes an
// empty body, or any XML, for an empty page, and gocloud.dev stops at a page with no token.
func checkPage(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	out, metadata, err := next.HandleInitialize(ctx, in)
	switch page, ok := out.Result.(*s3.ListObjectsV2Output); {
	case err != nil || !ok:
	case page.IsTruncated == nil && page.Name == nil && len(page.Contents) == 0:
		err = fmt.Errorf("the response holds no listing: %w", io.ErrUnexpectedEOF)
	case aws.ToBool(page.IsTruncated) && aws.ToString(page.NextContinuationToken) == "":
		err = errors.New("the listing is truncated and has no continuation token; the server may need s3blob's UseLegacyList")
	}
	return out, metadata, err
}
