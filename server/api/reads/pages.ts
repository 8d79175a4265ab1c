import { createHash } from "node:crypto";
import { create, type DescMessage, type MessageInitShape, type MessageShape, toBinary } from "@bufbuild/protobuf";
import { invalid } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { type Listing, LOAD_AT_ONCE, type PageRequest, type Position } from "../../store/listings/listing.ts";
import { countOf } from "../fields.ts";

const DEFAULT_PAGE_SIZE = 100;
const MAX_PAGE_SIZE = 1000;
/** The most bytes of items in a page. It leaves room for the page token, and for each item's tag and length. */
const PAGE_BYTES = LIMITS.message_bytes - 16 * 1024;

export interface PagedRequest {
  $typeName: string;
  pageSize: number;
  pageToken: string;
}

export interface Paging<Item, Schema extends DescMessage> {
  /** Everything that decides what is listed. A token is good for this filter only. */
  filter: unknown;
  list(page: PageRequest): Listing<Item>;
  schema: Schema;
  toMessage(item: Item): MessageInitShape<Schema>;
  /** Reads further fields for the items of a page, all at once. */
  readMore?: ((items: Item[]) => Promise<MessageInitShape<Schema>[]>) | undefined;
}

/** Gives a listing's items with their further fields, which are read for many items at a time. */
async function* withMore<Item, More>(
  listing: Listing<Item>,
  size: number,
  readMore: (items: Item[]) => Promise<More[]>,
): Listing<{ item: Item; more?: More }> {
  for (;;) {
    const batch: { item: Item; position: Position }[] = [];
    let next: Awaited<ReturnType<typeof listing.next>>;
    do {
      next = await listing.next();
      if (!next.done) batch.push(next.value);
    } while (!next.done && batch.length < size);
    const more = await readMore(batch.map(({ item }) => item));
    for (const [index, { item, position }] of batch.entries()) yield { item: { item, more: more[index] }, position };
    if (next.done) return next.value;
  }
}

/** Takes from a listing until the page is full, in items or in bytes. */
export async function readPage<Item, Schema extends DescMessage>(
  request: PagedRequest,
  { filter, list, schema, toMessage, readMore }: Paging<Item, Schema>,
): Promise<{ items: MessageShape<Schema>[]; nextPageToken: string }> {
  const size = Math.min(countOf("page_size", request.pageSize) || DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE);
  const scope = JSON.stringify([request.$typeName, filter]);
  const listed = list({ size, after: positionOf(request.pageToken, scope) });
  const listing = withMore(listed, readMore ? Math.min(size + 1, LOAD_AT_ONCE) : 1, readMore ?? (async () => []));
  const items: MessageShape<Schema>[] = [];
  const endAt = (position?: Position) => ({ items, nextPageToken: position ? tokenOf(position, scope) : "" });

  for (let bytes = 0, last: Position | undefined; ; ) {
    const next = await listing.next();
    if (next.done) return endAt(next.value);
    if (items.length === size) return endAt(last);
    const message = create(schema, { ...toMessage(next.value.item.item), ...next.value.item.more });
    bytes += toBinary(schema, message).length;
    if (bytes > PAGE_BYTES && last) return endAt(last);
    items.push(message);
    last = next.value.position;
  }
}

/** The checksum catches mistakes. It need not be secret: a made-up position shows nothing that paging would not. */
function tokenOf(position: Position, scope: string): string {
  const text = Buffer.from(JSON.stringify(position)).toString("base64url");
  return `${text}.${createHash("sha256").update(scope).update(text).digest("base64url").slice(0, 11)}`;
}

function positionOf(token: string, scope: string): Position | undefined {
  if (token === "") return undefined;
  try {
    const position: Position = JSON.parse(Buffer.from(token.split(".")[0] ?? "", "base64url").toString());
    const isPlain = position.every((value) => typeof value === "string" || Number.isFinite(value));
    if (isPlain && tokenOf(position, scope) === token) return position;
  } catch {
    // A token that cannot be parsed is refused below.
  }
  throw invalid("page_token", "is not the next_page_token of a request with the same filters");
}
