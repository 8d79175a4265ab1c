import { copyFile, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { inRepository } from "../conformance/language.ts";
import strict from "../package/consumer/tsconfig.json" with { type: "json" };
import { tellReminderStory } from "./reminder-story.ts";
import { artifactsOf, outputOf, projectFor, serviceFor, VERSION } from "./support.ts";

const INSTALL = ["npm", "install", "--no-audit", "--no-fund", "--prefer-offline"];

test("the TypeScript client installs alone, compiles, and serves the reminders", async (context) => {
  const cwd = await projectFor(context, "test/artifacts/typescript");
  await writeFile(join(cwd, "package.json"), JSON.stringify({ type: "module" }));
  await outputOf(cwd, [...INSTALL, join(artifactsOf("typescript"), `detent-client-${VERSION}.tgz`)]);
  const installed = Object.keys(JSON.parse(await readFile(join(cwd, "package-lock.json"), "utf8")).packages);
  expect(installed.length, installed.join()).toBeLessThan(45);
  expect(installed.filter((path) => /mysql2|kysely|moment|pino|commander|sdk-node/.test(path))).toEqual([]);
  expect(await readdir(join(cwd, "node_modules/detent/dist"))).toEqual(["gen", "sdk"]);

  await copyFile(inRepository("sdk/examples/quickstart.ts"), join(cwd, "quickstart.ts"));
  const env = { DETENT_SERVER: (await serviceFor(context)).address };
  expect(await outputOf(cwd, [process.execPath, "quickstart.ts"], env)).toMatch(/^Hello, world!/);

  const versions = { ...manifest.dependencies, ...manifest.devDependencies };
  await outputOf(cwd, [...INSTALL, ...["mysql2", "zod", "@types/node"].map((name) => `${name}@${versions[name]}`)]);
  await writeFile(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions: strict.compilerOptions }));
  expect(await outputOf(cwd, [process.execPath, inRepository("node_modules/typescript/bin/tsc")])).toBe("");
  expect(await outputOf(cwd, [process.execPath, "typed.ts"])).toBe("snoozed 1000\n");
  await tellReminderStory(context, { cwd, command: () => [process.execPath, "reminders.ts"], cleanExits: [0] });
});
