import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    projects: [
      { test: { name: "unit", dir: "tests/unit" } },
      { test: { name: "bench", dir: "tests/bench", testTimeout: 900_000, hookTimeout: 180_000 } },
      {
        test: {
          name: "browser",
          dir: "tests/browser",
          fileParallelism: false,
          // The tests of one file share a platform, so those after a failure would only wait for their time-outs.
          bail: 1,
          testTimeout: 180_000,
          hookTimeout: 180_000,
          expect: { poll: { timeout: 60_000 } },
        },
      },
    ],
  },
});
