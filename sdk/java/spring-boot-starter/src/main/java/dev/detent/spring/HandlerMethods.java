package dev.detent.spring;

import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;

/** Finds the methods with {@link JobHandler} in all beans, lazy ones included. */
final class HandlerMethods {
  private HandlerMethods() {}

  /** By handler name. */
  static Map<String, HandlerMethod> find(ConfigurableListableBeanFactory beans) {
    var handlers = new TreeMap<String, HandlerMethod>();
    for (String beanName : beans.getBeanNamesForType(Object.class)) {
      if (ScopedProxyUtils.isScopedTarget(beanName)) continue;
      Class<?> type = AutoProxyUtils.determineTargetClass(beans, beanName);
      if (type == null || !AnnotationUtils.isCandidateClass(type, List.of(JobHandler.class))) continue;
      for (Method method : MethodIntrospector.selectMethods(type, HandlerMethods::isAnnotated)) {
        var handler = new HandlerMethod(method, () -> beans.getBean(beanName));
        var annotation = AnnotatedElementUtils.findMergedAnnotation(method, JobHandler.class);
        if (annotation == null) throw handler.invalid("has @JobSchedule, but no @JobHandler to name it");
        String name = beans.resolveEmbeddedValue(annotation.value());
        if (name == null || name.isBlank()) throw handler.invalid("has an empty name");
        var other = handlers.put(name, handler);
        if (other != null) throw handler.invalid("is named \"" + name + "\", and so is " + other);
      }
    }
    return handlers;
  }

  private static boolean isAnnotated(Method method) {
    return AnnotatedElementUtils.hasAnnotation(method, JobHandler.class)
        || AnnotatedElementUtils.hasAnnotation(method, JobSchedule.class);
  }
}
