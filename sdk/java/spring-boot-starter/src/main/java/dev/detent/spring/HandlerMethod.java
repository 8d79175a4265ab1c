package dev.detent.spring;

import dev.detent.Handler;
import dev.detent.Run;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.function.Supplier;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.util.ReflectionUtils;

/** A method with {@link JobHandler}, as a handler. What could not work is refused when it is made, at start-up. */
final class HandlerMethod implements Handler {
  private final Method method;
  private final Supplier<Object> beans;
  private final List<Function<Run, Object>> arguments;

  HandlerMethod(Method method, Supplier<Object> beans) {
    this.method = method;
    this.beans = beans;
    arguments = Arrays.stream(method.getParameterTypes()).map(this::argumentFor).toList();
    // A proxy cannot pass such a call on, so the method would see a bean whose fields are all null.
    if (Modifier.isPrivate(method.getModifiers())) throw invalid("must not be private");
    Class<?> returned = method.getReturnType();
    if (returned != void.class && !Future.class.isAssignableFrom(returned) && returned != CompletionStage.class) {
      throw invalid("must return void, a Future or a CompletionStage");
    }
    boolean isAsync = AnnotatedElementUtils.hasAnnotation(method, Async.class)
        || AnnotatedElementUtils.hasAnnotation(method.getDeclaringClass(), Async.class);
    if (isAsync && returned == void.class) throw invalid("is @Async, so its run would succeed before it had begun");
  }

  @Override
  public void handle(Run run) throws Exception {
    Object bean = beans.get();
    Method callable = AopUtils.selectInvocableMethod(method, bean.getClass());
    ReflectionUtils.makeAccessible(callable);
    try {
      Object returned = callable.invoke(bean, arguments.stream().map(argument -> argument.apply(run)).toArray());
      if (returned instanceof CompletionStage<?> stage) returned = stage.toCompletableFuture();
      if (returned instanceof Future<?> future) await(future);
    } catch (InvocationTargetException | ExecutionException wrapper) {
      if (wrapper.getCause() instanceof Exception exception) throw exception;
      if (wrapper.getCause() instanceof Error error) throw error;
      throw new UndeclaredThrowableException(wrapper.getCause());
    }
  }

  /** Null if the method declares none. */
  JobSchedule schedule() {
    return AnnotatedElementUtils.findMergedAnnotation(method, JobSchedule.class);
  }

  IllegalStateException invalid(String problem) {
    return new IllegalStateException("The job handler " + this + " " + problem);
  }

  @Override
  public String toString() {
    return method.getDeclaringClass().getName() + "." + method.getName();
  }

  private static void await(Future<?> future) throws InterruptedException, ExecutionException {
    try {
      future.get();
    } finally {
      future.cancel(true);
    }
  }

  private Function<Run, Object> argumentFor(Class<?> type) {
    if (type == Run.class) return run -> run;
    if (type.isRecord()) return run -> run.data(type.asSubclass(Record.class));
    throw invalid("takes a " + type.getSimpleName() + ", but may take only a Run, and a record for the data");
  }
}
