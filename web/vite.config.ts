import { createHash } from "node:crypto";
import { defineConfig, type Plugin } from "vite";
import { viteSingleFile } from "vite-plugin-singlefile";

/** Fills in the page's Content-Security-Policy, which lets its one script run and no other. */
function hashScript(): Plugin {
  return {
    name: "hash-script",
    enforce: "post",
    generateBundle: {
      order: "post",
      handler(_options, bundle) {
        const page = bundle["index.html"];
        if (page?.type !== "asset") throw new Error("the build made no page");
        const html = page.source.toString();
        const script = /<script type="module"[^>]*>([^]*?)<\/script>/.exec(html)?.[1];
        if (!script) throw new Error("the page has no inline script");
        page.source = html.replace("SCRIPT_HASH", createHash("sha256").update(script).digest("base64"));
      },
    },
  };
}

export default defineConfig({
  logLevel: "warn",
  plugins: [viteSingleFile(), hashScript()],
  esbuild: { legalComments: "eof" },
  build: {
    target: "es2022",
    modulePreload: false,
    reportCompressedSize: false,
    rollupOptions: {
      onwarn(warning, warn) {
        if (warning.code !== "MODULE_LEVEL_DIRECTIVE") warn(warning);
      },
    },
  },
});
