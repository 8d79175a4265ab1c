import { readFile } from "node:fs/promises";
import { createSecureContext, type SecureContextOptions } from "node:tls";
import type { Logger } from "pino";
import { messageOf } from "../../errors.ts";

/** Paths of PEM files. They are read again whenever they change. */
export interface TlsFiles {
  cert: string;
  key: string;
  /** Turns on mutual TLS: every client must present a certificate that this authority has signed. */
  clientCa?: string;
}

const CHECK_MS = 1000;

export async function readTlsFiles({ cert, key, clientCa }: TlsFiles): Promise<SecureContextOptions> {
  try {
    const options = {
      cert: await readFile(cert, "utf8"),
      key: await readFile(key, "utf8"),
      ca: clientCa === undefined ? undefined : await readFile(clientCa, "utf8"),
    };
    // Given no authority, the runtime would trust every public one to vouch for clients.
    if (options.ca?.includes("BEGIN CERTIFICATE") === false) throw new Error(`${clientCa} holds no PEM certificate`);
    if (options.cert.trim() === "" || options.key.trim() === "") throw new Error("the certificate or key is empty");
    createSecureContext(options);
    return options;
  } catch (error) {
    throw new Error(`cannot use the TLS files: ${messageOf(error)}`);
  }
}

/** Polls, because renewals swap symbolic links, which file watchers miss. Returns a function that stops it. */
export function followTlsFiles(
  files: TlsFiles,
  current: SecureContextOptions,
  logger: Logger,
  apply: (options: SecureContextOptions) => void,
): () => void {
  let seen = JSON.stringify(current);
  const isNews = (state: string) => {
    const differs = state !== seen;
    seen = state;
    return differs;
  };
  const timer = setInterval(async () => {
    try {
      const options = await readTlsFiles(files);
      if (!isNews(JSON.stringify(options))) return;
      apply(options);
      logger.info("reloaded the TLS files");
    } catch (error) {
      if (isNews(messageOf(error))) logger.warn(`${messageOf(error)}; the previous ones stay in use`);
    }
  }, CHECK_MS);
  return () => clearInterval(timer);
}
