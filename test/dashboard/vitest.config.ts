import { defineConfig } from "vitest/config";

// These files end in .browser.ts, so `npm test`, which needs no browser, leaves them out.
export default defineConfig({
  test: {
    include: ["test/dashboard/*.browser.ts"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // These tests mostly wait, for a refresh or for a node to be taken for dead.
    maxWorkers: 3,
    expect: { poll: { timeout: 30_000, interval: 50 } },
  },
});
