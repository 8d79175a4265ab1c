package detent

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"time"

	pb "detent/gen/detent/v1"
	"detent/internal/transport"
)

const defaultNamespace = "default"

// Config says where Detent is. Only Servers is required.
type Config struct {
	// Servers holds "host:port" addresses or http(s) URLs. An entry may hold several, separated by commas.
	Servers []string
	// Namespace is for every request that names none. Default: "default".
	Namespace string
	// Token is an access token, sent with every call.
	Token string
	// TLS turns on TLS, as an https:// address does.
	TLS *tls.Config
	// RetryFor is how long a call is retried while no server is available. Default: a minute. Negative: not at all.
	RetryFor time.Duration
	// Logger hears of handlers' failures and of outages. Default: slog.Default().
	Logger *slog.Logger
}

// Client is a client of a Detent server or cluster. It is safe for concurrent use.
//
// It has every method of the API. Each fills in the namespace and a request id, and is retried while no server is
// available. Errors are gRPC statuses: see status.Code and [Reason].
type Client struct {
	pb.SchedulerServiceClient

	pool *transport.Pool
	// direct tries each call once, as it is.
	direct    pb.SchedulerServiceClient
	namespace string
	logger    *slog.Logger
}

// NewClient makes a client, which connects on first use.
func NewClient(config Config) (*Client, error) {
	pool, err := transport.NewPool(config.Servers, config.Token, config.TLS)
	if err != nil {
		return nil, fmt.Errorf("detent: %w", err)
	}
	client := &Client{
		pool:      pool,
		direct:    pb.NewSchedulerServiceClient(pool),
		namespace: cmp.Or(config.Namespace, defaultNamespace),
		logger:    cmp.Or(config.Logger, slog.Default()),
	}
	client.SchedulerServiceClient = pb.NewSchedulerServiceClient(&safeCalls{
		pool:      pool,
		gatherer:  newGatherer(client.direct),
		namespace: client.namespace,
		retryFor:  cmp.Or(config.RetryFor, transport.RetryFor),
	})
	return client, nil
}

// Close ends the client's calls and connections. Let its workers return first, so that they report their results.
func (c *Client) Close() { c.pool.Close() }

// Schedule stores a job with its triggers. Submitting the same definition again changes nothing.
func (c *Client) Schedule(ctx context.Context, job Job) (*pb.ScheduleJobResponse, error) {
	request, err := job.Request()
	if err != nil {
		return nil, err
	}
	return c.ScheduleJob(ctx, request)
}

// Reschedule replaces one trigger. A job's only trigger has the job's key.
func (c *Client) Reschedule(ctx context.Context, triggerKey Key, trigger Trigger) (*pb.RescheduleJobResponse, error) {
	request, err := trigger.replacing(triggerKey)
	if err != nil {
		return nil, err
	}
	return c.RescheduleJob(ctx, request)
}

// Delete removes a job and its triggers, and cancels its runs.
func (c *Client) Delete(ctx context.Context, key Key) (*pb.DeleteJobResponse, error) {
	return c.DeleteJob(ctx, &pb.DeleteJobRequest{Key: key.Message()})
}

// Reason gives the stable word that the server gave for an error, such as "JOB_EXISTS", or "".
func Reason(err error) string { return transport.Reason(err) }
