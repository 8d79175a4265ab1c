import {
  create,
  type DescMessage,
  type DescMethodUnary,
  fromJsonString,
  type MessageInitShape,
  type MessageShape,
  toJsonString,
} from "@bufbuild/protobuf";
import type { ConnectError } from "@connectrpc/connect";
import { callUnaryMethod } from "@connectrpc/connect-query";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { refreshMs, transport } from "./api.ts";
import { useNamespace } from "./place.ts";
import { usePages } from "./use-pages.ts";

export interface ListingOptions<Input extends DescMessage, Output extends DescMessage, Row> {
  method: DescMethodUnary<Input, Output>;
  filter: MessageInitShape<Input>;
  /** The parts of the filter that follow the clock. Their change does not turn back to the first page. */
  moving?: MessageInitShape<Input>;
  /** Tells apart listings that differ only in `moving`. */
  variant?: string;
  rowsOf: (response: MessageShape<Output>) => Row[];
  pageSize: number;
}

export interface ListingPage<Row> {
  rows: Row[];
  nextPageToken: string;
  tookMs: number;
}

const searchMs = 3000;

/** One page of a listing. The server's pages may be short or empty, so this follows them until it has a full one. */
export function useListing<Input extends DescMessage, Output extends DescMessage, Row>(
  options: ListingOptions<Input, Output, Row>,
) {
  const { method, filter, moving, variant = "", rowsOf, pageSize } = options;
  const namespace = useNamespace();
  const textOf = (fields: object) =>
    toJsonString(method.input, create(method.input, { namespace, ...fields } as unknown as MessageInitShape<Input>));
  const name = `${method.name} ${pageSize} ${Object.keys(filter)}`;
  const pages = usePages(name, variant + textOf(filter), textOf({ ...filter, ...moving }));

  const query = useQuery<ListingPage<Row>, ConnectError>({
    queryKey: [name, pages.request, pages.token],
    async queryFn({ signal }) {
      const began = performance.now();
      const page = { rows: [] as Row[], nextPageToken: pages.token, tookMs: 0 };
      do {
        const place = { pageSize: pageSize - page.rows.length, pageToken: page.nextPageToken };
        const request = { ...fromJsonString(method.input, pages.request), ...place };
        const response = await callUnaryMethod(transport, method, request, { signal });
        page.rows.push(...rowsOf(response));
        page.nextPageToken = "nextPageToken" in response ? String(response.nextPageToken) : "";
        page.tookMs = performance.now() - began;
      } while (page.nextPageToken && page.rows.length < pageSize && page.tookMs < searchMs);
      return page;
    },
    // A long search is repeated less often, so that a page left open is no load on the database.
    refetchInterval: ({ state }) => Math.max(refreshMs, 10 * (state.data?.tookMs ?? 0)),
    placeholderData: keepPreviousData,
  });
  return { query, pages };
}
