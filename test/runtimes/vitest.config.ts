import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";
import { runtimes } from "./binaries.ts";

const { include, globalSetup, ...shared } = base.test;
const endToEnd = ["test/system/*.test.ts", "test/cli/{commands,reasons,work,work-url,work-file}.test.ts"];

// MariaDB differs in its SQL, which no runtime changes.
process.env.DETENT_TEST_STORES ??= "sqlite,mysql";

export default defineConfig({
  test: {
    globalSetup,
    projects: [
      { test: { ...shared, name: "bun", include: endToEnd, env: { DETENT_TEST_RUNTIME: runtimes.bun } } },
      { test: { ...shared, name: "deno", include: endToEnd, env: { DETENT_TEST_RUNTIME: runtimes.deno } } },
      { test: { ...shared, name: "mixed", include: ["test/runtimes/*.test.ts"] } },
    ],
  },
});
