package transport

import (
	"errors"
	"regexp"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// grpc-go has no code of its own for a proxy's HTTP status or a reset stream.
var proxyFailure = regexp.MustCompile(`^unexpected HTTP status code received from server: (5\d\d|408)|RST_STREAM`)

// Reason gives the stable word in a server's error, or "".
func Reason(err error) string {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return info.Reason
		}
	}
	return ""
}

// IsUnavailable says whether an error means that the server is out of reach or overloaded.
func IsUnavailable(err error) bool {
	return status.Code(err) == codes.Unavailable || Reason(err) == "OVERLOADED"
}

// isOutOfReach says whether an error without Detent's details means only that no node answered. A proxy with no
// ready backend may answer 404, which gRPC reads as Unimplemented.
func isOutOfReach(cause *status.Status) bool {
	if len(cause.Details()) > 0 {
		return false
	}
	return cause.Code() == codes.Unimplemented || cause.Code() == codes.Canceled || proxyFailure.MatchString(cause.Message())
}

// contextError is the error of a call whose context ended. Both errors.Is and status.Code recognise it.
type contextError struct {
	cause error
	// outage is why the call was being retried, if it was.
	outage error
}

func (e contextError) Error() string {
	if e.outage == nil {
		return e.cause.Error()
	}
	return e.cause.Error() + ", after: " + e.outage.Error()
}

func (e contextError) Unwrap() error { return e.cause }

func (e contextError) GRPCStatus() *status.Status {
	return status.FromContextError(errors.Join(e.cause, e.outage))
}
