import {
  type ProxyTracerProvider,
  propagation,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import type { Handler, Run } from "./run.ts";

/** Undefined until the program registers an OpenTelemetry SDK, so that without one a run costs no span. */
export function registeredTracer(): Tracer | undefined {
  return (trace.getTracerProvider() as Partial<ProxyTracerProvider>).getDelegateTracer?.("detent");
}

/** Calls a handler in a span that continues the trace which scheduled its job. */
export function handleInSpan(tracer: Tracer, traceparent: string, handler: Handler, run: Run): Promise<void> {
  const attributes = {
    "detent.handler": run.handler,
    "detent.job.group": run.jobKey.group,
    "detent.job.name": run.jobKey.name,
    "detent.run.id": run.runId,
    "detent.run.attempt": run.attempt,
  };
  const parent = propagation.extract(ROOT_CONTEXT, { traceparent });
  return tracer.startActiveSpan(
    `handle ${run.handler}`,
    { kind: SpanKind.CONSUMER, attributes },
    parent,
    async (span) => {
      try {
        await handler(run);
      } catch (error) {
        if (error instanceof Error) span.recordException(error);
        span.setStatus({ code: SpanStatusCode.ERROR });
        throw error;
      } finally {
        span.end();
      }
    },
  );
}
