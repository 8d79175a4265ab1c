import { defineConfig } from "vitest/config";

process.env.DETENT_TEST_STORES = "mysql";

export default defineConfig({
  test: {
    include: ["test/conformance/*.test.ts"],
    globalSetup: ["test/conformance/build-drivers.ts", "test/support/global-setup.ts"],
    testTimeout: 180_000,
    hookTimeout: 180_000,
    maxWorkers: 3,
  },
});
