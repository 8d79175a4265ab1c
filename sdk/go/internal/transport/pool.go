// Package transport carries calls to whichever of several servers works, and rides out failed calls and broken streams.
package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"unicode"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// ErrClosed is the error of a call on a closed pool.
var ErrClosed = status.Error(codes.Canceled, "the client is closed")

// Pool has a channel for each server. Calls stay with one until it fails, and then go to another that is connected.
// It adds the token and the trace to each call, and retries nothing.
type Pool struct {
	addresses []string
	token     string
	lifetime  context.Context
	end       context.CancelFunc

	mu sync.Mutex
	// channels is in order of preference. It is replaced, never changed in place.
	channels []*channel
}

// NewPool connects on first use. An entry of servers may hold several addresses, separated by commas.
func NewPool(servers []string, token string, tlsConfig *tls.Config) (*Pool, error) {
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	p := &Pool{addresses: strings.FieldsFunc(strings.Join(servers, ","), isSeparator), token: strings.TrimSpace(token)}
	if len(p.addresses) == 0 {
		return nil, errors.New("give at least one server")
	}
	if strings.ContainsFunc(p.token, func(r rune) bool { return r < '!' || r > '~' }) {
		return nil, errors.New("a token may hold only printable ASCII, without spaces")
	}
	p.lifetime, p.end = context.WithCancel(context.Background())
	// The order is random, so that clients which share a list spread over the nodes.
	for _, index := range rand.Perm(len(p.addresses)) {
		c, err := openChannel(p.addresses[index], tlsConfig)
		if err != nil {
			p.Close()
			return nil, err
		}
		p.channels = append(p.channels, c)
		go c.dropWhenFrozen(p.lifetime)
	}
	return p, nil
}

// Close ends every call.
func (p *Pool) Close() {
	p.end()
	for _, c := range p.ordered() {
		// The only error is that it was closed already.
		_ = c.Close()
	}
}

// Invoke tries a call once.
func (p *Pool) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	c, err := p.pick(ctx)
	if err != nil {
		return err
	}
	c.calls.Add(1)
	defer c.calls.Add(-1)
	return p.failure(ctx, c, c.Invoke(p.withHeaders(ctx), method, request, reply, options...))
}

// NewStream opens a stream once.
func (p *Pool) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	c, err := p.pick(ctx)
	if err != nil {
		return nil, err
	}
	stream, err := c.NewStream(p.withHeaders(ctx), desc, method, options...)
	if err != nil {
		return nil, p.failure(ctx, c, err)
	}
	c.calls.Add(1)
	context.AfterFunc(stream.Context(), func() { c.calls.Add(-1) })
	return &pooledStream{stream, func(err error) error { return p.failure(ctx, c, err) }}, nil
}

type pooledStream struct {
	grpc.ClientStream
	failure func(error) error
}

func (s *pooledStream) RecvMsg(message any) error { return s.failure(s.ClientStream.RecvMsg(message)) }

// TraceHeaders gives the headers that carry the trace of ctx. There are none until the program sets a propagator.
func TraceHeaders(ctx context.Context) map[string]string {
	headers := propagation.MapCarrier{}
	otel.GetTextMapPropagator().Inject(ctx, headers)
	return headers
}

func (p *Pool) withHeaders(ctx context.Context) context.Context {
	headers := metadata.New(TraceHeaders(ctx))
	if p.token != "" {
		headers.Set("authorization", "Bearer "+p.token)
	}
	own, _ := metadata.FromOutgoingContext(ctx)
	for name, values := range own {
		headers[name] = values
	}
	return metadata.NewOutgoingContext(ctx, headers)
}

// failure gives a call's error its meaning, and makes a server that is of no use the last choice.
func (p *Pool) failure(ctx context.Context, c *channel, err error) error {
	cause, isStatus := status.FromError(err)
	switch {
	case err == nil || !isStatus:
		return err
	case p.lifetime.Err() != nil:
		return ErrClosed
	case ctx.Err() != nil && IsUnavailable(context.Cause(ctx)):
		err = context.Cause(ctx)
	case ctx.Err() == nil && isOutOfReach(cause):
		err = status.Error(codes.Unavailable, cause.Message())
	}
	if IsUnavailable(err) || status.Code(err) == codes.DeadlineExceeded {
		p.mu.Lock()
		defer p.mu.Unlock()
		others := slices.DeleteFunc(slices.Clone(p.channels), func(each *channel) bool { return each == c })
		p.channels = append(others, c)
	}
	return err
}

func (p *Pool) ordered() []*channel {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.channels
}

// pick gives a connected channel, or a failed one if all have failed: a call on it reports the cause.
func (p *Pool) pick(ctx context.Context) (*channel, error) {
	if first := p.ordered()[0]; first.GetState() == connectivity.Ready {
		return first, nil
	}
	waiting, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	for waiting.Err() == nil {
		if p.lifetime.Err() != nil {
			return nil, ErrClosed
		}
		channels := p.ordered()
		states := make([]connectivity.State, len(channels))
		for index, c := range channels {
			if states[index] = c.state(); states[index] == connectivity.Ready {
				return c, nil
			}
		}
		if !slices.ContainsFunc(states, func(state connectivity.State) bool { return state != connectivity.TransientFailure }) {
			return channels[0], nil
		}
		waitForChange(waiting, channels, states)
	}
	if ctx.Err() != nil {
		return nil, status.FromContextError(ctx.Err()).Err()
	}
	return nil, status.Errorf(codes.Unavailable, "no answer from %s", strings.Join(p.addresses, ", "))
}

func waitForChange(ctx context.Context, channels []*channel, states []connectivity.State) {
	unchanged, changed := context.WithCancel(ctx)
	defer changed()
	for index, c := range channels {
		go func() {
			c.WaitForStateChange(unchanged, states[index])
			changed()
		}()
	}
	<-unchanged.Done()
}
