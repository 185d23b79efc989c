package sdk

import (
	"errors"
	"net/http"
	"reflect"
	"strings"

	"google.golang.org/api/googleapi"
	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"
)

// Status returns the HTTP status in an error of the AWS, Google or Azure SDK, or 0.
// It needs no package that gocloud.dev/blob does not import itself.
func Status(err error) int {
	var aws interface{ HTTPStatusCode() int }
	if errors.As(err, &aws) {
		return aws.HTTPStatusCode()
	}
	if google, ok := errors.AsType[*googleapi.Error](err); ok {
		return google.Code
	}
	// gocloud.dev translates gRPC's other refusals.
	if grpcstatus.Code(err) == codes.Unauthenticated {
		return http.StatusUnauthorized
	}
	return azureStatus(err)
}

// headers has a function for each SDK that is registered, which returns nil for the errors of others.
var headers []func(error) http.Header

// RegisterHeader is for init functions.
func RegisterHeader(of func(error) http.Header) { headers = append(headers, of) }

// Header returns that of the response in an error, or nil.
func Header(err error) http.Header {
	for _, of := range headers {
		if header := of(err); header != nil {
			return header
		}
	}
	if google, ok := errors.AsType[*googleapi.Error](err); ok {
		return google.Header
	}
	return nil
}

// azureStatus returns the StatusCode of an *azcore.ResponseError, or 0. The type has no
// method for it, and to name the type would put Azure's SDK in every program.
func azureStatus(err error) int {
	value := reflect.Indirect(reflect.ValueOf(err))
	if value.Kind() == reflect.Struct && strings.HasPrefix(value.Type().PkgPath(), "github.com/Azure/") {
		if status := value.FieldByName("StatusCode"); status.CanInt() {
			return int(status.Int())
		}
	}
	switch err := err.(type) { //nolint:errorlint // This is the walk that errors.As would make.
	case interface{ Unwrap() error }:
		return azureStatus(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, wrapped := range err.Unwrap() {
			if status := azureStatus(wrapped); status != 0 {
				return status
			}
		}
	}
	return 0
}
