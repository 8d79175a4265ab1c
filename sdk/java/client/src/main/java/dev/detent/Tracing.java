package dev.detent;

import io.opentelemetry.api.OpenTelemetry;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.propagation.TextMapGetter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Carries a trace from the call that schedules a job to its handler. The server speaks W3C Trace Context. */
final class Tracing {
  private static final String HEADER = "traceparent";
  private static final TextMapGetter<String> TRACEPARENT = new TextMapGetter<>() {
    @Override
    public Iterable<String> keys(String traceparent) {
      return List.of(HEADER);
    }

    @Override
    public String get(String traceparent, String key) {
      return key.equals(HEADER) && !traceparent.isEmpty() ? traceparent : null;
    }
  };

  private final Tracer tracer;

  Tracing(OpenTelemetry openTelemetry) {
    tracer = openTelemetry.getTracer("detent");
  }

  /** The headers of the thread's current trace, which are none outside a trace. */
  Map<String, String> headers() {
    var headers = new HashMap<String, String>();
    W3CTraceContextPropagator.getInstance().inject(Context.current(), headers, Map::put);
    return headers;
  }

  void handleInSpan(Handler handler, Run run, String traceparent) throws Exception {
    var span = tracer.spanBuilder("handle " + run.handler())
        .setParent(W3CTraceContextPropagator.getInstance().extract(Context.root(), traceparent, TRACEPARENT))
        .setSpanKind(SpanKind.CONSUMER)
        .setAttribute("detent.handler", run.handler())
        .setAttribute("detent.job.group", run.jobKey().getGroup())
        .setAttribute("detent.job.name", run.jobKey().getName())
        .setAttribute("detent.run.id", run.runId())
        .setAttribute("detent.run.attempt", run.attempt())
        .startSpan();
    var scope = span.makeCurrent();
    try (scope) {
      handler.handle(run);
    } catch (Exception | Error error) {
      span.recordException(error).setStatus(StatusCode.ERROR);
      throw error;
    } finally {
      span.end();
    }
  }
}
