package dev.detent;

import com.google.protobuf.Message;
import java.util.List;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** Reads any list of the API as a stream. */
public final class Pages {
  private Pages() {}

  /**
   * Fetches each page when the stream reaches it. For example:
   * {@code Pages.stream(request, detent.api()::listRuns, ListRunsResponse::getRunsList)}.
   */
  public static <I extends Message, O extends Message, T> Stream<T> stream(
      I first, Function<I, O> list, Function<O, List<T>> itemsOf) {
    var tokenField = first.getDescriptorForType().findFieldByName("page_token");
    if (tokenField == null) throw new IllegalArgumentException(first.getClass().getSimpleName() + " has no pages");
    var pages = new Spliterators.AbstractSpliterator<O>(Long.MAX_VALUE, Spliterator.ORDERED) {
      private I request = first;

      @Override
      @SuppressWarnings("unchecked") // A message's builder builds the same type.
      public boolean tryAdvance(Consumer<? super O> action) {
        if (request == null) return false;
        O page = list.apply(request);
        Object token = page.getField(page.getDescriptorForType().findFieldByName("next_page_token"));
        request = token.equals("") ? null : (I) first.toBuilder().setField(tokenField, token).build();
        action.accept(page);
        return true;
      }
    };
    return StreamSupport.stream(pages, false).flatMap(page -> itemsOf.apply(page).stream());
  }
}
