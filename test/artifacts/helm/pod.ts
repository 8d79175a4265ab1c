// Does with a rendered pod what Kubernetes would, but with plain processes on this machine.
import assert from "node:assert/strict";
import { once } from "node:events";
import { chmod, copyFile, mkdir, mkdtemp, writeFile } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import { join } from "node:path";
import { type Child, run, startChild } from "../../support/process.ts";
import { artifactsOf, outputOf, VERSION } from "../support.ts";

// biome-ignore lint/suspicious/noExplicitAny: it is parsed YAML.
export type Manifest = Record<string, any>;
type Secrets = Record<string, Record<string, string>>;

/** Stands in for the image: Node and the installed server, in a directory that any user can read. */
export async function buildImage(directory: string): Promise<void> {
  await chmod(directory, 0o755);
  await writeFile(join(directory, "package.json"), "{}");
  const server = join(artifactsOf("npm"), `detent-${VERSION}.tgz`);
  await outputOf(directory, ["npm", "install", "--no-audit", "--no-fund", "--prefer-offline", server]);
  await copyFile(process.execPath, join(directory, "node_modules/.bin/node"));
}

export class Pod {
  readonly #spec: Manifest;
  readonly #service: Manifest;
  readonly #image: string;
  readonly #secrets: Secrets;
  readonly #children: Child[] = [];

  constructor(rendered: { Deployment: Manifest; Service: Manifest }, image: string, secrets: Secrets) {
    this.#spec = rendered.Deployment.spec.template.spec;
    this.#service = rendered.Service;
    this.#image = image;
    this.#secrets = secrets;
  }

  /** The port that the Service leads to. */
  get port(): number {
    return this.#portNamed(this.#service.spec.ports[0].targetPort);
  }

  output(): string {
    return this.#children.map((child) => child.output()).join("");
  }

  /** Runs the init containers to their end, and starts the node. */
  async start(): Promise<void> {
    for (const container of this.#spec.initContainers ?? []) {
      const child = await this.#launch(container);
      assert.equal(await child.exited, 0, child.output());
    }
    await this.#launch(this.#spec.containers[0]);
  }

  async passes(kind: "startup" | "liveness" | "readiness"): Promise<boolean> {
    const { httpGet, timeoutSeconds } = this.#spec.containers[0][`${kind}Probe`];
    const request = (httpGet.scheme === "HTTPS" ? https : http).get({
      host: "127.0.0.1",
      port: this.#portNamed(httpGet.port),
      path: httpGet.path,
      // The kubelet names the pod's own address, and checks no certificate.
      headers: { host: "pod.invalid" },
      rejectUnauthorized: false,
      agent: false,
      signal: AbortSignal.timeout(timeoutSeconds * 1000),
    });
    const [response] = await once(request, "response").catch(() => []);
    request.on("error", () => {}).destroy();
    return response?.statusCode === 200;
  }

  /** Runs the hook, sends SIGTERM, and kills the node when the grace is over. Returns its exit code. */
  async delete(): Promise<number | null> {
    const deadline = performance.now() + this.#spec.terminationGracePeriodSeconds * 1000;
    const [program, ...args] = this.#spec.containers[0].lifecycle.preStop.exec.command;
    assert.equal((await run(program, args)).code, 0);
    return this.#children.at(-1).stop(deadline - performance.now());
  }

  async kill(): Promise<void> {
    await Promise.all(this.#children.map((child) => child.kill()));
  }

  #portNamed(name: string): number {
    return this.#spec.containers[0].ports.find((port: Manifest) => port.name === name).containerPort;
  }

  async #launch(container: Manifest): Promise<Child> {
    const root = await this.#mount(container);
    const env: Record<string, string> = { PATH: `${join(this.#image, "node_modules/.bin")}:/usr/bin:/bin` };
    if (this.#spec.enableServiceLinks !== false) {
      const prefix = this.#service.metadata.name.toUpperCase().replaceAll("-", "_");
      env[`${prefix}_PORT`] = `tcp://127.0.0.1:${this.port}`;
    }
    // Node's permission model refuses every write, as a read-only root does.
    if (container.securityContext.readOnlyRootFilesystem) {
      env.NODE_OPTIONS = "--permission --allow-fs-read=* --allow-child-process --allow-worker --no-warnings";
    }
    for (const { name, value, valueFrom } of container.env) {
      const text = value ?? this.#secrets[valueFrom.secretKeyRef.name]?.[valueFrom.secretKeyRef.key];
      assert.equal(typeof text, "string", `${name} must be text`);
      env[name] = text.replaceAll("/etc/detent/", `${root}/etc/detent/`);
    }
    // Only root can become the pod's user.
    const { runAsUser: uid, runAsGroup: gid } = process.getuid() === 0 ? this.#spec.securityContext : ({} as Manifest);
    const child = startChild("detent", container.args, { env, cwd: root, uid, gid });
    this.#children.push(child);
    return child;
  }

  /** Returns the directory that stands for the container's root. */
  async #mount({ volumeMounts }: Manifest): Promise<string> {
    const root = await mkdtemp(join(this.#image, "root-"));
    await chmod(root, 0o755);
    for (const { name, mountPath } of volumeMounts ?? []) {
      const { secretName } = this.#spec.volumes.find((volume: Manifest) => volume.name === name).secret;
      await mkdir(join(root, mountPath), { recursive: true });
      for (const [key, text] of Object.entries(this.#secrets[secretName])) {
        await writeFile(join(root, mountPath, key), text);
      }
    }
    return root;
  }
}
