package dev.detent.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Makes a bean's method a handler. It may take a {@link dev.detent.Run}, and a record for the run's data, in any order.
 * It returns nothing, or a future that is waited for. It is called through the bean's proxy, so {@code @Transactional}
 * applies.
 */
@Documented
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
public @interface JobHandler {
  /** The name that jobs give as their handler. It is stored with them, so it must outlive any renaming of the code. */
  String value();
}
