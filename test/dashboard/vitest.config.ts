import { defineConfig } from "vitest/config";

// These files end in .browser.ts, so `npm test`, which needs no browser, leaves them out.
export default defineConfig({
  test: {
    include: ["test/dashboard/*.browser.ts"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000, interval: 50 } },
  },
});
