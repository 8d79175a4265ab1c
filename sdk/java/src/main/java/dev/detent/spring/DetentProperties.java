package dev.detent.spring;

import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The "detent.*" properties.
 *
 * @param capacity how many handlers run at once
 * @param grace how long a stopping worker lets handlers run before it interrupts them
 */
@ConfigurationProperties("detent")
public record DetentProperties(
    @DefaultValue("localhost:7420") String server,
    @DefaultValue("default") String namespace,
    @DefaultValue("") String token,
    @DefaultValue("false") boolean tls,
    @DefaultValue("10") int capacity,
    @DefaultValue("25s") Duration grace) {}
