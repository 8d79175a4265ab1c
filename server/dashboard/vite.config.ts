import { defineConfig } from "vite";

export default defineConfig({
  // Relative addresses let a proxy serve the dashboard under any prefix.
  base: "./",
  build: {
    outDir: "../../dist/dashboard",
    emptyOutDir: true,
    // The content security policy admits no data: URL.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1000,
    reportCompressedSize: false,
    // Libraries' "use client" directives mean nothing without server rendering.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
    license: { fileName: "licenses.md" },
  },
  server: { proxy: { "/detent.v1.": { target: "http://127.0.0.1:7420", changeOrigin: false } } },
});
