import { defineConfig } from "vitest/config";

process.env.DETENT_TEST_STORES = "mysql";

export default defineConfig({
  test: {
    include: ["test/artifacts/*.test.ts"],
    globalSetup: "test/support/global-setup.ts",
    // A first install downloads the language's usual packages.
    testTimeout: 600_000,
    hookTimeout: 600_000,
    maxWorkers: 4,
  },
});
