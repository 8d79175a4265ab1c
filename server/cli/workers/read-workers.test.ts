// biome-ignore-all lint/suspicious/noTemplateCurlyInString: references in a file of workers are written this way
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, beforeEach, expect, test, vi } from "vitest";
import { readWorkers } from "./read-workers.ts";

const folder = mkdtempSync(join(tmpdir(), "detent-workers-"));
const file = join(folder, "workers.yaml");
const KEY = Buffer.from("twenty-four secret bytes");
writeFileSync(join(folder, "secret.txt"), `\uFEFFwhsec_${KEY.toString("base64")}\r\n`);

beforeEach(() => void vi.stubEnv("TOKEN", "hunter22/#&").stubEnv("DETENT_WEBHOOK_SECRET", undefined));
afterEach(() => void vi.unstubAllEnvs().restoreAllMocks());
afterAll(() => rmSync(folder, { recursive: true }));

async function read(content: string | Buffer) {
  writeFileSync(file, content);
  return (await readWorkers([file], "default")).bindings;
}

const SAMPLE = `namespace: billing
workers:
  - handler: backup
    command: [sh, -c, exit 2]
    Permanent_Exit: 2.0, 64
    heartbeat: 1 minute
    output: no
  - handler: remind
    url: https://ada:\${TOKEN}@example.com/a?$filter=1&key=$TOKEN
    method: put
    capacity: 1,000
    headers:
      X-Key: Bearer \${env:TOKEN}
      X-Plain: $\${TOKEN} $$TOKEN pa$$WORD a$B 5$
    secret: \${file:secret.txt}
`;

test.for([
  ["as it is", SAMPLE],
  ["from Notepad", `\uFEFF${SAMPLE.replaceAll("\n", " \r\n")}`],
  ["from PowerShell", Buffer.from(`\uFEFF${SAMPLE}`, "utf16le")],
])("reads a file %s", async ([, content]) => {
  const [backup, remind] = await read(content as string | Buffer);
  const program = { program: "sh", args: ["-c", "exit 2"], directory: folder, permanentCodes: [2, 64] };
  expect(backup).toMatchObject({ namespace: "billing", heartbeatMs: 60_000, keepsOutput: false, target: program });
  expect(remind).toMatchObject({ capacity: 1000, target: { method: "PUT", signingKeys: [KEY] } });
  expect(remind?.target).toHaveProperty("url.href", "https://example.com/a?$filter=1&key=hunter22%2F%23%26");
  expect(remind?.target).toMatchObject({
    headers: {
      authorization: `Basic ${btoa("ada:hunter22/#&")}`,
      "x-key": "Bearer hunter22/#&",
      "x-plain": "${TOKEN} $TOKEN pa$$WORD a$B 5$",
    },
  });
});

const URL_LINE = "url: https://example.com/hunter22";

test.for([
  [[], "2: workers[0]: needs a command or a url"],
  [["command: ''"], "3: workers[0].command: is empty"],
  [["command: [./missing]"], '3: workers[0].command: "./missing" is not a program'],
  [["command: true", "secret: hunter22"], "4: workers[0].secret: needs a URL"],
  [["command: true", "permanentExit: 0"], "4: workers[0].permanentExit: expected exit codes"],
  [["command: true", "capacity: 0"], "4: workers[0].capacity: must be at least 1"],
  [["command: true\n  - handler: a", "command: true"], "4: workers[1].handler: a is already at"],
  [[URL_LINE, "command: true"], "4: workers[0].command: cannot go with a URL"],
  [["url: example.com/hunter22"], "3: workers[0].url: expected one URL"],
  [["url: ${NO_SUCH_VARIABLE}"], "3: workers[0].url: the variable NO_SUCH_VARIABLE is not set"],
  [["url: ${TOKEN:-hunter22}"], "3: workers[0].url: a reference is ${NAME} or ${file:PATH}"],
  [["url: https://example.com/${hunter22"], "3: workers[0].url: has a ${ that is not closed"],
  [[URL_LINE, "secret: ${file:missing}"], "4: workers[0].secret: cannot read"],
  [[URL_LINE, "secret: hunter22!"], "4: workers[0].secret: expected whsec_ and base64"],
  [[URL_LINE, "method: GET", "body: run"], "5: workers[0].body: a GET has none"],
  [[URL_LINE, "body: hunter22"], "4: workers[0].body: expected one of run, data, payload, chat"],
  [[URL_LINE, "headers: { Authorization Bearer hunter22 }"], '4: workers[0].headers: expected "Name: value"'],
  [[URL_LINE, 'headers: { A: "hunter22\\nB: 1" }'], "4: workers[0].headers: the value of a must be one line"],
  [[URL_LINE, "headers: { A: }"], "4: workers[0].headers: a has no value"],
  [[URL_LINE, "headers: { Webhook-Id: 1 }"], "4: workers[0].headers: webhook-id is set by the worker"],
] as const)("refuses %j at its line, and repeats no secret", async ([lines, fault]) => {
  const written = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  await expect(read(["workers:\n  - handler: a", ...lines].join("\n    "))).rejects.toThrow("1 error");
  expect(written.mock.calls.join()).toContain(`${file}:${fault}`);
  expect(written.mock.calls.join()).not.toContain("hunter22");
});
