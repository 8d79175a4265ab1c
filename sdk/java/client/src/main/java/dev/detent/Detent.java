package dev.detent;

import com.google.protobuf.Message;
import dev.detent.v1.GetJobRequest;
import dev.detent.v1.GetJobResponse;
import dev.detent.v1.Key;
import dev.detent.v1.ScheduleJobRequest;
import dev.detent.v1.ScheduleJobResponse;
import dev.detent.v1.ScheduleJobsRequest;
import dev.detent.v1.ScheduleJobsResponse;
import dev.detent.v1.SchedulerServiceGrpc;
import dev.detent.v1.SchedulerServiceGrpc.SchedulerServiceBlockingStub;
import dev.detent.v1.WatchEventsRequest;
import dev.detent.v1.WatchEventsResponse;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * A client of a Detent server or cluster. One serves all of an application's threads. Its calls take effect at once,
 * and join no transaction. A failed one throws gRPC's {@link StatusRuntimeException}.
 */
public final class Detent implements AutoCloseable {
  static final String DEFAULT_NAMESPACE = "default";

  private final String namespace;
  private final Json json;
  private final ErrorListener errors;
  private final Tracing tracing;
  private final Servers servers;
  private final Channel channel;
  private final Gatherer gatherer;
  private final Set<Worker> workers = ConcurrentHashMap.newKeySet();
  private final Set<EventWatch> watches = ConcurrentHashMap.newKeySet();
  private boolean isClosing;

  Detent(ClientOptions options) {
    namespace = options.namespace;
    json = options.json;
    errors = options.errors;
    tracing = new Tracing(options.openTelemetry);
    servers = new Servers(options.addresses, options::credentialsFor);
    channel = new ApiChannel(servers, namespace, options.token, options.retryForMs, tracing);
    gatherer = new Gatherer(channel, tracing);
  }

  /** Begins a client for one address, or several that commas separate. Each is "host:port" or an http(s) URL. */
  public static ClientOptions builder(String servers) {
    return new ClientOptions(servers);
  }

  public String namespace() {
    return namespace;
  }

  /** The whole API. Each call gets the namespace, the token, the trace, a request id, retries and failover. */
  public SchedulerServiceBlockingStub api() {
    return SchedulerServiceGrpc.newBlockingStub(channel);
  }

  /** Gives the same to any other stub, as in {@code SchedulerServiceGrpc.newFutureStub(detent.channel())}. */
  public Channel channel() {
    return channel;
  }

  /** The everyday edits, made by calls. */
  public JobScheduler scheduler() {
    return new JobScheduler(json) {
      @Override
      public void submit(Message request) {
        if (request instanceof ScheduleJobRequest job) Calls.await(gatherer.schedule(job));
        else ClientCalls.blockingUnaryCall(channel, Commands.methodOf(request), CallOptions.DEFAULT, request);
      }
    };
  }

  /** The inbox, with this client's namespace and JSON library. */
  public Inbox inbox() {
    return new Inbox("", namespace, json);
  }

  /** Stores a job, and answers with its triggers' next fire times. Concurrent calls share a request. */
  public ScheduleJobResponse schedule(JobSpec job) {
    return Calls.await(gatherer.schedule(job.toRequest(json)));
  }

  /** The same, without waiting. Calls that are in flight together may be applied in any order. */
  public CompletableFuture<ScheduleJobResponse> scheduleAsync(JobSpec job) {
    // What the caller chains to the future must not run on a network thread.
    return gatherer.schedule(job.toRequest(json)).whenCompleteAsync((answer, error) -> {}, Threads.CALLBACKS);
  }

  /** Stores up to 1,000 jobs in one transaction, all or none. */
  public List<ScheduleJobResponse> scheduleAll(Collection<JobSpec> jobs) {
    if (jobs.isEmpty()) return List.of();
    var request = ScheduleJobsRequest.newBuilder();
    for (var job : jobs) request.addRequests(job.toRequest(json));
    var results = api().scheduleJobs(request.build()).getResultsList();
    return results.stream().map(ScheduleJobsResponse.Result::getScheduled).toList();
  }

  /** A job with its triggers. Empty if it is unknown, has been deleted, or has ended with its last run. */
  public Optional<GetJobResponse> findJob(Key key) {
    try {
      return Optional.of(api().getJob(GetJobRequest.newBuilder().setKey(key).build()));
    } catch (StatusRuntimeException error) {
      if (Errors.reasonOf(error).equals("JOB_NOT_FOUND")) return Optional.empty();
      throw error;
    }
  }

  /** Begins a worker. Give it handlers, and then call {@code start}. */
  public WorkerOptions worker() {
    return new WorkerOptions(this::start);
  }

  /**
   * Follows what fires, ends and is skipped. The listener gets one batch at a time, and may block. To go on after a
   * restart, save a batch's cursor and put it in the request.
   */
  public synchronized EventWatch watchEvents(WatchEventsRequest request, Consumer<WatchEventsResponse> listener) {
    requireOpen();
    var watch = new EventWatch(channel, request, listener, errors);
    watches.add(watch);
    watch.done().whenComplete((nothing, error) -> watches.remove(watch));
    return watch;
  }

  /** Whether some server says that it is ready. It needs no token, and takes 3 s at most. */
  public boolean isAvailable() {
    return Calls.await(servers.isAnyServing());
  }

  /** Stops this client's workers, waits for them, and closes its connections. */
  @Override
  public void close() {
    synchronized (this) {
      isClosing = true;
    }
    workers.forEach(Worker::stop);
    workers.forEach(Worker::close);
    watches.forEach(EventWatch::close);
    servers.close();
  }

  static String namespaceOf(String name) {
    return name == null || name.isEmpty() ? DEFAULT_NAMESPACE : name;
  }

  private synchronized Worker start(WorkerOptions options) {
    requireOpen();
    var worker = new Worker(channel, json, tracing, errors, options);
    workers.add(worker);
    worker.done().whenComplete((nothing, error) -> workers.remove(worker));
    return worker;
  }

  private void requireOpen() {
    if (isClosing) throw new IllegalStateException("the client is closed");
  }
}
