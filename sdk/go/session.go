package detent

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"google.golang.org/grpc"

	pb "detent/gen/detent/v1"
	"detent/internal/transport"
)

const (
	// lastCall is the time, after the grace, that aborted handlers have to return and be reported.
	lastCall = 3 * time.Second
	// handBackTime is the time after that to hand back the attempts of handlers that have not returned.
	handBackTime = time.Second
)

// session is one Run of a Worker. It passes through three states:
//
//   - taking: the stream is open with the worker's capacity, and is reopened when it breaks.
//   - draining, once told to stop: the stream is reopened with no capacity, as the lease on what is still held.
//   - closed: when nothing is held, when the grace has run out, or on an error that retrying cannot mend.
type session struct {
	Worker
	handlers   map[string]Handler
	reporter   *reporter
	heartbeats *heartbeats
	// values is the parent of the handlers' contexts.
	values context.Context
	// open ends when the session is closed, and taking when it no longer takes work.
	open, taking      context.Context
	close, stopTaking context.CancelFunc
	handling          atomic.Int64
	greeted           sync.Once
	// resumeToken belongs to the goroutine that reads the stream.
	resumeToken string

	mu sync.Mutex
	// held has, by token, every attempt whose result has not been answered.
	held map[string]*attempt
	// opening says that a stream has been asked for, and has neither said hello nor failed.
	opening  bool
	stopping bool
	fatal    error
}

func runSession(ctx context.Context, w Worker, handlers map[string]Handler) error {
	s := &session{Worker: w, handlers: handlers, values: context.WithoutCancel(ctx), held: map[string]*attempt{}}
	s.open, s.close = context.WithCancel(context.Background())
	s.taking, s.stopTaking = context.WithCancel(s.open)
	s.reporter = &reporter{client: w.Client, worker: s, wake: newWakeup()}
	s.heartbeats = newHeartbeats(w.Client)
	go s.reporter.run(s.open)
	go s.heartbeats.run(s.open)
	defer context.AfterFunc(ctx, s.stop)()

	s.watch(s.taking, w.Capacity)
	if s.resumeToken != "" {
		s.watch(s.open, 0)
	}
	s.close()

	unreported := s.abortAll()
	if len(unreported) > 0 {
		w.Client.logger.Error("detent: the worker stopped without reporting attempts, which may count as lost", "attempts", len(unreported))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fatal
}

// watch keeps a stream open for as long as a state lasts.
func (s *session) watch(state context.Context, capacity int) {
	// A stream of the taking state can still open or break after that state has ended, which must not count.
	setOpening := func(opening bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if state.Err() == nil {
			s.opening = opening
			s.advanceStop()
		}
	}
	err := transport.Stream[pb.WatchTriggersResponse]{
		Open: func(ctx context.Context) (grpc.ServerStreamingClient[pb.WatchTriggersResponse], error) {
			setOpening(true)
			return s.Client.direct.WatchTriggers(ctx, s.request(capacity))
		},
		OnMessage: func(message *pb.WatchTriggersResponse) bool {
			s.receive(message)
			if message.Hello != nil {
				s.resumeToken = message.Hello.ResumeToken
				setOpening(false)
				if s.OnReady != nil {
					s.greeted.Do(func() { go s.OnReady() })
				}
			}
			return true
		},
		OnOutage: func(err error) { s.Client.logger.Warn("detent: the worker has no stream; still trying", "error", err) },
		OnBreak:  func() { setOpening(false) },
		IsUrgent: func() bool { return len(s.heldAttempts()) > 0 },
	}.Follow(state)
	if err != nil {
		s.fail(err)
	}
}

func (s *session) request(capacity int) *pb.WatchTriggersRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &pb.WatchTriggersRequest{
		Namespace:   s.Client.namespace,
		Handlers:    slices.Sorted(maps.Keys(s.handlers)),
		Capacity:    new(int32(capacity)),
		Worker:      s.Name,
		HeldTokens:  slices.Collect(maps.Keys(s.held)),
		ResumeToken: s.resumeToken,
		Resumes:     true,
	}
}

func (s *session) receive(message *pb.WatchTriggersResponse) {
	tracer := otel.Tracer("detent")
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, fired := range message.Fired {
		if s.held[fired.Token] != nil {
			continue
		}
		a := newAttempt(s.values, fired, s.heartbeats.add)
		s.held[fired.Token] = a
		if handler, known := s.handlers[fired.Handler]; known && !s.stopping {
			s.handling.Add(1)
			go handler.call(tracer, a, func() { s.report(a) })
		} else {
			a.release()
			s.reporter.add(a)
		}
	}
	for _, cancellation := range message.Cancellations {
		if a := s.held[cancellation.Token]; a != nil {
			a.cancel(causeOf(cancellation))
		}
	}
	// With less room, results may linger no more.
	s.reporter.wake.signal()
}

func (s *session) report(a *attempt) {
	if failed := a.result.GetFailed(); failed != nil {
		runLogger(s.Client.logger, a).Error("detent: a handler failed", "error", failed.Message)
	}
	s.handling.Add(-1)
	s.reporter.add(a)
}

func (s *session) stop() {
	s.mu.Lock()
	s.stopping = true
	s.advanceStop()
	s.mu.Unlock()
	s.reporter.wake.signal()

	if !transport.Sleep(s.open, s.Grace) {
		return
	}
	aborted := s.abortAll()
	if !transport.Sleep(s.open, lastCall) {
		return
	}
	// No later result could be sent, so these runs would be delivered again in any case, but 10 s later and as lost.
	for _, a := range aborted {
		if a.abandon() {
			runLogger(s.Client.logger, a).Error("detent: the handler was still running when the worker stopped, and its run is handed back")
			s.report(a)
		}
	}
	transport.Sleep(s.open, handBackTime)
	s.close()
}

// advanceStop closes a stream only after its hello, whose resume token hands back the runs that were on their way.
// The caller holds the lock.
func (s *session) advanceStop() {
	switch {
	case !s.stopping || s.opening:
	case s.taking.Err() == nil:
		s.opening = true
		s.stopTaking()
	case len(s.held) == 0:
		s.close()
	}
}

func (s *session) heldAttempts() []*attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.held))
}

func (s *session) abortAll() []*attempt {
	held := s.heldAttempts()
	for _, a := range held {
		a.cancel(ErrStopping)
	}
	return held
}

func (s *session) load() (isHandling, hasRoomToSpare bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.handling.Load() > 0, !s.stopping && len(s.held) <= s.Capacity/2
}

func (s *session) forget(settled []*attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range settled {
		delete(s.held, a.fired.Token)
	}
	s.advanceStop()
}

func (s *session) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.Err() == nil {
		s.fatal, s.stopping = err, true
		s.close()
	}
}
