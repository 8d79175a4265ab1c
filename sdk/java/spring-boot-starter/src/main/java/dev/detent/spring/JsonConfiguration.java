package dev.detent.spring;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.detent.Json;
import java.lang.reflect.Type;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnSingleCandidate;
import org.springframework.context.annotation.Bean;
import tools.jackson.databind.json.JsonMapper;

/** Converts typed data with the application's own Jackson mapper. */
final class JsonConfiguration {
  private JsonConfiguration() {}

  @ConditionalOnClass(JsonMapper.class)
  @ConditionalOnSingleCandidate(JsonMapper.class)
  static class Jackson3 {
    @Bean
    @ConditionalOnMissingBean
    Json detentJson(JsonMapper mapper) {
      return new Json() {
        @Override
        public String write(Object value) {
          return mapper.writeValueAsString(value);
        }

        @Override
        public Object read(String json, Type type) {
          return mapper.readValue(json, mapper.constructType(type));
        }
      };
    }
  }

  @ConditionalOnClass(ObjectMapper.class)
  @ConditionalOnSingleCandidate(ObjectMapper.class)
  static class Jackson2 {
    @Bean
    @ConditionalOnMissingBean
    Json detentJson(ObjectMapper mapper) {
      var reader = mapper.reader(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);
      return new Json() {
        @Override
        public String write(Object value) throws Exception {
          return mapper.writeValueAsString(value);
        }

        @Override
        public Object read(String json, Type type) throws Exception {
          return reader.forType(mapper.constructType(type)).readValue(json);
        }
      };
    }
  }
}
