package detent

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "detent/gen/detent/v1"
	"detent/internal/transport"
)

const (
	// gatherFor is how long a call waits for company, while an earlier one is in flight.
	gatherFor = time.Millisecond
	// gatherBytes is about the most that one gathered call carries. It is well inside the server's limit on a request.
	gatherBytes = 256 << 10
	// partBytes is what a job or a trigger counts beyond its size. It keeps a call under a thousand jobs.
	partBytes = 300
)

// gatherer sends concurrent ScheduleJob calls as one ScheduleJobs, in which each succeeds or fails alone and keeps its
// own request id. A lone call is sent at once, as it is.
type gatherer struct {
	rpc pb.SchedulerServiceClient

	mu sync.Mutex
	// lanes has the calls that can go as one: they have the same namespace, and would send the same headers.
	lanes map[string]*lane
}

type lane struct {
	// callers is how many are in flight or waiting. The lane ends with the last.
	callers   int
	gathering *batch
}

type batch struct {
	members []*member
	bytes   int
}

// member is one try at one caller's ScheduleJob.
type member struct {
	ctx     context.Context
	request *pb.ScheduleJobRequest
	// answered closes once response or err is set. With neither, the member is to go alone.
	answered chan struct{}
	response *pb.ScheduleJobResponse
	err      error
}

func newGatherer(rpc pb.SchedulerServiceClient) *gatherer {
	return &gatherer{rpc: rpc, lanes: map[string]*lane{}}
}

// send tries once. The request must not change afterwards.
func (g *gatherer) send(ctx context.Context, request *pb.ScheduleJobRequest) (*pb.ScheduleJobResponse, error) {
	key := request.Namespace
	headers, _ := metadata.FromOutgoingContext(ctx)
	if trace := transport.TraceHeaders(ctx); len(trace)+len(headers) > 0 {
		key = fmt.Sprintf("%q%q%q", key, trace, headers)
	}
	m := &member{ctx: ctx, request: request, answered: make(chan struct{})}
	defer g.leave(key)
	if g.join(key, m) {
		select {
		case <-ctx.Done():
			return nil, status.FromContextError(ctx.Err()).Err()
		case <-m.answered:
		}
		if m.response != nil || m.err != nil {
			return m.response, m.err
		}
	}
	return g.rpc.ScheduleJob(ctx, request)
}

// join says whether the member is now in a batch.
func (g *gatherer) join(key string, m *member) bool {
	bytes := proto.Size(m.request) + partBytes*(1+len(m.request.Triggers))
	g.mu.Lock()
	defer g.mu.Unlock()
	l := g.lanes[key]
	if l == nil {
		g.lanes[key] = &lane{callers: 1}
		return false
	}
	l.callers++
	if l.gathering == nil || l.gathering.bytes+bytes > gatherBytes {
		b := &batch{}
		l.gathering = b
		time.AfterFunc(gatherFor, func() { g.flush(l, b) })
	}
	l.gathering.members = append(l.gathering.members, m)
	l.gathering.bytes += bytes
	return true
}

func (g *gatherer) leave(key string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lanes[key].callers--; g.lanes[key].callers == 0 {
		delete(g.lanes, key)
	}
}

func (g *gatherer) flush(l *lane, b *batch) {
	g.mu.Lock()
	if l.gathering == b {
		l.gathering = nil
	}
	g.mu.Unlock()
	members := slices.DeleteFunc(b.members, func(m *member) bool { return m.ctx.Err() != nil })
	if len(members) > 1 {
		g.sendTogether(members)
	}
	for _, m := range members {
		close(m.answered)
	}
}

// sendTogether leaves a refused member unanswered, and so each member of a call that fails as a whole. It has stored
// nothing, and alone it gets the very error, with all its details, that it would have had without company.
func (g *gatherer) sendTogether(members []*member) {
	request := &pb.ScheduleJobsRequest{Namespace: members[0].request.Namespace, Independent: true}
	for _, m := range members {
		request.Requests = append(request.Requests, m.request)
	}
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(members[0].ctx))
	defer cancel(nil)
	go func() { cancel(waitUntilAllLeave(ctx, members)) }()

	response, err := g.rpc.ScheduleJobs(ctx, request)
	results := response.GetResults()
	for index, m := range members {
		if transport.IsUnavailable(err) {
			m.err = err
		} else if index < len(results) {
			m.response = results[index].GetScheduled()
		}
	}
}

// waitUntilAllLeave gives the cause for ending a call. Members that time out tell the pool that its server is slow.
func waitUntilAllLeave(call context.Context, members []*member) (cause error) {
	for _, m := range members {
		select {
		case <-call.Done():
			return nil
		case <-m.ctx.Done():
			if m.ctx.Err() == context.DeadlineExceeded {
				cause = status.Error(codes.Unavailable, "the server did not answer in time")
			}
		}
	}
	return cause
}
