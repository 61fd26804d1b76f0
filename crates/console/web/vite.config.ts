import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  build: {
    // The server's content security policy need not allow `data:` addresses.
    assetsInlineLimit: 0,
    license: { fileName: "assets/licenses.txt" },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1000,
  },
  server: { proxy: process.env.EVERGRANT_URL ? { "/api": process.env.EVERGRANT_URL } : {} },
});
