package dev.detent.spring;

import dev.detent.Detent;
import dev.detent.Worker;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.boot.availability.AvailabilityChangeEvent;
import org.springframework.boot.availability.LivenessState;
import org.springframework.context.ApplicationListener;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.event.ContextClosedEvent;

/**
 * Starts the worker and declares the schedules with the application, and drains the worker before any bean is
 * destroyed. With {@code detent.auto-startup=false}, call {@link #start} yourself.
 */
public final class DetentLifecycle implements SmartLifecycle, ApplicationListener<ContextClosedEvent> {
  private static final Log LOG = LogFactory.getLog(DetentLifecycle.class);
  /**
   * Between the web server's two phases. The drain begins with the context's close, so it runs beside the web server's
   * graceful shutdown, and is then waited for here, where Spring's limit on a phase does not cut it short.
   */
  private static final int PHASE = SmartLifecycle.DEFAULT_PHASE - 1536;

  private final Detent detent;
  private final DetentProperties properties;
  private final ConfigurableApplicationContext context;
  private volatile boolean isRunning;
  /** Null without handlers. */
  private volatile Worker worker;
  /** Null without a group of schedules. */
  private volatile Declaration declaration;

  DetentLifecycle(Detent detent, DetentProperties properties, ConfigurableApplicationContext context) {
    this.detent = detent;
    this.properties = properties;
    this.context = context;
  }

  @Override
  public synchronized void start() {
    if (isRunning) return;
    var handlers = HandlerMethods.find(context.getBeanFactory());
    var request = new DeclaredJobs(properties.schedules(), context.getEnvironment()).requestFor(handlers);
    worker = handlers.isEmpty() ? null : startWorker(handlers);
    declaration = request.map(jobs -> new Declaration(detent, jobs)).orElse(null);
    isRunning = true;
    // An application that only schedules has nothing to wait for.
    if (worker != null) awaitAcceptance();
    if (worker != null) worker.done().exceptionally(this::onRefusal);
    if (declaration != null) declaration.done().exceptionally(this::onDeclarationRefused);
  }

  @Override
  public void onApplicationEvent(ContextClosedEvent event) {
    if (event.getApplicationContext() == context && worker != null) worker.stop();
  }

  @Override
  public synchronized void stop() {
    if (declaration != null) declaration.cancel();
    if (worker != null) worker.close();
    isRunning = false;
  }

  @Override
  public boolean isRunning() {
    return isRunning;
  }

  @Override
  public boolean isAutoStartup() {
    return properties.autoStartup();
  }

  @Override
  public int getPhase() {
    return PHASE;
  }

  DetentHealth health() {
    return DetentHealth.of(detent, isRunning ? worker : null, isRunning ? declaration : null);
  }

  private Worker startWorker(Map<String, HandlerMethod> handlers) {
    var options = detent.worker()
        .name(properties.workerName())
        .capacity(properties.capacity())
        .grace(properties.grace())
        .keepAliveFor(properties.keepAliveFor());
    handlers.forEach(options::handle);
    return options.start();
  }

  /** A refusal fails the start-up. An outage does not, since the application can serve, and use the inbox, without. */
  private void awaitAcceptance() {
    var declared = declaration == null ? CompletableFuture.completedFuture(null) : declaration.done();
    try {
      CompletableFuture.allOf(worker.ready(), declared).get(properties.startupWait().toMillis(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException outage) {
      LOG.warn("Detent has not answered at " + properties.server() + "; starting without it, and still trying");
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
    } catch (ExecutionException refusal) {
      stop();
      throw new IllegalStateException("Cannot work for Detent: " + refusal.getCause().getMessage(), refusal.getCause());
    }
  }

  private Void onRefusal(Throwable error) {
    AvailabilityChangeEvent.publish(context, error, LivenessState.BROKEN);
    return null;
  }

  private Void onDeclarationRefused(Throwable error) {
    LOG.error(error.getMessage());
    return null;
  }
}
