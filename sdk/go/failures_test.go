package detent_test

// What a real server cannot be made to do on cue: fail a call, hold one, or fall silent.

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"detent"
	pb "detent/gen/detent/v1"
)

type scriptedServer struct {
	pb.UnimplementedSchedulerServiceServer
	one  func(context.Context, *pb.ScheduleJobRequest) error
	many func(context.Context, *pb.ScheduleJobsRequest) error
}

func (s *scriptedServer) ScheduleJob(ctx context.Context, request *pb.ScheduleJobRequest) (*pb.ScheduleJobResponse, error) {
	return &pb.ScheduleJobResponse{}, s.one(ctx, request)
}

func (s *scriptedServer) ScheduleJobs(ctx context.Context, request *pb.ScheduleJobsRequest) (*pb.ScheduleJobsResponse, error) {
	response := &pb.ScheduleJobsResponse{}
	for range request.Requests {
		response.Results = append(response.Results, &pb.ScheduleJobsResponse_Result{Result: &pb.ScheduleJobsResponse_Result_Scheduled{}})
	}
	return response, s.many(ctx, request)
}

func (s *scriptedServer) grpcServer(t *testing.T) *grpc.Server {
	server := grpc.NewServer()
	pb.RegisterSchedulerServiceServer(server, s)
	t.Cleanup(server.Stop)
	return server
}

// start serves on a listener whose connections stop writing once frozen is set.
func (s *scriptedServer) start(t *testing.T, frozen *atomic.Bool) string {
	listener, server := must(net.Listen("tcp", "127.0.0.1:0")), s.grpcServer(t)
	go func() { _ = server.Serve(freezingListener{listener, frozen}) }()
	return listener.Addr().String()
}

type freezingListener struct {
	net.Listener
	frozen *atomic.Bool
}

func (l freezingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return freezingConn{conn, l.frozen}, err
}

type freezingConn struct {
	net.Conn
	frozen *atomic.Bool
}

func (c freezingConn) Write(data []byte) (int, error) {
	if c.frozen != nil && c.frozen.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func connect(t *testing.T, config detent.Config) *detent.Client {
	client := must(detent.NewClient(config))
	t.Cleanup(client.Close)
	return client
}

func TestACallLeavesAFrozenServerWithItsRequestID(t *testing.T) {
	t.Parallel()
	ids := make(chan string, 10)
	var calls atomic.Int64
	var servers []string
	for range 2 {
		frozen := &atomic.Bool{}
		servers = append(servers, (&scriptedServer{one: func(_ context.Context, request *pb.ScheduleJobRequest) error {
			ids <- request.RequestId
			frozen.Store(calls.Add(1) == 1)
			return nil
		}}).start(t, frozen))
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(connect(t, detent.Config{Servers: servers}).Schedule(ctx, detent.Job{}))
	if first, second := <-ids, <-ids; first == "" || first != second {
		t.Errorf("got the ids %q and %q", first, second)
	}
}

func TestRetriesEndWithTheContextAndNameTheOutage(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var calls atomic.Int64
	server := &scriptedServer{one: func(context.Context, *pb.ScheduleJobRequest) error {
		if calls.Add(1) == 3 {
			cancel()
		}
		return status.Error(codes.Unavailable, "no database")
	}}
	_, err := connect(t, detent.Config{Servers: []string{server.start(t, nil)}}).Schedule(ctx, detent.Job{})
	if !errors.Is(err, context.Canceled) || status.Code(err) != codes.Canceled || !strings.Contains(err.Error(), "no database") {
		t.Errorf("got %v", err)
	}
}

func TestCallsAreGatheredAndWaitForNoOther(t *testing.T) {
	var gathered atomic.Int64
	holding := make(chan struct{})
	server := &scriptedServer{
		one: func(ctx context.Context, request *pb.ScheduleJobRequest) error {
			if request.Job.Key.Name == "held" {
				close(holding)
				<-ctx.Done()
			}
			return nil
		},
		many: func(_ context.Context, request *pb.ScheduleJobsRequest) error {
			gathered.Add(int64(len(request.Requests)))
			return nil
		},
	}
	client := connect(t, detent.Config{Servers: []string{server.start(t, nil)}})
	go func() { _, _ = client.Schedule(t.Context(), detent.Job{Key: detent.Key{Name: "held"}}) }()
	<-holding
	var group sync.WaitGroup
	for number := range 500 {
		group.Go(func() { must(client.Schedule(t.Context(), detent.Job{Key: detent.Key{Name: fmt.Sprint(number)}})) })
	}
	group.Wait()
	if gathered.Load() == 0 {
		t.Error("every call went alone")
	}
}

func TestTLSChecksTheServerAndCarriesTheToken(t *testing.T) {
	scripted := &scriptedServer{one: func(ctx context.Context, _ *pb.ScheduleJobRequest) error {
		return status.Error(codes.Aborted, strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ""))
	}}
	server := httptest.NewUnstartedServer(scripted.grpcServer(t))
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)

	config := detent.Config{Servers: []string{server.URL}, Token: "secret\n", RetryFor: -1}
	if _, err := connect(t, config).Schedule(t.Context(), detent.Job{}); !strings.Contains(fmt.Sprint(err), "certificate") {
		t.Errorf("an unknown authority gave %v", err)
	}
	config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
	config.TLS.RootCAs.AddCert(server.Certificate())
	if _, err := connect(t, config).Schedule(t.Context(), detent.Job{}); status.Convert(err).Message() != "Bearer secret" {
		t.Errorf("got %v", err)
	}
}
