package detent

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	pb "detent/gen/detent/v1"
	"detent/internal/transport"
)

// Try calls the handler once, with no server, and gives the result that a worker would report. The end of ctx
// interrupts it. Package detenttest has an easier form.
func (h Handler) Try(ctx context.Context, fired *pb.FiredRun) *pb.RunResult {
	a := newAttempt(ctx, fired, func(a *attempt, progress *string) {
		if progress != nil {
			a.renew()
		}
	})
	finished := make(chan struct{})
	go h.call(otel.Tracer("detent"), a, func() { close(finished) })
	<-finished
	return a.result
}

// call runs the handler in a span, and settles the attempt's result however the handler ends. It then calls onFinished,
// unless the worker had given the attempt up.
func (h Handler) call(tracer trace.Tracer, a *attempt, onFinished func()) {
	ctx, span := startSpan(tracer, a)
	if h.KeepAlive > 0 && a.fired.Timeout != nil {
		go keepAlive(a, h.KeepAlive)
	}
	// This error stands if the handler neither returns nor panics.
	err := errors.New("the handler's goroutine exited, as by runtime.Goexit")
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v", value)
			a.write(fmt.Appendf(nil, "%v\n\n%s", err, debug.Stack()))
		}
		if _, snoozed := errors.AsType[snooze](err); err != nil && !snoozed {
			span.RecordError(err)
			span.SetStatus(codes.Error, "")
		}
		span.End()
		if a.finish(err) {
			onFinished()
		}
	}()
	returned := h.Func(handlerContext{ctx, &a.watched}, a.run())
	if returned != nil {
		// The methods of a nil pointer that was returned as an error may panic, and must do so while that is caught.
		_ = failureOf(returned)
	}
	err = returned
}

// startSpan continues the trace that scheduled the job.
func startSpan(tracer trace.Tracer, a *attempt) (context.Context, trace.Span) {
	// A span around the whole worker is no parent of its runs.
	parent := trace.ContextWithSpanContext(a.ctx, trace.SpanContext{})
	if a.fired.Traceparent != "" {
		parent = propagation.TraceContext{}.Extract(parent, propagation.MapCarrier{"traceparent": a.fired.Traceparent})
	}
	return tracer.Start(parent, "handle "+a.fired.Handler, trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(
		attribute.String("detent.handler", a.fired.Handler),
		attribute.String("detent.job.group", a.fired.JobKey.GetGroup()),
		attribute.String("detent.job.name", a.fired.JobKey.GetName()),
		attribute.String("detent.run.id", a.fired.RunId),
		attribute.Int("detent.run.attempt", int(a.fired.Attempt)),
	))
}

// keepAlive beats three times in each timeout, so that one late heartbeat costs nothing.
func keepAlive(a *attempt, ceiling time.Duration) {
	ctx, cancel := context.WithTimeout(a.ctx, ceiling)
	defer cancel()
	for transport.Sleep(ctx, a.fired.Timeout.AsDuration()/3) {
		a.heartbeat(nil)
	}
}
