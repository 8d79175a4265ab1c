// What the operator says about a URL, checked. Nothing of a job comes into it, and no refusal repeats a value.

import { unescape as percentDecode } from "node:querystring";
import manifest from "../../../package.json" with { type: "json" };
import { invalid } from "../../errors.ts";
import { BODY_FORMS, type BodyForm } from "./call-body.ts";
import { Redactor } from "./redactor.ts";
import type { References } from "./references.ts";

export const SECRET_VARIABLE = "DETENT_WEBHOOK_SECRET";

const METHODS = ["POST", "PUT", "PATCH", "DELETE", "GET"];
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t -~]*$/;
const OWN_HEADERS = /^(webhook-(id|timestamp|signature)|content-length|transfer-encoding|traceparent)$/;
const PUBLIC_HEADERS = /^(accept(-\w+)?|content-type|host|user-agent)$/;
const SIGNING_SECRET = /^(?:whsec_)?([a-z\d+/]{2,})={0,2}$/i;
/** A part of a path or of a value that is shorter than this, such as "hooks" or "Bearer", is taken for a plain word. */
const SHORTEST_SECRET_PART = 8;

export interface EndpointSettings {
  url?: string;
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  secret?: string | string[];
}

export interface Endpoint {
  /** With no user or password. Only its origin may be shown. */
  url: URL;
  method: string;
  /** By names in lower case. */
  headers: Record<string, string>;
  /** Absent for GET. */
  body: BodyForm | undefined;
  signingKeys: Buffer[];
  redactor: Redactor;
}

export async function endpointOf(settings: EndpointSettings, references: References): Promise<Endpoint> {
  const url = urlOf(await references.fill("url", settings.url?.trim() ?? "", fitIntoUrl));
  const method = choiceOf("method", METHODS, settings.method?.toUpperCase() ?? "POST");
  if (method === "GET" && settings.body !== undefined) throw invalid("body", "a GET has none");
  const body = method === "GET" ? undefined : choiceOf("body", BODY_FORMS, settings.body?.toLowerCase() ?? "run");
  const given = await headersOf(settings.headers ?? {}, references);
  const credentials = [url.username, url.password].map((text) => percentDecode(text));
  if (credentials.some(Boolean)) {
    if (given.authorization) throw invalid("url", "has a user or a password, so it takes no Authorization header");
    given.authorization = `Basic ${Buffer.from(credentials.join(":")).toString("base64")}`;
    url.username = url.password = "";
  }
  const signingKeys = await signingKeysOf(settings.secret, references);
  const redactor = new Redactor([
    ...credentials,
    ...references.values,
    ...signingKeys.map((key) => key.toString("base64").replace(/=+$/, "")),
    ...secretsInUrl(url),
    ...Object.entries(given).flatMap(([name, value]) => (PUBLIC_HEADERS.test(name) ? [] : withParts(value))),
  ]);
  const headers = {
    "user-agent": `Detent/${manifest.version}`,
    // Secrets could not be found in a compressed answer.
    "accept-encoding": "identity",
    ...(body && { "content-type": "application/json" }),
    ...given,
  };
  return { url, method, headers, body, signingKeys, redactor };
}

/** A value that stands for a user, a password or a query's value is escaped, so that it cannot end that part. */
function fitIntoUrl(value: string, before: string, after: string): string {
  const isCredential = /^\w+:\/\/[^/?#@]*$/.test(before) && /^(?:\$\{[^}]*\}|[^/?#])*@/.test(after);
  return isCredential || /\?.*=$/.test(before) ? encodeURIComponent(value) : value;
}

function urlOf(text: string): URL {
  const url = /^https?:\/\/\S+$/i.test(text) ? URL.parse(text) : null;
  if (!url) throw invalid("url", "expected one URL that begins with http:// or https://, and has no spaces");
  return url;
}

function choiceOf<Choice extends string>(field: string, choices: readonly Choice[], text: string): Choice {
  const choice = choices.find((each) => each === text.trim());
  if (!choice) throw invalid(field, `expected one of ${choices.join(", ")}`);
  return choice;
}

async function headersOf(given: Record<string, string>, references: References): Promise<Record<string, string>> {
  const headers = new Map<string, string>();
  for (const [typed, text] of Object.entries(given)) {
    const name = typed.trim().toLowerCase();
    if (!HEADER_NAME.test(name)) throw invalid("headers", 'expected "Name: value", with no space in the name');
    if (OWN_HEADERS.test(name)) throw invalid("headers", `${name} is set by the worker`);
    if (headers.has(name)) throw invalid("headers", `${name} is given twice`);
    const value = (await references.fill("headers", text)).trim();
    if (!value) throw invalid("headers", `${name} has no value`);
    if (!HEADER_VALUE.test(value)) throw invalid("headers", `the value of ${name} must be one line of ASCII`);
    headers.set(name, value);
  }
  return Object.fromEntries(headers);
}

async function signingKeysOf(given: EndpointSettings["secret"], references: References): Promise<Buffer[]> {
  const field = given === undefined ? SECRET_VARIABLE : "secret";
  const text = given === undefined ? process.env[field] : await references.fill(field, [given].flat().join(" "));
  const secrets = text?.match(/[^\s,]+/g) ?? [];
  if (given !== undefined && secrets.length === 0) throw invalid(field, "is empty");
  return secrets.map((secret) => {
    const base64 = SIGNING_SECRET.exec(secret)?.[1];
    if (base64 && base64.length % 4 !== 1) return Buffer.from(base64, "base64");
    throw invalid(field, 'expected whsec_ and base64; make one with: echo "whsec_$(openssl rand -base64 32)"');
  });
}

/** Nothing tells which part of a URL is a secret, so every part that could be one counts. */
function secretsInUrl({ pathname, search, searchParams }: URL): string[] {
  const sent = [...withParts(pathname), ...withParts(search.slice(1)), ...search.slice(1).split("&")];
  return [...sent, ...sent.map((text) => percentDecode(text)), ...[...searchParams.values()].flatMap(longParts)];
}

const withParts = (text: string): string[] => [text, ...longParts(text)];

function longParts(text: string): string[] {
  const parts = [text, ...text.split(/\s+/), ...text.split("/"), ...text.split(/[\s/&=;:,"]+/)];
  return parts.filter(({ length }) => length >= SHORTEST_SECRET_PART);
}
