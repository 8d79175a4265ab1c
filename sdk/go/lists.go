package detent

import (
	"cmp"
	"context"
	"iter"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "detent/gen/detent/v1"
	"detent/internal/transport"
)

// All gives the items of a list, and asks for each page when it is reached. An error is the last thing that it gives.
//
//	for run, err := range detent.All(ctx, client.ListRuns, nil, (*pb.ListRunsResponse).GetRuns) {
func All[Request, Page proto.Message, Item any](
	ctx context.Context,
	list func(context.Context, Request, ...grpc.CallOption) (Page, error),
	request Request,
	itemsOf func(Page) []Item,
) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		request := copyOf(request)
		for {
			page, err := list(ctx, request)
			if err != nil {
				yield(*new(Item), err)
				return
			}
			for _, item := range itemsOf(page) {
				if !yield(item, nil) {
					return
				}
			}
			paged, ok := any(page).(interface{ GetNextPageToken() string })
			if !ok || paged.GetNextPageToken() == "" {
				return
			}
			fields := request.ProtoReflect()
			fields.Set(fields.Descriptor().Fields().ByName("page_token"), protoreflect.ValueOfString(paged.GetNextPageToken()))
		}
	}
}

// Event is something that happened to a run.
type Event struct {
	*pb.Event
	// Cursor lets a later call of Events go on with no gap. Events of the same batch may then come again.
	Cursor string
}

// Events follows what fires, ends and is skipped, across reconnections and with no gap, until ctx ends.
// An error is the last thing that it gives.
func (c *Client) Events(ctx context.Context, request *pb.WatchEventsRequest) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		request := copyOf(request)
		err := transport.Stream[pb.WatchEventsResponse]{
			Open: func(ctx context.Context) (grpc.ServerStreamingClient[pb.WatchEventsResponse], error) {
				return c.WatchEvents(ctx, request)
			},
			OnMessage: func(message *pb.WatchEventsResponse) bool {
				for index, event := range message.Events {
					// A cursor stands for a whole message, so only its last event may carry the new one.
					cursor := request.Cursor
					if index == len(message.Events)-1 {
						cursor = message.Cursor
					}
					if !yield(Event{event, cursor}, nil) {
						return false
					}
				}
				request.Cursor = cmp.Or(message.Cursor, request.Cursor)
				return true
			},
			OnOutage: func(err error) { c.logger.Warn("detent: there is no event stream; still trying", "error", err) },
		}.Follow(ctx)
		if err != nil {
			yield(Event{}, err)
		}
	}
}
