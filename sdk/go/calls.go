package detent

import (
	"context"
	"crypto/rand"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "detent/gen/detent/v1"
	"detent/internal/transport"
)

// safeCalls lies under the generated client, and gives every method its namespace, request id and retries.
type safeCalls struct {
	pool      *transport.Pool
	gatherer  *gatherer
	namespace string
	retryFor  time.Duration
}

func (c *safeCalls) Invoke(ctx context.Context, method string, given, reply any, options ...grpc.CallOption) error {
	request := c.complete(given)
	// The generated client always passes one option of its own.
	if schedule, ok := request.(*pb.ScheduleJobRequest); ok && len(options) <= 1 {
		return transport.Retry(ctx, c.retryFor, func() error {
			response, err := c.gatherer.send(ctx, schedule)
			if err == nil {
				proto.Merge(reply.(proto.Message), response)
			}
			return err
		})
	}
	return transport.Retry(ctx, c.retryFor, func() error { return c.pool.Invoke(ctx, method, request, reply, options...) })
}

func (c *safeCalls) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := c.pool.NewStream(ctx, desc, method, options...)
	if err != nil {
		return nil, err
	}
	return &completingStream{stream, c}, nil
}

type completingStream struct {
	grpc.ClientStream
	calls *safeCalls
}

func (s *completingStream) SendMsg(request any) error {
	return s.ClientStream.SendMsg(s.calls.complete(request))
}

// complete works on a copy, because a request that kept its id would get the first answer when it was sent again.
func (c *safeCalls) complete(given any) proto.Message {
	request := copyOf(given.(proto.Message))
	fillIn(request, "namespace", func() string { return c.namespace })
	// Even an idempotent edit needs an id, or its retry would undo what another caller did after the first try.
	// The id begins with the time, so that new ones share a page of the server's index.
	fillIn(request, "request_id", func() string { return strconv.FormatInt(time.Now().UnixMilli(), 36) + "-" + rand.Text() })
	return request
}

// copyOf turns nil into an empty message.
func copyOf[Message proto.Message](message Message) Message {
	copied := message.ProtoReflect().New().Interface()
	proto.Merge(copied, message)
	return copied.(Message)
}

// fillIn sets a text field, if the message has one of that name and it is empty.
func fillIn(message proto.Message, name protoreflect.Name, value func() string) {
	fields := message.ProtoReflect()
	if field := fields.Descriptor().Fields().ByName(name); field != nil && !fields.Has(field) {
		fields.Set(field, protoreflect.ValueOfString(value()))
	}
}
