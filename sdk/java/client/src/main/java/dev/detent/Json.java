package dev.detent;

import java.lang.reflect.Type;

/** The JSON library that converts the components of typed data, other than strings. */
public interface Json {
  /** Gson, with java.time as ISO 8601 text. */
  Json DEFAULT = new GsonJson();

  String write(Object value) throws Exception;

  Object read(String json, Type type) throws Exception;
}
