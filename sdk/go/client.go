// Package detent is a producer and a worker for Detent. Run "buf generate" here to write the stubs to gen/.
package detent

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "detent/gen/detent/v1"
)

// The channel may retry these: ScheduleJob is idempotent, and the others carry a request id.
const serviceConfig = `{"methodConfig": [{
	"name": [
		{"service": "detent.v1.SchedulerService", "method": "ScheduleJob"},
		{"service": "detent.v1.SchedulerService", "method": "RescheduleJob"},
		{"service": "detent.v1.SchedulerService", "method": "DeleteJob"}
	],
	"waitForReady": true,
	"timeout": "15s",
	"retryPolicy": {
		"maxAttempts": 5, "initialBackoff": "0.2s", "maxBackoff": "2s", "backoffMultiplier": 2,
		"retryableStatusCodes": ["UNAVAILABLE"]
	}
}]}`

// Config says where Detent is. Only Target is required.
type Config struct {
	Target    string // host:port
	Namespace string
	Token     string
	TLS       *tls.Config
}

// Client schedules jobs. RPC has the rest of the API.
type Client struct {
	RPC       pb.SchedulerServiceClient
	Namespace string
	conn      *grpc.ClientConn
}

// NewClient connects on first use.
func NewClient(config Config) (*Client, error) {
	security := insecure.NewCredentials()
	if config.TLS != nil {
		security = credentials.NewTLS(config.TLS)
	}
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(security),
		grpc.WithDefaultServiceConfig(serviceConfig),
		grpc.WithDisableServiceConfig(),
		// grpc-go allows no shorter time between pings.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 3 * time.Second}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: 5 * time.Second,
		}),
	}
	if config.Token != "" {
		options = append(options, grpc.WithPerRPCCredentials(bearer(config.Token)))
	}
	conn, err := grpc.NewClient(config.Target, options...)
	if err != nil {
		return nil, err
	}
	return &Client{RPC: pb.NewSchedulerServiceClient(conn), Namespace: config.Namespace, conn: conn}, nil
}

// Close releases the connection.
func (c *Client) Close() error { return c.conn.Close() }

// ScheduleJob stores a job with its triggers. Submitting the same definition again changes nothing.
func (c *Client) ScheduleJob(ctx context.Context, job *pb.Job, triggers ...*pb.Trigger) (*pb.ScheduleJobResponse, error) {
	return c.RPC.ScheduleJob(ctx, &pb.ScheduleJobRequest{Namespace: c.Namespace, Job: job, Triggers: triggers})
}

// RescheduleJob replaces one trigger. A job's only trigger has the job's key.
func (c *Client) RescheduleJob(ctx context.Context, key *pb.Key, trigger *pb.Trigger) (*pb.RescheduleJobResponse, error) {
	request := &pb.RescheduleJobRequest{Namespace: c.Namespace, TriggerKey: key, Trigger: trigger, RequestId: rand.Text()}
	return c.RPC.RescheduleJob(ctx, request)
}

// DeleteJob removes a job and its triggers, and cancels its runs.
func (c *Client) DeleteJob(ctx context.Context, key *pb.Key) (*pb.DeleteJobResponse, error) {
	return c.RPC.DeleteJob(ctx, &pb.DeleteJobRequest{Namespace: c.Namespace, Key: key, RequestId: rand.Text()})
}

// Once is a trigger that fires at one time.
func Once(at time.Time) *pb.Trigger {
	return &pb.Trigger{Schedule: &pb.Trigger_Once{Once: &pb.OnceSchedule{At: timestamppb.New(at)}}}
}

type bearer string

func (token bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(token)}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }
