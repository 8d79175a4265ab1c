import { isIP } from "node:net";
import { checkServerIdentity, type PeerCertificate } from "node:tls";
import { Code, ConnectError } from "@connectrpc/connect";
import { type ChannelOptions, Client, connectivityState, credentials } from "@grpc/grpc-js";
import { protectClientsFromGoaway } from "./deno-goaway.ts";

/** PEM text. Without `ca`, the system's roots are trusted. `cert` and `key` are for mutual TLS. */
export interface TlsOptions {
  ca?: string | Uint8Array | undefined;
  cert?: string | Uint8Array | undefined;
  key?: string | Uint8Array | undefined;
}

const DEFAULT_PORT = 7420;
const CONNECT_TIMEOUT_MS = 5000;
/** How long to watch a channel's state. A watch cannot be cancelled and keeps the process alive, so each is short. */
const WATCH_MS = 200;

const channelOptions: ChannelOptions = {
  // A frozen server is noticed within 6 s, before its peers take over its attempts at 10 s.
  "grpc.keepalive_time_ms": 3000,
  "grpc.keepalive_timeout_ms": 3000,
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 1000,
  "grpc.dns_min_time_between_resolutions_ms": 1000,
  "grpc.max_receive_message_length": 256 << 20,
  "grpc-node.max_session_memory": 1024,
  "grpc-node.flow_control_window": 4 << 20,
  "grpc.use_local_subchannel_pool": 1,
  "grpc.service_config_disable_resolution": 1,
  // Clients also spread over the addresses of one name, as of a headless Kubernetes service.
  "grpc.service_config": JSON.stringify({ loadBalancingConfig: [{ pick_first: { shuffleAddressList: true } }] }),
  "grpc.enable_channelz": 0,
  // HTTPS_PROXY is set for the internet's sake, and would swallow calls to localhost.
  "grpc.enable_http_proxy": 0,
};

/** Reads "host", "host:port" or an http(s) URL. `secure` is set when a scheme decides it. */
export function parseAddress(address: string): { target: string; secure: boolean | undefined } {
  const [, scheme, rest = ""] = /^(?:([a-z]+):\/\/)?(.*)$/is.exec(address) ?? [];
  // Under a scheme that URL does not know, ports 80 and 443 are kept as written.
  const url = URL.parse(`detent://${rest}`);
  const usable = url?.hostname && !url.username && !url.password && url.pathname.length <= 1;
  if (!url || !usable || !/^(https?|grpcs?)?$/i.test(scheme ?? "")) {
    const shown = address.replace(/[^/]*@/, "");
    throw new ConnectError(`server "${shown}" is not host:port or an http(s) URL without a path`, Code.InvalidArgument);
  }
  const secure = scheme === undefined ? undefined : /s$/i.test(scheme);
  const port = url.port || (secure === undefined ? DEFAULT_PORT : secure ? 443 : 80);
  return { target: `${url.hostname}:${port}`, secure };
}

function openChannel(address: string, tls: TlsOptions | boolean | undefined): Client {
  const { target, secure } = parseAddress(address);
  if (secure === false && tls) {
    throw new ConnectError(`server "${address}" is cleartext, but TLS was asked for`, Code.InvalidArgument);
  }
  if (!secure && !tls) return new Client(`dns:${target}`, credentials.createInsecure(), channelOptions);

  const { ca, key, cert }: TlsOptions = typeof tls === "object" ? tls : {};
  const pem = (text: TlsOptions["ca"]) => (text === undefined ? null : Buffer.from(text));
  const host = target.replace(/^\[|\]?:\d+$/g, "");
  const verify = { checkServerIdentity: (_: string, peer: PeerCertificate) => checkServerIdentity(host, peer) };
  // grpc-js would send an IP address as the server's name, which TLS forbids. The certificate must still match `host`.
  const naming = isIP(host) ? { "grpc.ssl_target_name_override": "detent.invalid" } : {};
  const security = credentials.createSsl(pem(ca), pem(key), pem(cert), verify);
  return new Client(`dns:${target}`, security, { ...channelOptions, ...naming });
}

const stateOf = (client: Client) => client.getChannel().getConnectivityState(true);

function stateChange(client: Client): Promise<unknown> {
  return new Promise((resolve) => {
    client.getChannel().watchConnectivityState(stateOf(client), Date.now() + WATCH_MS, resolve);
  });
}

/** One channel for each server. Calls stay with one server until it fails, and then go to another that is connected. */
export class Channels {
  /** One client for each server, in order of preference. */
  readonly #clients: Client[];
  readonly #addresses: string[];
  #connecting: Promise<Client> | undefined;
  #closed = false;

  constructor(servers: string | readonly string[], tls: TlsOptions | boolean | undefined) {
    this.#addresses = [servers].flat().flatMap((list) => list?.match(/[^\s,]+/g) ?? []);
    if (this.#addresses.length === 0) throw new ConnectError("servers: give at least one", Code.InvalidArgument);
    protectClientsFromGoaway();
    // The whole order is random, so that clients which share a list spread over the nodes, and again when one fails.
    this.#clients = this.#addresses
      .map((address) => ({ client: openChannel(address, tls), rank: Math.random() }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ client }) => client);
  }

  /** A connected channel, or a failed one if all have failed: a call on it reports the cause. */
  pick(): Client | Promise<Client> {
    const ready = this.#ready();
    if (ready) return ready;
    this.#connecting ??= this.#connect().finally(() => {
      this.#connecting = undefined;
    });
    return this.#connecting;
  }

  /** Makes a server the last choice. It may be connected and still of no use, as when it has lost its database. */
  demote(client: Client): void {
    this.#clients.push(...this.#clients.splice(this.#clients.indexOf(client), 1));
  }

  close(): void {
    this.#closed = true;
    for (const client of this.#clients) client.close();
  }

  #ready(): Client | undefined {
    if (this.#closed) throw new ConnectError("the client is closed", Code.Canceled);
    return this.#clients.find((client) => stateOf(client) === connectivityState.READY);
  }

  async #connect(): Promise<Client> {
    const deadline = performance.now() + CONNECT_TIMEOUT_MS;
    for (;;) {
      const failed = this.#clients.filter((client) => stateOf(client) === connectivityState.TRANSIENT_FAILURE);
      const client = this.#ready() ?? (failed.length === this.#clients.length ? failed[0] : undefined);
      if (client) return client;
      if (performance.now() > deadline) {
        throw new ConnectError(`no answer from ${this.#addresses.join(", ")}`, Code.Unavailable);
      }
      await Promise.race(this.#clients.map(stateChange));
    }
  }
}
