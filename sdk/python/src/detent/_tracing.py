"""OpenTelemetry. Until the program registers an SDK, calls carry no trace and runs cost no span."""

from opentelemetry import context, propagate, trace

from detent._run import Run
from detent._transport import Headers


def trace_headers() -> Headers:
    headers: dict[str, str] = {}
    propagate.inject(headers)
    return tuple((name.lower(), value) for name, value in headers.items())


def enter_span(run: Run[object], traceparent: str) -> trace.Span | None:
    """Starts a span that continues the trace which scheduled the job, and makes it current for good in this context."""
    provider = trace.get_tracer_provider()
    if isinstance(provider, trace.ProxyTracerProvider):
        return None
    attributes: dict[str, str | int] = {
        "detent.handler": run.handler,
        "detent.job.group": run.job_key.group,
        "detent.job.name": run.job_key.name,
        "detent.run.id": run.run_id,
        "detent.run.attempt": run.attempt,
    }
    parent = propagate.extract({"traceparent": traceparent})
    tracer = provider.get_tracer("detent")
    span = tracer.start_span(f"handle {run.handler}", parent, trace.SpanKind.CONSUMER, attributes)
    context.attach(trace.set_span_in_context(span, parent))
    return span


def end_span(span: trace.Span, error: BaseException | None) -> None:
    if error is not None:
        span.record_exception(error)
        span.set_status(trace.StatusCode.ERROR)
    span.end()
