import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

export interface Certificate {
  cert: string;
  key: string;
}

/** Makes certificates with openssl, in a directory that lasts for the file. Values are paths. */
export function certificateMaker() {
  const directory = mkdtempSync(join(tmpdir(), "detent-tls-"));
  afterAll(() => rmSync(directory, { recursive: true, force: true }));

  /** Without a signer, it is an authority. */
  return (name: string, signer?: Certificate, hosts = "IP:127.0.0.1,DNS:localhost"): Certificate => {
    const [cert, key] = [join(directory, `${name}.crt`), join(directory, `${name}.key`)];
    const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${name}`.split(" ");
    if (signer) {
      args.push("-CA", signer.cert, "-CAkey", signer.key);
      args.push("-addext", `subjectAltName=${hosts}`, "-addext", "basicConstraints=critical,CA:FALSE");
    }
    execFileSync("openssl", [...args, "-out", cert, "-keyout", key], { stdio: "pipe" });
    return { cert, key };
  };
}

export function pem({ cert, key }: Certificate) {
  return { cert: readFileSync(cert), key: readFileSync(key) };
}
