package transport

import (
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
)

const (
	connectTimeout = 5 * time.Second
	// A frozen server is noticed within about 7 s, before its peers take over its attempts at 10 s.
	quietBeforeProbe = 2 * time.Second
	probeTimeout     = 3 * time.Second
)

// channel is the way to one server.
type channel struct {
	*grpc.ClientConn
	socket atomic.Pointer[countedSocket]
	// calls is how many calls and streams are open.
	calls atomic.Int64
}

type countedSocket struct {
	net.Conn
	reads atomic.Int64
}

func (s *countedSocket) Read(buffer []byte) (int, error) {
	defer s.reads.Add(1)
	return s.Conn.Read(buffer)
}

func openChannel(address string, tlsConfig *tls.Config) (*channel, error) {
	target, secure, err := parseAddress(address, tlsConfig != nil)
	if err != nil {
		return nil, err
	}
	security := insecure.NewCredentials()
	if secure {
		security = credentials.NewTLS(tlsConfig)
	}
	c := &channel{}
	c.ClientConn, err = grpc.NewClient("passthrough:///"+target,
		grpc.WithTransportCredentials(security),
		// A dialer of our own also ignores HTTPS_PROXY, which is set for the internet's sake.
		grpc.WithContextDialer(c.dial),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(256<<20)),
		grpc.WithStaticStreamWindowSize(4<<20),
		grpc.WithStaticConnWindowSize(4<<20),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: connectTimeout,
		}),
	)
	return c, err
}

func (c *channel) dial(ctx context.Context, target string) (net.Conn, error) {
	conn, err := dial(ctx, target)
	if err != nil {
		return nil, err
	}
	socket := &countedSocket{Conn: conn}
	c.socket.Store(socket)
	return socket, nil
}

// state also wakes a channel that is idle.
func (c *channel) state() connectivity.State {
	state := c.GetState()
	if state == connectivity.Idle {
		c.Connect()
	}
	return state
}

// dropWhenFrozen closes a connection that is in use and answers nothing. grpc-go's own keepalive is too slow for
// this: it pings no sooner than after 10 s.
func (c *channel) dropWhenFrozen(ctx context.Context) {
	health := grpc_health_v1.NewHealthClient(c)
	var readsBefore int64
	for Sleep(ctx, quietBeforeProbe) {
		socket := c.socket.Load()
		if socket == nil {
			continue
		}
		if c.calls.Load() > 0 && socket.reads.Load() == readsBefore && c.GetState() == connectivity.Ready {
			probe, cancel := context.WithTimeout(ctx, probeTimeout)
			_, err := health.Check(probe, &grpc_health_v1.HealthCheckRequest{})
			cancel()
			if status.Code(err) == codes.DeadlineExceeded && socket.reads.Load() == readsBefore {
				_ = socket.Close()
			}
		}
		readsBefore = socket.reads.Load()
	}
}
