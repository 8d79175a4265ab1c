import {
  create,
  type DescMessage,
  type DescMethod,
  type DescService,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from "@bufbuild/protobuf";
import { Code, ConnectError, type Transport } from "@connectrpc/connect";
import { findTrailerError } from "@connectrpc/connect/protocol-grpc";
import { type Client, Metadata, type ServiceError, type StatusObject } from "@grpc/grpc-js";
import { context, propagation } from "@opentelemetry/api";
import { Channels, type TlsOptions } from "./channels.ts";
import { isUnavailable } from "./retry.ts";

export type { TlsOptions };

export interface TransportOptions {
  /** Each is "host:port" or a URL; a string may hold several, separated by commas. */
  servers: string | readonly string[];
  /** An access token, sent with every call. */
  token?: string | undefined;
  /** Turns on TLS, as an https:// address does. */
  tls?: TlsOptions | boolean | undefined;
}

/** A Connect transport over @grpc/grpc-js, with failover among several servers. It retries nothing. */
export function createTransport(options: TransportOptions): Transport & { close(): void } {
  const token = options.token?.trim();
  if (token && !/^[!-~]+$/.test(token)) {
    throw new ConnectError("token: it may hold only printable ASCII, without spaces", Code.InvalidArgument);
  }
  const channels = new Channels(options.servers, options.tls);
  const cancellers = new Set<() => void>();

  /** What both kinds of call share: the server, the arguments for grpc-js, cancellation and errors. */
  async function prepare<I extends DescMessage, O extends DescMessage>(
    method: DescMethod & { input: I; output: O },
    signal: AbortSignal | undefined,
    timeoutMs: number | undefined,
    header: ConstructorParameters<typeof Headers>[0],
    input: MessageInitShape<I>,
  ) {
    const metadata = new Metadata();
    if (token) metadata.set("authorization", `Bearer ${token}`);
    propagation.inject(context.active(), metadata, { set: (carrier, key, value) => carrier.set(key, value) });
    if (header) for (const [key, value] of new Headers(header)) metadata.set(key, value);
    const request = encode(method.input, input);
    const limits = timeoutMs ? { deadline: Date.now() + timeoutMs } : {};
    const client: Client = await channels.pick();
    if (signal?.aborted) throw ConnectError.from(signal.reason, Code.Canceled);

    const path = `/${method.parent.typeName}/${method.name}`;
    const decode = (bytes: Buffer): MessageShape<O> => fromBinary(method.output, bytes);
    const reply = new Reply(method.parent);
    let cancelled = false;
    return {
      client,
      args: [path, (bytes: Buffer) => bytes, decode, request, metadata, limits] as const,
      reply,
      follow(call: NodeJS.EventEmitter & { cancel(): void }): void {
        const cancel = () => {
          cancelled = true;
          call.cancel();
        };
        cancellers.add(cancel);
        signal?.addEventListener("abort", cancel);
        call.on("metadata", (received: Metadata) => {
          reply.received = received;
        });
        call.on("status", (status: StatusObject) => {
          cancellers.delete(cancel);
          signal?.removeEventListener("abort", cancel);
          reply.status = status.metadata;
        });
      },
      failure(cause: ServiceError): ConnectError {
        const error = cancelled
          ? ConnectError.from(signal?.reason ?? "the client is closed", Code.Canceled)
          : toConnectError(cause);
        if (isUnavailable(error) || error.code === Code.DeadlineExceeded) channels.demote(client);
        return error;
      },
    };
  }

  return {
    async unary(method, signal, timeoutMs, header, input) {
      const { client, args, reply, follow, failure } = await prepare(method, signal, timeoutMs, header, input);
      return new Promise((resolve, reject) => {
        const call = client.makeUnaryRequest(...args, (error, message) => {
          if (error || !message) reject(failure(error as ServiceError));
          else resolve(Object.assign(reply, { stream: false as const, method, message }));
        });
        follow(call);
      });
    },

    async stream(method, signal, timeoutMs, header, inputs) {
      const [input] = method.methodKind === "server_streaming" ? await Array.fromAsync(inputs) : [];
      if (!input) throw new ConnectError("only server streams are supported", Code.Unimplemented);
      const { client, args, reply, follow, failure } = await prepare(method, signal, timeoutMs, header, input);
      const call = client.makeServerStreamRequest(...args);
      follow(call);
      // The status can arrive while messages are still buffered. It is raised after them.
      const ended = new Promise<ServiceError | undefined>((resolve) => {
        call.on("error", resolve).on("status", () => resolve(undefined));
      });
      async function* messages() {
        try {
          yield* call;
        } catch {
          // `ended` has the same error.
        } finally {
          call.cancel();
        }
        const error = await ended;
        if (error) throw failure(error);
      }
      return Object.assign(reply, { stream: true as const, method, message: messages() });
    },

    close() {
      for (const cancel of cancellers) cancel();
      channels.close();
    },
  };
}

/** A call's response. Its headers are built on demand, because that is costly and few callers read them. */
class Reply {
  readonly service: DescService;
  received: Metadata | undefined;
  status: Metadata | undefined;

  constructor(service: DescService) {
    this.service = service;
  }

  get header(): Headers {
    return toHeaders(this.received);
  }

  get trailer(): Headers {
    return toHeaders(this.status);
  }
}

function encode<I extends DescMessage>(schema: I, input: MessageInitShape<I>): Buffer {
  try {
    const bytes = toBinary(schema, create(schema, input));
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  } catch (error) {
    throw ConnectError.from(error, Code.InvalidArgument);
  }
}

function toHeaders(metadata: Metadata | undefined): Headers {
  const headers = new Headers();
  for (const [key, value] of Object.entries(metadata?.getMap() ?? {})) {
    headers.set(key, typeof value === "string" ? value : value.toString("base64"));
  }
  return headers;
}

function toConnectError({ code, details, metadata }: ServiceError): ConnectError {
  const trailer = toHeaders(metadata);
  const message = details.replace(/ Resolution note: $/, "");
  const status = isOutOfReach(Number(code), details) ? Code.Unavailable : Number(code);
  return findTrailerError(trailer) ?? new ConnectError(message, status, trailer);
}

/** Whether an error without Detent's details, as from a proxy or grpc-js, means only that no node answered. */
function isOutOfReach(code: Code, details: string): boolean {
  // A proxy with no ready backend may answer 404, which gRPC reads as UNIMPLEMENTED, or any 5xx.
  if (code === Code.Unimplemented || /^Received HTTP status code (5\d\d|408)/.test(details)) return true;
  // grpc-js reports some dropped connections as a reset stream.
  return code === Code.Canceled || /RST_STREAM|^Write error/.test(details);
}
